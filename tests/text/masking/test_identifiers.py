import pytest

from agent_session_context.text.masking import mask, mask_identifier, mask_path, unmask_path
from tests.support.secrets import KEY

OTHER_KEY = KEY[:-1] + "X"


def test_the_form_of_a_stored_name_never_changes():
    assert mask_identifier(f"call_{KEY}") == "call_[REDACTED:github-token]-c80bf839748e"


@pytest.mark.parametrize("name", [KEY, f"a {KEY} b", "password=hunter2"])
def test_a_masked_name_is_left_alone_by_later_masking(name):
    masked = mask_identifier(name)
    assert name != masked == mask(masked) == mask_identifier(masked) == mask_path(masked)


def test_different_names_stay_different():
    assert mask_identifier(KEY) != mask_identifier(OTHER_KEY)


@pytest.mark.parametrize(
    "path",
    ["", "/home/dev/my shop", r"C:\Users\dev\task-list", "/cache/setup-npm-" + "0a1b" * 10],
)
def test_an_ordinary_path_stays(path):
    assert mask_path(path) == unmask_path(path) == path


def test_a_key_is_known_as_an_agent_spells_it_in_a_folder_name():
    path = f"/home/dev/.claude/projects/-home-dev-{KEY.replace('_', '-')}/a.jsonl"
    assert mask(path) == "/home/dev/.claude/projects/-home-dev-[REDACTED:github-token]/a.jsonl"


def test_a_masked_path_leads_back_to_its_own_file(tmp_path):
    paths = [str(tmp_path / key / "password=hunter2" / "a.py") for key in (KEY, OTHER_KEY)]
    for key in (KEY, OTHER_KEY):
        (tmp_path / key / "password=hunter2").mkdir(parents=True)
    masked = list(map(mask_path, paths))

    assert all(path.endswith("a.py") and "hunter2" not in path for path in masked)
    assert list(map(unmask_path, masked)) == paths


def test_a_path_that_has_gone_stays_masked(tmp_path):
    masked = mask_path(str(tmp_path / KEY / OTHER_KEY))
    assert unmask_path(masked) == masked
