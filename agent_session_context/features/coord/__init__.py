"""Advisory coordination between the sessions that work in one project on one machine.

The hook uses `board`, `edits`, `patterns`, `phrases`, `places`, `presence`, `processes` and
`schema` before every edit, so they import no `typing`, `dataclasses` or `pathlib`.
"""
