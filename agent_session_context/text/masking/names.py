"""Which variable, field and header names hold secrets."""

from functools import lru_cache
from typing import NamedTuple

from agent_session_context.text.masking.patterns import compiled
from agent_session_context.text.masking.values import (
    is_placeholder,
    looks_chosen,
    looks_generated,
    looks_like_code,
)


class SecretName(NamedTuple):
    """What a name says about its value."""

    kind: str
    certain: bool
    """False for names such as `token`, whose value is secret only if it looks generated."""


# The last word of every name in NAMES, and what may follow it, as in API_KEY_2 or TOKEN_PROD.
LAST_WORDS = (
    *("password", "passwd", "passphrase", "pass", "pwd", "secret", "token", "key"),
    *("auth", "authorization", "cookie", "credential", "credentials"),
)
QUALIFIERS = ("prod", "production", "staging", "dev", "test", "live", "base", "data", "value")

# Kind, certainty, and a pattern for the end of a name in snake case. The first match wins.
NAMES = (
    ("authorization", True, r"authorization"),
    ("cookie", True, r"^(?:set_|http_)?cookie"),
    ("password", True, r"pass(?:word|wd|phrase)"),
    ("password", True, r"(?:db|database|mysql|pg|redis|smtp|mail|admin|user|root|ssh)_?pass"),
    ("password", True, r"(?<!^old)_pwd|^pwd|(?:store|key)pass"),
    ("password", False, r"(?:^|_)pass"),
    ("aws-secret", True, r"secret_?access_?key|aws_secret(?:_key)?"),
    ("azure-key", True, r"^(?:account|shared_?access)_?key"),
    ("private-key", False, r"private_?key|client_key"),
    ("api-key", True, r"(?:api|access|auth|subscription|license)_?key"),
    ("secret", True, r"secret|(?:secret|signing|encryption|master)_?key"),
    ("token", True, r"(?:access|api|auth|bearer|bot|private|refresh|secret|session)_?token"),
    ("token", True, r"(?:github|gh|gitlab|npm|hf|slack|vault|deploy)_token"),
    ("token", False, r"(?<!page_)(?<!next_)(?<!public_key_)token"),
    ("credential", False, r"(?:^|_)auth|credentials?"),
)
_UNCERTAIN_KEY = SecretName("api-key", certain=False)
_NOT_SECRET_KEY = r"(?i)(?:pub|public|publishable|cache|primary|foreign|sort|idempotency|gpg)_key"
# What else `pass` is given: words, a count, or the colour of a passed test.
_NO_PASS = r".* |\d+$|#(?:[0-9a-fA-F]{3}){1,2}$"
_BARE_PREFIX = r"(?:[a-z]{2,8}[-_]){1,2}$"
# A path, a file's line, a flag, a version or date, or a count.
_CITED = r"""(?x)
    (?:[\w.-]+/)+ (?:[\w-]*\.[a-z]{1,4}|[a-z-]*)$ | [\w./-]+\.[a-z]{1,4}:[\d,-]+$ | --[a-z]
    | v?\d+(?:[.:/-]\d+)+$ | \d{1,3}%?$
"""
LONGEST_NAME = 64


@lru_cache(maxsize=1024)
def classify(name: str) -> SecretName | None:
    """Return what `name` holds, or None if it does not name a secret."""
    words = compiled(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]").sub("_", name).lower().strip("_")
    words = compiled(rf"(?:_(?:{'|'.join(QUALIFIERS)})|_?\d+)$").sub("", words)
    if not words.endswith(LAST_WORDS):
        return None
    for kind, certain, pattern in NAMES:
        if compiled(f"(?:{pattern})$").search(words):
            return SecretName(kind, certain)
    is_variable = name.isupper() and words.endswith("_key")
    return _UNCERTAIN_KEY if is_variable and not compiled(_NOT_SECRET_KEY).search(words) else None


def is_secret_literal(value: str, holds: SecretName) -> bool:
    """Return whether a string, given to a name that `holds` secrets, is one."""
    if is_placeholder(value):
        return False
    if holds.kind == "password":
        return holds.certain or (looks_chosen(value) and not compiled(_NO_PASS).match(value))
    if compiled(_BARE_PREFIX).match(value):
        return False
    if holds.kind == "token" and compiled(r"[a-z]{16,}$|(?=.*\d)[\w-]{12,}$").match(value):
        return True
    return holds.certain or looks_generated(value)


def is_stated_secret(value: str, holds: SecretName, *, takes_words: bool) -> bool:
    """Return whether a code span or a table's cell is a secret, and not a word about one.

    With `takes_words`, it needs no digit or symbol.
    """
    if not is_secret_literal(value, holds) or compiled(_CITED).match(value):
        return False
    is_password = holds.kind == "password"
    if is_password and looks_chosen(value):
        return not (looks_like_code(value) and value.endswith((")", "]", ">")))
    if " " in value and not is_password:
        return False
    if looks_like_code(value) and not value.isidentifier():
        return False
    is_word = value.isalpha() and value.islower()
    is_name = value.endswith("Key") or not (is_word or classify(value[-LONGEST_NAME:]) is None)
    return looks_generated(value) or (not is_name and (takes_words or looks_chosen(value)))
