"""Secrets that are recognised by what surrounds them: a URL, a command, a sentence."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from agent_session_context.text.masking.heuristics import (
    JUDGED_LENGTH,
    is_placeholder,
    looks_chosen,
    looks_generated,
    looks_like_code,
)
from agent_session_context.text.masking.secret import Secret, compiled


class Rule(NamedTuple):
    """A pattern that finds one kind of secret."""

    kind: str
    pattern: str
    """Verbose syntax. The secret is the last group that matched."""
    accepts: Callable[[str], bool] = bool
    command: str = ""
    """If set, the pattern applies only to this command's arguments."""
    any_case: bool = False
    """Match against the lower-cased text, which is far faster than `(?i)`."""


def _is_not_prose(value: str) -> bool:
    return looks_chosen(value) and not looks_like_code(value) and not value.isdigit()


def _is_word_with_digits(value: str) -> bool:
    shape = compiled(r"(?=.{7})[A-Za-z@$!]{2,}\d[\w!@#$%^&*]*$")
    return shape.match(value) is not None and looks_chosen(value)


def _is_not_metavar(value: str) -> bool:
    prose = r"[A-Z_]+$|(?:and|the|for|with|flags?|options?|arguments?|was|can|will|instead|must)$"
    return not compiled(prose).match(value)


_ARGUMENT = r"""
    (?: \\?"([^"\\\n]{1,200})\\?" | '([^'\n]{1,200})'
      | ([^\s"'`\\<>|;&(\[-] (?:[^\s"'`\\]*[^\s"'`\\;,.)\]])?) )
"""
_PASSWORD_IS = rf"""
    password [`*_]? (?:[ ](?:for|of|to|on)(?:[ ][\w@.-]{{1,40}}){{1,3}})?
    [ ](?:is|was|to)(?:[ ]now|[ ]set[ ]to)?:?[ ]`?{_ARGUMENT}
"""
_PASSWORD_FOR = rf"password [ ](?:for|of) (?:[ ][\w@.-]{{1,40}}){{1,3}} :[ ]`?{_ARGUMENT}"
_ARGUMENTS = r"[ \t](?:\\\r?\n|[^\n|;&]|(?<! )[|;&](?! ))*"
_BREAK = r"""(?: \s | \\{1,4}[nr] | ["'`,+>\#] | \\ | (?<=\n)[ ]*\d{1,6}[\t→:] )"""
# Atomic groups, because possessive repeats of a group match wrongly before Python 3.11.5.
_PRIVATE_KEY = rf"""
    (-----BEGIN[ A-Z0-9]{{0,20}}PRIVATE[ ]KEY(?:[ ]BLOCK)?-----
     (?: (?=(?:[^-]|-(?!----)){{0,300}}?[A-Za-z0-9+/]{{16}}) (?>(?:[^-]|-(?!----)){{16,16000}})
         -----END[ A-Z0-9]{{0,20}}PRIVATE[ ]KEY(?:[ ]BLOCK)?-----
       | (?: (?>{_BREAK}{{1,40}}) (?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,80}}+ ){{0,4}}
         (?: (?>(?:{_BREAK}|-){{0,40}}) [A-Za-z0-9+/=]{{16,}}+ )+
         (?: (?:\r?\n|\\n) [A-Za-z0-9+/=]+ (?=$|[\r\n"'\\]) )? ))
"""
_KEY_LINES = r"(?<![A-Za-z0-9+/]) (?: [A-Za-z0-9+/]{40,}+ (?:\r?\n|\\n) )+"
# The second branch consumes lines that lead nowhere, so that each is read only once.
_KEY_TAIL = rf"""
    ({_KEY_LINES} (?:[A-Za-z0-9+/=]{{1,80}}(?:\r?\n|\\n))? -----END[ A-Z]{{0,20}}PRIVATE[ ]KEY-----)
    | {_KEY_LINES}
"""

