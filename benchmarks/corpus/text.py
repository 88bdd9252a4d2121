"""Meaningless prose and code with the word frequencies of the real thing."""

import base64
import itertools
import random
import uuid

VOCABULARY = 50_000
COMMON_WORDS = """
    the to a and of in is for it that with this on not be as test file error return
    function from import if we run value type name data config path line add fix use
    new should check class build user request list string module update failed cache
    session token query server index parse timeout retry schema migration database
"""
SYLLABLES = [c + v for c in "bcdfghklmnprstvw" for v in ("a", "e", "i", "o", "u", "er", "an")]
CODE_LINES = (
    "def {0}_{1}({2}, {3}=None):",
    '    {0} = self.{1}.get("{2}", {3})',
    "    if not {0}.{1}({2}):  # {3} {4} {5}",
    '        raise ValueError(f"{0} {1} {2}: {{{3}}}\\n")',
    "    return {0}({1}, {2}) or {3}[{n}]",
    "src/{0}/{1}.py:{n}: {2} {3} {4} {5}",
    "tests/test_{0}.py::test_{1}_{2} PASSED [{n}]",
    "{hex} {0} {1} {2} {3} {4} {5}",
    "\t{0} {1} {2} {3} {4} {5}",
    # Indexing splits camelCase, and masking looks closely at long words, flags and names of keys.
    "func ({0} *{Name}) {1}(ctx context.Context) error {{",
    "\t{0}, err := {1}.{Name}(ctx, {2})",
    "\tif err != nil {{",
    "\t}}",
    "  const {name} = await {0}({{ {1}: {2}.{3} }});",
    "/home/dev/code/{0}/internal/{1}/{2}_{3}_{4}_test.go:{n}: {5}",
)
# These are as frequent as in five real homes, whose tool output has 0.1 to 0.5 names of keys, 2.5
# to 7 camelCase names and 1 to 3.6 long words in each kB, and Markdown in 14 to 31% of its text.
RARE_LINES = (
    (0.005, "  {0}({{ {1}Key: {2}.{3}, token: {4} }});"),
    (0.055, "{0} --{1} {2}_{3}_{4}_{5}"),
)
MARKDOWN_LINE = "- **{0} {1}**: run `{2} --{3}`, see https://example.com/{4}?{5}={n}"
MARKDOWN_SHARE = 0.25
NON_ASCII = ("✓", "→", "—", "é", "日本語", "🚀")


class Text:
    """Prose and code drawn from pools of lines, which is far faster than word by word."""

    def __init__(self, rng: random.Random, pool_lines: int) -> None:
        self.rng = rng
        made_up = ("".join(rng.choices(SYLLABLES, k=rng.randint(2, 3))) for _ in range(VOCABULARY))
        self.words = list(dict.fromkeys([*COMMON_WORDS.split(), *made_up]))
        self.weights = list(itertools.accumulate(1 / (n + 2) for n in range(len(self.words))))
        self.sentences = [self._sentence() for _ in range(pool_lines)]
        self.code_lines = [self._line(self._code_shape()) for _ in range(pool_lines)]
        markdown = [self._line(MARKDOWN_LINE) for _ in range(pool_lines // 15)]
        self.mixed_lines = self.code_lines + markdown

    def pick(self, count: int) -> list[str]:
        return self.rng.choices(self.words, cum_weights=self.weights, k=count)

    def size(self, median: int, sigma: float, cap: int) -> int:
        return min(cap, int(median * self.rng.lognormvariate(0, sigma)))

    def prose(self, size: int) -> str:
        return " ".join(self.rng.choices(self.sentences, k=1 + size // 64))

    def code(self, size: int) -> str:
        lines = self.mixed_lines if self.rng.random() < MARKDOWN_SHARE else self.code_lines
        return "\n".join(self.rng.choices(lines, k=1 + size // 42))

    def blob(self, size: int) -> str:
        return base64.b64encode(self.rng.randbytes(size * 3 // 4)).decode()

    def token(self, prefix: str) -> str:
        return f"{prefix}{self.rng.getrandbits(96):024x}"

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def _accent(self, line: str) -> str:
        return f"{line} {self.rng.choice(NON_ASCII)}" if self.rng.random() < 0.01 else line

    def _sentence(self) -> str:
        return self._accent(" ".join(self.pick(self.rng.randint(6, 16))).capitalize() + ".")

    def _code_shape(self) -> str:
        rare = (shape for share, shape in RARE_LINES if self.rng.random() < share)
        return next(rare, None) or self.rng.choice(CODE_LINES)

    def _line(self, shape: str) -> str:
        number, digest = self.rng.randrange(999), f"{self.rng.getrandbits(28):07x}"
        first, *rest = self.pick(3)
        humps = "".join(word.capitalize() for word in rest)
        fields = {"n": number, "hex": digest, "name": first + humps, "Name": humps}
        return self._accent(shape.format(*self.pick(6), **fields))
