"""Every target, by name."""

from tests.fuzz.targets import (
    databases,
    edited_files,
    own_files,
    repository,
    sessions,
    storage,
    texts,
)

TARGETS = {
    **sessions.TARGETS,
    **storage.TARGETS,
    **texts.TARGETS,
    **edited_files.TARGETS,
    **own_files.TARGETS,
    **repository.TARGETS,
    **databases.TARGETS,
}
