"""Advisory coordination between the sessions that work in one project on one machine.

The hook imports `board`, `location`, `peer_text`, `presence`, `processes` and `schema` before every
edit, so they must not import `dataclasses` or `pathlib`.
"""
