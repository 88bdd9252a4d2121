"""The words by which a claim is compared with a quote: key words, negations and languages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from agent_session_context.retrieval.query import STOP_WORDS
from agent_session_context.retrieval.tokens import CAMEL_PART, folded, pairs_in, stems

ENGLISH = "English"

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134a"
_KANA = "\u3041-\u3096\u30a1-\u30fa\u30fc\uff66-\uff9f"
_SOUTHEAST_ASIAN = "\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"
_HANGUL = "\uac00-\ud7a3"
_UNSPACED = _HAN + _KANA + _SOUTHEAST_ASIAN + _HANGUL
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])"
_APOSTROPHES = "'\u2018\u2019\u02bc"
TOKEN = re.compile(rf"[{_UNSPACED}][\u3099\u309a]?|{_LETTER}++(?:[{_APOSTROPHES}]{_LETTER}++)*+")
"""A word, or one character of a script in which spaces do not mark the words."""
_NO_APOSTROPHES = str.maketrans("", "", _APOSTROPHES)
_SYLLABIC_RUN = re.compile(rf"[\u30a1-\u30fa\u30fc]+|[{_SOUTHEAST_ASIAN}]+|[{_HANGUL}]+")
_HYPHENATED = re.compile(r"\b\w++-\w+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_IS_HAN = re.compile(f"[{_HAN}]")
CLAUSE_END = re.compile(
    r"[.!?,;:][*_`\"')]{0,3}(?=\s|$)|[\n()。！？，、；：—]|\s[-\u2013]\s|\b(?:but|then)\b"
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEGATIONS = _words("""
    no not never none nothing neither nor without cannot cant dont doesnt didnt wont wouldnt
    shouldnt mustnt isnt arent wasnt werent couldnt havent hasnt nope nah
    nein nicht nie niemals kein keine keinen ohne ne pas jamais sans non nunca sin nao sem mai
    senza nee niet geen nooit inte ikke hayir tidak jangan khong не нет нельзя никогда без ні
    لا לא नहीं मत 不 别 別 没 沒 勿 禁 否 안 못
""")
_NEGATIVE_ENDING = re.compile("ない|ません|いいえ|だめ|ダメ|やめ|않|아니|지 ?마|말고|ไม่|อย่า")
_FOREIGN = _words("""
    der das den dem und ist nicht bitte ein eine einen mit fur auf von zu ich wir sie auch noch nur
    aus bei nach sind wird soll kein keine alle beim zum zur
    le la les une des du et est pas pour dans avec sur que qui il je nous vous au aux de
    el los las una por para con del es en y al lo sin nao uma um com da dos na em
    di che della nel gli sono het een niet van voor naar och att inte og ikke det som
    nie sie jest dla ze bir ve icin bu yang dan untuk tidak cua va cho
""")
_FILLER = (
    STOP_WORDS
    | _NEGATIONS
    | _FOREIGN
    | _words("""
    im ive id ill its thats lets let youre youd weve please pls just now yet still again only very
    really maybe ok okay yes yeah yep sure thanks want wants need needs like must may might shall
    up out over off else other each every both one ones thing things something anything way
    until unless once too whether say says said tell told ever ask asked able
    user person agent 的 了 是 在 和 把 请 請 我 你 们 要 吗 吧 这 那 个 一 为 并 将
""")
)
_SYNONYMS = (
    "remove delete drop erase wipe purge destroy truncate discard rid rm strip eliminate",
    "add create implement build write introduce generate include put insert make",
    "fix repair resolve solve address correct debug broken bug fail failure error problem crash",
    "update change modify edit adjust revise tweak",
    "check review verify validate inspect investigate analyze analyse examine assess look audit",
    "explain describe clarify",
    "fast faster speed quick quicker slow performance latency optimize optimise",
    "keep preserve retain leave stay remain",
    "revert undo rollback back",
    "show display print render",
    "simple simpler simplify",
    "doc docs documentation document",
    "folder directory dir",
    "database db",
    "pr pull",
    "dependency deps library lib package",
    "store save persist",
    "login signin sign auth authenticate authentication",
    "start startup launch boot",
    "config configuration settings",
    "money monetary currency",
    "integer int whole",
    "reduce shrink decrease lower smaller shorten shorter",
    "increase raise bigger larger longer",
    "refactor restructure reorganize tidy cleanup",
    "move relocate migrate",
    "replace swap switch substitute",
    "allow permit enable support",
    "same identical consistent unify uniform",
    "find search locate",
    "image picture photo screenshot",
    "color colour",
    "repo repository",
    "test spec",
    "upgrade bump",
    "publish deploy ship",
    "disable ignore skip suppress bypass exclude exclusion shut",
    "record log note",
    "later future",
)
_COMMON = """
    add fix update check remove keep use get go run work try apply proceed continue start ahead
    help see think know take set new file code issue current ready right good next first option
    sound sense idea md txt json yml yaml py js ts
