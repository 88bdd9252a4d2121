import pytest

from agent_session_context.render.labels import short_uid

UUID = "0195c2aa-71e0-7000-8000-00000000beef"


@pytest.mark.parametrize(
    ("uid", "short"),
    [
        (f"codex:{UUID}", "codex:0195c2aa-71e0"),
        (f"amp:T-{UUID}", "amp:T-0195c2aa-71e0"),
        (f"claude:{UUID}:a1b2c3d4e5f607182", "claude:0195c2aa-71e0:a1b2c3d4e5f6"),
        ("opencode:ses_3f0a1b2c3d4eKx81mQzPw0LrTa", "opencode:ses_3f0a1b2c3d4e"),
        ("freebuff:2026-12-01T10-15-00.000Z", None),
        ("devin:patient-orange-walrus", None),
        (f"atif:/tmp/{UUID}", None),
    ],
)
def test_only_a_random_id_is_shortened(uid, short):
    assert short_uid(uid) == (short or uid)
