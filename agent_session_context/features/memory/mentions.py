"""Whether a text names a path, command or other entity."""

import re


def is_named(name: str, text: str) -> bool:
    """Whether the name stands whole in the text, in any case.

    A path also counts by its file name, where the text gives that with no folder.
    """
    file = short_name(name)
    if file.lower() not in text.lower():
        return False
    forms = [rf"(?<![\w.-]){re.escape(name)}", rf"(?<![\w./-]){re.escape(file)}"]
    return bool(re.search(rf"(?:{'|'.join(forms)})(?![\w-]|\.\w)", text, re.IGNORECASE))


def short_name(name: str) -> str:
    """The part of a name that any text which names it must hold."""
    file = name.rpartition("/")[2]
    return file if "." in file and " " not in name else name