"""
_SHORTEST_TYPO = 4
_FOREIGN_STEM = 5


def normalized(token: str) -> str:
    """A token without its case, accents, width and apostrophes."""
    if token.isascii():
        return token.lower().replace("'", "")
    return folded(unicodedata.normalize("NFKC", token).casefold()).translate(_NO_APOSTROPHES)


def words_in(text: str) -> list[str]:
    """The normalized tokens of a text."""
    return [normalized(token) for token in TOKEN.findall(text)]


def is_negation(word: str) -> bool:
    """Whether a normalized word is one such as `not`."""
    return word in _NEGATIONS


def has_negation(text: str) -> bool:
    """Whether a text holds a negation, in any of the languages that are known here."""
    return any(map(is_negation, words_in(text))) or bool(_NEGATIVE_ENDING.search(text))


def is_typo(first: str, second: str) -> bool:
    """Whether two words differ by one slip, and not at the start or in a number or a negation."""
    if min(len(first), len(second)) < 3 or first[0] != second[0]:
        return False
    if not (first + second).isalpha() or is_negation(first) or is_negation(second):
        return False
    same = _common_start(first, second)
    a, b = first[same:], second[same:]
    if a[:2] == b[1::-1] and a[2:] == b[2:]:
        return True
    longest = max(len(first), len(second))
    is_one_more = longest >= _SHORTEST_TYPO and (a[1:] == b or a == b[1:])
    return is_one_more or (longest > _SHORTEST_TYPO + 1 and a[1:] == b[1:])


@lru_cache(maxsize=1024)
def key_words(text: str) -> tuple[str, ...]:
    """The distinct words that carry a text's meaning, in order, as stems with synonyms made one."""
    found = list(dict.fromkeys(word for word in _split(text) if word not in _FILLER))
    plain = [word for word in found if word.isascii() and word.isalpha()]
    stemmed = dict(zip(plain, stems(" ".join(plain)), strict=True))
    roots = (stemmed.get(w) or (w[:_FOREIGN_STEM] if w.isalpha() else w) for w in found)
    return tuple(dict.fromkeys(_synonyms().get(root, root) for root in roots))


def shared(words: Iterable[str], text: str) -> set[str]:
    """Those of the key words that the text has too, be it misspelt, inflected or abbreviated."""
    others = {*key_words(text), *key_words(" ".join(_HYPHENATED.findall(text)).replace("-", ""))}
    return {w for w in words if w in others or any(_are_alike(w, other) for other in others)}


def weight(words: Iterable[str]) -> float:
    """How much some key words say. A word that any task might have says half as much as another."""
    return sum(0.5 if is_common(word) or _IS_UNSPACED.match(word) else 1 for word in words)


def is_common(word: str) -> bool:
    """Whether a key word names no subject, as with `fix` and `file`."""
    return word in key_words(_COMMON)


def language_of(text: str) -> str | None:
    """`ENGLISH`, or else a script's name, such as `LATIN`. None if the text does not tell."""
    words = words_in(text)
    scripts = Counter(_script_of(word[0]) for word in words if word[0].isalpha())
    latin = scripts.pop("LATIN", 0)
    if scripts and 2 * scripts.total() >= latin:
        return scripts.most_common(1)[0][0]
    accented = sum(not t.translate(_NO_APOSTROPHES).isascii() for t in TOKEN.findall(text))
    # Only a word that stands alone counts, and not the `com` of an address.
    foreign = sum(normalized(word) in _FOREIGN for word in text.split()) + accented
    english = sum(word in STOP_WORDS and len(word) > 1 for word in words)
    if foreign > english and 8 * foreign >= len(words):
        return "LATIN"
    return ENGLISH if english else None


def _script_of(letter: str) -> str:
    name = unicodedata.name(letter, "CJK").split()[0]
    return "CJK" if name.startswith(("HIRAGANA", "KATAKANA")) else name


def _split(text: str) -> Iterator[str]:
    """Words and the parts of camelCase names. A Han character is a word, as are two syllables."""
    for token in TOKEN.findall(text):
        if _IS_HAN.match(token):
            yield token
        elif not _IS_UNSPACED.match(token):
            token = token.removesuffix("'s")
            is_camel = token.isascii() and token.isalpha() and not token.rstrip("s").isupper()
            words = map(normalized, CAMEL_PART.findall(token) if is_camel else [token])
            yield from (word for word in words if len(word) > 1 or word.isdigit())
    for run in _SYLLABIC_RUN.findall(text):
        yield from pairs_in(run)


def _are_alike(first: str, second: str) -> bool:
    if first[0] != second[0] or is_common(first) or is_common(second):
        return False
    short, long = sorted((first, second), key=len)
    if len(short) < _SHORTEST_TYPO or not (short + long).isalpha():
        return False
    if len(short) == _SHORTEST_TYPO:
        return long.startswith(short) or (len(long) > len(short) and is_typo(short, long))
    # A slip changes where the stemmer cuts, so the longer stem is tried at the shorter's length.
    return long.startswith(short) or is_typo(short, long) or is_typo(short, long[: len(short)])


def _common_start(first: str, second: str) -> int:
    differences = (place for place, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


@lru_cache(maxsize=1)
def _synonyms() -> dict[str, str]:
    return {stem: group[0] for group in map(stems, _SYNONYMS) for stem in group}
