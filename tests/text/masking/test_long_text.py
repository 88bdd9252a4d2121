import pytest

from agent_session_context.text.masking import mask_end, mask_start
from tests.support.secrets import KEY

FILLER = "some words\n" * 4000
BEGIN, END = (f"-----{edge} PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
# In each, only the secret has capitals among these.
TELLING = set("QZ")
SECRETS = {
    "key": KEY,
    "password": 'password = "Q Z Q Z Q Z Q"',
    "private key": "\n".join([BEGIN, *["QZ7a" * 16] * 200, END]),
    "longer than the margin": f"PASSWORD={'QZ7a' * 20_000}",
    "known only by its end": f"eyJ{'QZ7a' * 20_000}.QZ.QZ",
}


@pytest.mark.parametrize("secret", SECRETS.values(), ids=SECRETS)
def test_no_cut_shows_part_of_a_secret(secret):
    text = f"First\n{FILLER}{secret}\n{FILLER}Last"
    for overlap in range(0, len(secret) + 8, len(secret) // 12):
        length = len(FILLER) + overlap
        start, end = mask_start(text, length), mask_end(text, length)
        assert start.startswith(f"First\n{FILLER[:-10]}")
        assert end.endswith(f"{FILLER[10:]}Last")
        assert TELLING.isdisjoint(start + end)


def test_a_short_text_is_masked_whole():
    assert mask_start(f"a {KEY} b", 3) == mask_end(f"a {KEY} b", 3) == "a [REDACTED:github-token] b"


def test_text_without_spaces_is_cut_where_asked():
    assert mask_start("語" * 50_000, 10) == mask_end("語" * 50_000, 10) == "語" * 10
