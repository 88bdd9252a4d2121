"""Advisory coordination between the sessions that work in one project on one machine.

`board` opens the database, in which `presence`, `claims`, `findings` and `tasks` keep their rows.
The hook imports `hook_api` before every edit, so what that imports must not import `dataclasses`
or `pathlib`.
"""
