"""Tell a secret from the code, prose and placeholders that stand in the same places."""

from agent_session_context.text.masking.patterns import compiled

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
