"""Decides which names hold secrets, and which values are secrets and not code or placeholders."""

from functools import lru_cache
from typing import NamedTuple

from agent_session_context.text.masking.secret import compiled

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

# A value is judged by its start, so that rejecting one costs a constant.
JUDGED_LENGTH = 200
_SHORTEST_SECRET = 3
_SHORTEST_GENERATED = 8
_LONG_MIXED_CASE = 20
_ERRATIC_CASE = r"(?:[a-z]{1,2}[A-Z]{1,4}){4}|[a-z][A-Z]{2}[a-z][A-Z]"

# Their digits are no sign of a secret.
_TERMS = r"""(?x)
    (?i: (?:ed|x|curve)(?:25519|448) | secp\d{3}[kr]1 | (?:sha|aes|rsa|hmac)[-_]?(?:\d{3,4}|1(?!\d))
       | argon2(?:id)? | pbkdf2 | (?:x?chacha|salsa)20 | poly1305 | x509 | pkcs\d\d? | bip(?:32|39)
       | base(?:32|58|64) | utf-?(?:8|16) | oauth2 | u?int(?:8|16|32|64) )
    | \b[HRE]S(?:256|384|512)\b
"""

_PLACEHOLDER = r"""(?x)
      \$ (?: [{(] | [A-Z_][A-Z0-9_]*$ | [a-z_][A-Za-z_]*$ | \d$ | env: )  # variable
    | \\+\$ | %\w+%$ | %\(\w+\) | (?:%[sdrvq]\W?)+$  # format
    | \#?\{.*\}$ | \{\{ | \{[A-Za-z_.]*$  # template
    | <.*>$ | <[A-Za-z_-]*$ | \[[A-Za-z_ -]*\]?$ | __\w+__$
    | (?: ~ | \.\.? )/ | /[a-z_.-]+(?:/[a-z0-9_.-]*)*$ | /(?:Users|home|tmp|var)/
    | [A-Z]:\\ | \w+://[^@]*$  # path, address
    | [\W_]{1,5}$ | [*•#._ -]+$ | .*(?: \.\.\. | … | \*\*\* )$  # elided
    | [A-Z]+(?:_[A-Z]+)+$ | password[A-Z][a-z]+$ | X(?:-[A-Z][a-z]+)+$  # a name
    | ![a-z][\w-]*[ ].*[ ][-'"]  # a command that prints the secret
    | \d{1,4}\+?-?(?:bytes?|bits?|chars?|characters?|digits?)\b  # its size
    | (?i: (?: (?:[a-z]{1,8}[-_])?your | insert | replace | enter )[-_ ] | .*[-_ ]here$
         | (?:[a-z0-9]+[-_.])*x{3,}$ )
    | (?i: (?: (?: mock | fake | dummy | test | sample | example | (?:in)?valid | expired
                 | new | old | access | refresh | auth | api | id )[-_] )+ (?:token|key)$ )
    | (?i: (?: the | my | an? | new | old )?[-_ ]? (?: api | access | auth | client )?[-_ ]?
           (?: pass(?:word|wd|phrase)? | pwd? | (?<=.)secret | (?:token|key|value)\d? )s?$ )
"""
_NON_SECRET_WORDS = """
    none null nil undefined true false yes no on off empty unset default required optional
    str string bytes int bool boolean number any object text unknown secretstr varchar
    redacted hidden masked placeholder example todo tbd test dummy fake
    missing invalid incorrect wrong expired include omit same-origin inherit read write
    enabled disabled hashed encrypted generated bcrypt scrypt plaintext unchanged n/a name
"""
_NON_SECRETS = frozenset(_NON_SECRET_WORDS.split())


class SecretName(NamedTuple):
    """What a name says about its value."""

    kind: str
    certain: bool
    """False for names such as `token`, whose value is secret only if it looks generated."""


_UNCERTAIN_KEY = SecretName("api-key", certain=False)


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
    """Return whether a code span or a table cell is a secret, and not prose about one.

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


def is_placeholder(value: str) -> bool:
    """Return whether `value` stands for a secret, or for its absence, without being one."""
    return (
        len(value) < _SHORTEST_SECRET
        or value.lower().strip("*_?") in _NON_SECRETS
        or compiled(_PLACEHOLDER).match(value) is not None
    )


def is_filler(key_body: str) -> bool:
    """Return whether what follows a provider's prefix is `xxxx` or `your-key-here`."""
    filler = r"(?:\w{1,8}-)?[xX_-]+$|(?i:your[-_])|[a-z]{1,12}(?:[-_][a-z]{1,12}){2,}$"
    return compiled(filler).match(key_body) is not None


def looks_generated(value: str) -> bool:
    """Return whether `value` looks like a machine's token rather than words or a name."""
    if len(value) < _SHORTEST_GENERATED or not compiled(r"[\w+/=.~:|%-]+$").match(value):
        return False
    value = _without_terms(value)
    if compiled(r"\d[A-Za-z]+\d|[A-Za-z]\d{3}|\d{3}[A-Za-z]|[a-z]\d+[a-z]+[A-Z]{2}").search(value):
        return True
    return len(value) >= _LONG_MIXED_CASE and compiled(_ERRATIC_CASE).search(value) is not None


def looks_chosen(value: str) -> bool:
    """Return whether `value` has the digits or symbols that set a password apart from a word."""
    marks = compiled(r"[\d!@#$%^&*+]")
    return bool(marks.search(value) and marks.search(_without_terms(value))) or looks_generated(
        value
    )


def looks_like_code(value: str) -> bool:
    """Return whether an unquoted `value` is a call, a look-up or a variable."""
    code = r"""(?x)
          [*&!@:-]{0,2} [A-Za-z_][A-Za-z_.:>?-]* (?:\d{1,3}(?:\.[\w.]+)?)? [(\[<]
        | [*&!@]{0,2} [A-Za-z_]\w{0,30} (?: (?:\??\.|::|->) [A-Za-z_]+\d? )+ !?$
        | (?: process | import\.meta ) \.env\.
        | [*&@]{0,2} _*[a-z]+\d? (?:_[a-z]+\d?)+ $
        | [*&]{0,2} [a-z_]\w{0,30} (?: (?:\??\.|::|->) [A-Za-z_]\w{0,40} )+ [(\[<]
        | [*&@]{1,2} [a-z_]+ $ | [\w.]+ (?:Private|Secret|Signing)Key$
        | (?: ![01] | null | undefined ) [,;})] | ![01]$ | [\w$]{1,2} , \w+ :  # minified
        | [(\[{] | [Tt]est[A-Z_] | \d+:
    """
    return compiled(code).match(value) is not None


def _without_terms(value: str) -> str:
    return compiled(_TERMS).sub("term", value)
