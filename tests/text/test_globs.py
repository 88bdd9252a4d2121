from fnmatch import fnmatchcase
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_session_context.text.globs import covers, overlap


@pytest.mark.parametrize(
    ("claim", "path", "expected"),
    [
        ("src/cart.py", "src/cart.py", True),
        ("src", "src/api/cart.py", True),
        ("src", "srcs/cart.py", False),
        ("src/*", "src/api/cart.py", True),
        ("src/*.py", "src/api/cart.py", False),
        ("src/**/*.py", "src/cart.py", True),
        ("src/**/*.py", "src/a/b/cart.py", True),
        ("*.py", "src/cart.py", True),
        ("README.md", "docs/README.md", False),
        ("*/tests/**", "README.md", False),
        ("src/cart.py", "src", False),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("app/[id]/page.tsx", "app/i/page.tsx", False),
        ("v?.sql", "db/v2.sql", True),
    ],
)
def test_what_a_claim_covers(claim, path, expected):
    assert covers(claim, path) is expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("src/**", "src/api/*.py", True),
        ("src/*/cart.py", "src/api/*.py", True),
        ("src/test_*", "src/*.py", True),
        ("src", "src/**/*.ts", True),
        ("src/*.py", "src/*.ts", False),
        ("src/**", "docs/**", False),
        ("src/cart.py", "src/**/*.ts", False),
        ("deploy", "*.py", False),
    ],
)
def test_which_claims_overlap(first, second, expected):
    assert overlap(first, second) is overlap(second, first) is expected


GLOBS = st.text("ab*?", min_size=1, max_size=3)
NAMES = ["".join(letters) for size in range(1, 7) for letters in product("ab", repeat=size)]


@given(GLOBS, GLOBS)
def test_two_globs_overlap_exactly_when_a_name_fits_both(first, second):
    shared = any(fnmatchcase(name, first) and fnmatchcase(name, second) for name in NAMES)
    assert overlap(f"src/{first}.py", f"src/{second}.py") is shared


def test_a_glob_that_would_make_a_matcher_backtrack_gets_an_answer():
    assert not covers("*a" * 100 + "b", "a" * 250)
