"""`memory.exclude` takes folders as people write them."""

import json

import pytest

from agent_session_context.system.configuration import Exclusions
from agent_session_context.system.environment import Environment
from tests.support.sessions import ClaudeSession


def exclude(*patterns):
    (folder := Environment.load().config_dir).mkdir(parents=True)
    (folder / "config.yml").write_text(json.dumps({"memory": {"exclude": patterns}}))


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("~/shop/**", "shop", "shopping"),
        ("~/shop/*", "shop", "work/shop"),
        ("~/shop/", "shop/api", "shop2"),
        ("~/work/../shop", "shop", "work"),
        ("~/clients/acme-*", "clients/acme-web/src", "clients/other"),
        ("~/*/secret", "work/secret", "work/deeper/secret"),
        ("~/**/secret", "secret", "work/secrets"),
        ("/**/secret/**", "a/b/secret/c", "a/b"),
        ("~/[old] shop", "[old] shop", "shop"),
    ],
)
def test_a_folder_or_a_glob(home, pattern, inside, outside):
    exclude(pattern)
    exclusions = Exclusions(Environment.load())
    assert (str(home / inside) in exclusions, str(home / outside) in exclusions) == (True, False)


def test_nothing_is_learned_under_a_glob(cli, home):
    exclude("~/shop/**")
    for number, name in enumerate(["shop", "blog"]):
        session = ClaudeSession(home, f"session-{number}", cwd=str(home / name))
        session.prompt(f"Never edit the {name} changelog.")
    cli("memory", "learn")
    facts = cli.json("memory", "list", "--all-projects")["facts"]
    assert [fact["text"] for fact in facts] == ["Never edit the blog changelog."]


def test_a_relative_folder_is_refused_with_an_example(cli):
    exclude("**/secret")
    assert "memory.exclude.0 should start with / or ~/" in cli("memory", "learn", code=1).err


@pytest.mark.parametrize("pattern", ["c:/clients/acme-*", "/**/Clients", "/**/clients"])
def test_a_windows_folder_has_no_case(pattern):
    exclude(pattern)
    assert r"C:\Clients\ACME-web\src" in Exclusions(Environment.load())
