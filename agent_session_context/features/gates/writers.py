"""The programs that change the files which their arguments name."""

WRITES_OPERANDS = {
    *("tee", "truncate", "touch", "chmod", "chown", "unlink", "shred", "sponge", "patch"),
    *("rm", "mv", "trash", "ed", "ex", "vi", "vim", "nvim", "nano", "emacs"),
}
DELETES = {"rm", "rimraf", "unlink", "shred", "trash", "trash-put"}
COPIES = {"cp", "mv", "ln", "install", "rsync"}
EDITS_IN_PLACE = {"sed", "gsed", "perl", "ruby", "awk", "gawk", "yq"}
OUTPUT_OPTIONS = {"curl": ("-o", "--output"), "wget": ("-O", "--output-document")}
WRITERS = {*WRITES_OPERANDS, *COPIES, *OUTPUT_OPTIONS, "dd"}  # the in-place editors aside
