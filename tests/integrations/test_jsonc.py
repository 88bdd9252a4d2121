import json

from hypothesis import given, settings
from hypothesis import strategies as st

from agent_session_context.text.jsonc import JsonDocument

GAPS = st.sampled_from(["", " ", "\n", "\n  ", " \n\n\t", ' /* "x", } */ ', " // it's ], \n"])
TEXTS = st.text('ab"\\/*,{}]é\n', max_size=5)
VALUES = st.recursive(
    st.none() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(TEXTS, VALUES, min_size=1, max_size=4)


def written_loosely(value, draw):
    if isinstance(value, dict):
        items = [
            f"{json.dumps(key)}{draw(GAPS)}:{draw(GAPS)}{written_loosely(item, draw)}"
            for key, item in value.items()
        ]
    elif isinstance(value, list):
        items = [written_loosely(item, draw) for item in value]
    else:
        return json.dumps(value)
    body = ",".join(draw(GAPS) + item + draw(GAPS) for item in items)
    comma = "," if items and draw(st.booleans()) else ""
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return opening + body + comma + draw(GAPS) + closing


@settings(max_examples=200)
@given(OBJECTS, VALUES, st.data())
def test_removing_what_was_put_gives_the_same_text(value, added, data):
    text = written_loosely(value, data.draw)
    document = JsonDocument(text)
    document.put(("new", "list", 0), added)
    assert document.data == {**value, "new": {"list": [added]}}
    document.remove(("new", "list", 0))
    assert document.text == text


@settings(max_examples=200)
@given(OBJECTS, st.data())
def test_removing_any_member_keeps_the_others(value, data):
    document = JsonDocument(written_loosely(value, data.draw))
    key = data.draw(st.sampled_from(list(value)))
    document.remove((key,))
    assert document.data == {name: item for name, item in value.items() if name != key}
