import pytest

from agent_session_context.shell.commands import command_kind


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("cd api && CI=1 uv run pytest -x 2>&1 | tail", "test"),
        (".venv/bin/python -m pytest", "test"),
        ("npm run test:unit", "test"),
        ("./gradlew clean test", "test"),
        ("ruff check . && go test ./...", "test"),
        ("cargo clippy", "lint"),
        ("npx tsc --noEmit", "lint"),
        ("make -j4", "build"),
        ("pnpm dev", "run"),
        ("pip install pytest", None),
        ("git commit -m 'fix; pytest passes'", None),
        ("cat > notes <<EOF\npytest\nEOF", None),
        ("test -f setup.py", None),
        ("", None),
    ],
)
def test_what_a_command_is_for(command, kind):
    assert command_kind(command) == kind
