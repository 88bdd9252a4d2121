"""Keys that are recognised by their prefix and format, in any context."""

from collections.abc import Iterator
from functools import cache

from agent_session_context.text.masking.heuristics import JUDGED_LENGTH, is_filler, looks_generated
from agent_session_context.text.masking.secret import Secret, compiled

# Kind, prefixes, and the pattern of what follows. The longest prefix wins. A pattern must
# not fail after an unbounded repeat, which would make the scan quadratic: it puts the rest in an
# optional group named `required`, and the match is dropped if that group is missing.
PROVIDERS = (
    ("anthropic-key", "sk-ant-", r"[\w-]{16,}"),
    ("openrouter-key", "sk-or-", r"[\w-]{20,}"),
    ("openai-key", "sk-proj- sk-svcacct- sk-admin- sk-None-", r"[\w-]{16,}"),
    ("openai-key", "sk-", r"[A-Za-z0-9]{20}[\w-]*"),
    ("api-key", "sk-", r"(?=[\w-]{0,40}[A-Za-z0-9]{16})(?=[\w-]{0,40}\d)[\w-]{20,}"),
    ("aws-key-id", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("aws-bedrock-key", "ABSK bedrock-api-key-", r"[A-Za-z0-9+/]{80,}=*"),
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{20,}"),
    ("github-token", "github_pat_", r"[A-Za-z0-9]{20}\w*"),
    ("gitlab-token", "glpat- gldt- glrt- glptt- glcbt- gloas-", r"[\w-]{20,}(?:\.\w\w\.\w+)?"),
    ("slack-token", "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-", r"\d[\w-]{14,}"),
    ("google-key", "AIza", r"[\w-]{30,}"),
    ("google-token", "ya29.", r"[\w-]{0,2}\.?[\w-]{20,}"),
    ("google-secret", "GOCSPX-", r"[\w-]{20,}"),
    ("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_", r"[A-Za-z0-9]{16,}"),
    ("webhook-secret", "whsec_", r"[A-Za-z0-9+/]{24,}=*"),
    ("npm-token", "npm_", r"[A-Za-z0-9]{30,}"),
    ("pypi-token", "pypi-Ag", r"[\w-]{30,}"),
    ("rubygems-key", "rubygems_", r"[a-f0-9]{48,}"),
    ("huggingface-token", "hf_ api_org_", r"[A-Za-z0-9]{30,}"),
    ("xai-key", "xai-", r"[A-Za-z0-9]{30,}"),
    ("groq-key", "gsk_", r"[A-Za-z0-9]{30,}"),
    ("perplexity-key", "pplx-", r"[A-Za-z0-9]{30,}"),
    ("replicate-token", "r8_", r"[A-Za-z0-9]{30,}"),
    ("nvidia-key", "nvapi-", r"[\w-]{40,}"),
    ("langsmith-key", "lsv2_pt_ lsv2_sk_", r"\w{30,}"),
    ("pinecone-key", "pcsk_", r"\w{40,}"),
    ("tavily-key", "tvly-dev- tvly-prod- tvly-", r"[A-Za-z0-9]{24,}"),
    ("sendgrid-key", "SG.", r"[\w-]{16,32}\.[\w-]{16,}"),
    ("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", r"[a-f0-9]{40,}"),
    ("docker-token", "dckr_pat_ dckr_oat_", r"[\w-]{20,}"),
    ("databricks-token", "dapi", r"[a-f0-9]{32,}"),
    ("doppler-token", "dp.pt. dp.ct. dp.sa.", r"[A-Za-z0-9]{40,}"),
    ("shopify-token", "shpat_ shpca_ shppa_ shpss_", r"[a-fA-F0-9]{32,}"),
    ("square-token", "sq0atp- sq0csp-", r"[\w-]{22,}"),
    ("atlassian-token", "ATATT3", r"[\w=-]{40,}"),
    ("linear-key", "lin_api_", r"[A-Za-z0-9]{30,}"),
    ("notion-token", "ntn_", r"[A-Za-z0-9]{40,}"),
    ("figma-token", "figd_", r"[\w-]{30,}"),
    ("postman-key", "PMAK-", r"[a-f0-9-]{50,}"),
    ("grafana-token", "glsa_ glc_", r"[A-Za-z0-9+/]{32}[\w+/]*=*"),
    ("sentry-token", "sntrys_ sntryu_", r"[\w+/=]{40,}"),
    ("supabase-key", "sbp_ sb_secret_", r"[\w-]{30,}"),
    ("netlify-token", "nfp_", r"[A-Za-z0-9]{30,}"),
    ("tailscale-key", "tskey-", r"[\w-]{30,}"),
    ("vault-token", "hvs. hvb.", r"[\w-]{24,}"),
    ("private-key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{50,}"),
    ("jwt", "eyJ", r"[\w-]{8,}(?P<required>\.[\w-]*\.[\w-]*(?:\.[\w-]+){0,2}|\.eyJ[\w-]*)?"),
)

# Every key above has an unbroken run of this many letters, digits, `_`, `-` or `+`.
_LONG_RUN = b"x" * 20
_RUN_CHARACTERS = b"abcdefghijklmnopqrstuvwxyz0123456789_-+"
_LINKS = (" is ", " to ", " - ", " – ", " — ", " → ")
_LABEL = r"(?i)(?:token|secret|(?:api|access|secret)[ _]key)[`*_]? \S\S? [`\"'*]?$"
_MIXED_CASE = r"(?=\w{0,30}[a-z])(?=\w{0,30}[A-Z])"
_LABEL_LENGTH = 20
_SHORTEST_DATA = 256
_LONGEST_LEAD = len("u003eATATT3")
# A prefix that also occurs inside words (ta|sk-) must start one, or follow an escape such as \n,
# %3D or a terminal's.
_KEY_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%\w\w)|(?<=[\d\[][A-Km])|(?<=\\u\w{4}))"