# Each group of rules runs only on text that holds its one or two lower-case triggers. Put a single
# rare character first where there is one: looking for it is almost free.
RULES: dict[tuple[str, ...], tuple[Rule, ...]] = {
    ("-", "private key"): (Rule("private-key", _PRIVATE_KEY), Rule("private-key", _KEY_TAIL)),
    ("@", "://"): (
        Rule("password", r"""://[^\s:/"'`<>\[]{0,128}:(?!\d{1,5}[/?,])([^\s/"'`]{1,256})@"""),
        Rule("password", r"""://[\w.-]{1,64}:(?!\d{1,5}\b)([\w+=/]{1,128})@[\w.-]"""),
        Rule("token", r"://([\w-]{20,256}):?(?:x-oauth-basic)?@", looks_generated),
    ),
    ("/", "https://"): (
        Rule("slack-webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})"),
        Rule("discord-webhook", r"discord(?:app)?\.com/api/webhooks/(\d{1,24}/[\w-]{20,})"),
        Rule("telegram-token", r"telegram\.org/bot(\d{6,12}:[\w-]{30,})"),
    ),
    ("?", "://"): (
        Rule("token", r"[?&](?:key|code|jwt|session(?:_?id)?)=([\w%.~+/-]{16,})", looks_generated),
    ),
    ("&", "sig"): (
        Rule("signature", r"&(?:sig|(?:X-Amz-|X-Goog-)?[Ss]ignature)=([\w%+/=-]{16,})"),
    ),
    ("bearer ",): (
        Rule("token", r"bearer[ ]+`?([\w+/=.~-]{11,}[\w=])", looks_generated, any_case=True),
    ),
    ("-", "--"): (
        Rule(
            "password",
            rf"--(?:(?!no-|ask-)\w{{1,20}}-)?pass(?:word|wd|phrase)?[ ]{_ARGUMENT}",
            _is_not_metavar,
        ),
        Rule(
            "token",
            rf"--(?:\w{{1,20}}-){{0,2}}(?:token|secret|api-?key)[ ]{_ARGUMENT}",
            _is_not_prose,
        ),
    ),
    ("-", "curl"): (
        Rule(
            "password",
            r"""[ ](?:-[a-zA-Z]{0,4}u|--(?:proxy-)?user)[ =]?
                (?: "[^":]{0,80}:([^"]{1,200})" | '[^':]{0,80}:([^']{1,200})'
                  | \\?"?[^\s:]{0,80}:([^\s"'`\\]+) )""",
            command="curl",
        ),
        Rule("cookie", rf"[ ](?:-b|--cookie)[ ](?=\S{{1,80}}=){_ARGUMENT}", command="curl"),
    ),
    ("-", " -p"): (
        Rule("password", rf"[ ]-p{_ARGUMENT}", command=r"(?:mysql|mariadb)[a-z-]{0,8}"),
        Rule("password", rf"sshpass[ ]-p[ ]?{_ARGUMENT}"),
        Rule(
            "password", rf"[ ]-p[ ]{_ARGUMENT}", command=r"(?:(?:docker|podman|az) login|mongosh)"
        ),
    ),
    ("-", "redis-cli"): (Rule("password", rf"[ ]-a[ ]{_ARGUMENT}", command="redis-cli"),),
    ("password",): (
        Rule("password", _PASSWORD_IS, _is_not_prose, any_case=True),
        Rule("password", _PASSWORD_FOR, _is_not_prose, any_case=True),
        Rule("password", r"password\s{1,4}`([^\s`]{1,200})`", _is_word_with_digits, any_case=True),
        Rule(
            "password",
            r"""password[ ]is:?[ ](?:"([^"\n]{1,80})"|'([^'\n]{1,80})')""",
            any_case=True,
        ),
        Rule(
            "password",
            rf"password[`*_]?(?::|[ ][?-]{{1,2}}>?)?[ ]`?{_ARGUMENT}",
            _is_word_with_digits,
            any_case=True,
        ),
        Rule("password", r"PASSWORD[ ]'([^'\n]{1,200})'"),
        Rule("password", r"with[ ]password[ ]'([^'\n]{1,200})'"),
        Rule("password", r"login[ ]\S{1,80}\s{1,20}password[ ](\S+)", _is_not_prose),
        Rule("password", r"<[\w:]{0,20}password>([^<\n]{1,200})</", any_case=True),
    ),
    ("'", "identified by "): (
        Rule("password", r"identified[ ]by[ ]'([^'\n]{1,200})'", any_case=True),
    ),
    ("_", "aws configure"): (
        Rule("aws-secret", rf"aws_(?:secret_access_key|session_token)[ ]{_ARGUMENT}"),
    ),
}
_TRIGGERED = [(triggers[0], triggers[-1], rules) for triggers, rules in RULES.items()]


def find_in_context(text: str, folded: bytes) -> Iterator[Secret]:
    """Yield the secrets that the rules find in `text`."""
    # Searching a str for a str has far less overhead than bytes for bytes.
    lower = folded.decode()
    for first, last, rules in _TRIGGERED:
        if first in lower and last in lower:
            for rule in rules:
                yield from _apply(rule, text, lower if rule.any_case else text)


def _apply(rule: Rule, text: str, searched: str) -> Iterator[Secret]:
    regions = [(0, len(text))]
    if rule.command:
        regions = [match.span() for match in compiled(rule.command + _ARGUMENTS).finditer(text)]
    for start, end in regions:
        for match in _verbose(rule.pattern).finditer(searched, start, end):
            if (group := match.lastindex) is None:
                continue
            sample = text[match.start(group) : match.end(group)][:JUDGED_LENGTH]
            if not is_placeholder(sample) and rule.accepts(sample):
                yield Secret(*match.span(group), rule.kind)


@cache
def _verbose(pattern: str) -> re.Pattern[str]:
    return compiled(f"(?x){pattern}")