def find_provider_keys(text: str, folded: bytes) -> Iterator[Secret]:
    """Yield the keys in `text`, looking only at its long unbroken words."""
    position = 0
    for start, end in _long_words(folded):
        position = max(position, start)
        limit = start + _LONGEST_LEAD if _is_base64_data(text[start:end]) else end
        while prefix := compiled(_any_prefix()).search(text, position, limit):
            secret, position = _read_key(text, prefix.start(), prefix[0])
            if secret:
                yield secret
        if _is_labelled(text, start) and looks_generated(text[start:end][:JUDGED_LENGTH]):
            yield Secret(start, start + len(text[start:end].rstrip(".")), "token")


def has_key_prefix(text: str) -> bool:
    """Return False if no key can start in `text`."""
    return compiled(_any_prefix()).search(text) is not None


def _long_words(folded: bytes) -> Iterator[tuple[int, int]]:
    """Yield the span of each word that has a long run, using only fast byte searches."""
    shapes = folded.translate(_shape_table())
    end = 0
    while (run := shapes.find(_LONG_RUN, end)) >= 0:
        end = shapes.find(b" ", run)
        if end < 0:
            end = len(shapes)
        yield shapes.rfind(b" ", 0, run) + 1, end


@cache
def _shape_table() -> bytes:
    """Return a table that turns runs into `x`, what joins them into `.`, and the rest to space."""
    shapes = dict.fromkeys(_RUN_CHARACTERS, b"x") | dict.fromkeys(b"./", b".")
    return b"".join(shapes.get(byte, b" ") for byte in range(256))


def _is_base64_data(word: str) -> bool:
    """Return whether `word` is an image or the like, where a prefix could only be chance."""
    return len(word) > _SHORTEST_DATA and not ("_" in word or "-" in word or "." in word)


def _is_labelled(text: str, start: int) -> bool:
    """Return whether a sentence introduces the word at `start`, as in "my API key is"."""
    before = text[max(0, start - _LABEL_LENGTH) : start]
    is_likely = before.rstrip("`\"'*").endswith(_LINKS)
    return is_likely and compiled(_LABEL).search(before) is not None


def _read_key(text: str, start: int, prefix: str) -> tuple[Secret | None, int]:
    """Return the key at `start`, if there is one, and where to go on looking."""
    is_distinctive = prefix.endswith(("_", "-")) and not prefix.startswith(("sk", "rk"))
    if is_distinctive or compiled(_KEY_START).match(text, start):
        for kind, pattern in _rows_by_prefix()[prefix]:
            body = compiled(pattern).match(text, start + len(prefix))
            if not body:
                continue
            if None in body.groupdict().values() or is_filler(body[0]):
                return None, body.end()
            return Secret(start, body.end(), kind), body.end()
    return None, start + 1


@cache
def _rows_by_prefix() -> dict[str, list[tuple[str, str]]]:
    rows: dict[str, list[tuple[str, str]]] = {}
    for kind, prefixes, pattern in PROVIDERS:
        for prefix in prefixes.split():
            rows.setdefault(prefix, []).append((kind, pattern))
            if "_" in prefix:  # as an agent spells a project's path in the name of its folder
                slug = prefix.replace("_", "-")
                rows.setdefault(slug, []).append((kind, f"(?<=-{slug}){_MIXED_CASE}{pattern}"))
    return rows


@cache
def _any_prefix() -> str:
    """Return a pattern for every prefix, grouped by first letter so that misses are quick."""
    endings: dict[str, list[str]] = {}
    for prefix in sorted(_rows_by_prefix(), key=len, reverse=True):
        endings.setdefault(prefix[0], []).append(prefix[1:].replace(".", r"\."))
    return "|".join(f"{first}(?:{'|'.join(rest)})" for first, rest in endings.items())
