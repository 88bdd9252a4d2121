"""The word classes of the grammar, and the tools and styles of which a project picks one."""

import re
from typing import NamedTuple

from agent_session_context.features.memory.language.normalization import any_of, phrases, words

ACTIONS = words(
    """abbreviate accept access add address alias allocate allow amend annotate answer apply ask
    assert assume avoid back base batch be block branch build bump bundle bypass cache call
    capitalize cast catch change check cite clean close comment commit compile configure confirm
    consult convert copy cover create declare default define delete depend deploy describe disable
    do document double-check drop edit enable end ensure escape explain export expose favor favour
    fetch fix flag follow force force-push fork format generate give go grep guess handle hard-code
    hardcode ignore implement import include indent inject inline install introduce invent keep
    label launch leave let limit link lint list load lock log look lowercase maintain make mark
    match mention merge migrate mock modify move mutate name note notify omit open paginate parse
    pass paste pin ping place post prefer prefix preserve print propose publish pull push put quote
    raise reach read rebase rebuild record redact refactor reformat regenerate reinstall release
    rely remove rename render replace reply report require rerun reset respond restart retry return
    reuse review rewrite route run sanitize save say scope search send separate set share ship show
    sign skip sort specify spell split squash stage start stash stay stick stop store suffix suggest
    summarize suppress swallow switch sync tag take talk target tell test throw touch track
    translate treat truncate trust type typecheck update upgrade use validate verify wait warn work
    wrap write"""
)
"""Verbs that open an instruction."""

NOT_COMMANDED = words(
    """mind again once ever before after even quite the a an this that these those it i we you they
    he she there same so too very such at in on with without for to of as when if and or is was been
    seen heard had did done got get gotten thought knew know known saw see said told meant made ran
    went came took found felt understood understand wrote written broke broken gonna going want like
    love hate seem feel hear wonder happen good nice great fun happy glad true false null none nil
    undefined empty zero red green slow late wrong right fine better worse something anything
    nothing enough more less worry bother care think able sure off stuck would could will should can
    might onto need mean"""
)
"""Words after "always" or "never" that show a remark, as in "never mind" or "always the same"."""

DETERMINERS = words(
    """the a an this that these those it its them they he she him her i we you me us my your our his
    their there here some both one anything everything something nothing what which who"""
)

PARTICULAR = phrases(
    r"""(?:this|these|those)(?! (?:repo|repository|project|codebase|monorepo|team|package|app)),
    that(?= one|$| file| function| test| line| part| thing), lines? \d+, above, below, now,
    (?:on|for|in|with|about|at|from|to|like|do|doing) that, there(?! is| are),
    you (?:just )?(?:added|wrote|made|changed|did), (?:when|once) (?:you are )?(?:done|finished),
    the (?:first|second|third|other|last|previous|left|right|top|bottom|same) (?!arg|param)\w+,
    \#\d+"""
)
"""Points at something in the conversation, so the sentence means nothing outside it."""

PROJECT = any_of(
    """(?:this|our|the|my) (?:whole |entire )?(?:repo|repository|project|code ?base|monorepo|team),
    this (?:company|org|shop|house|app|service|workspace|package)"""
)

_EVERY = "(?:all|every|any|each)(?: of)?(?: my| our| the)?(?: other| future)?"
ALL_PROJECTS = phrases(
    f"""(?:in|for|across|on|to|with) {_EVERY} (?:projects?|repos?|repositor(?:y|ies)|codebases?),
    across (?:my |our )?(?:projects|repos|repositories), global (?:rule|preference),
    (?:no matter|regardless of|whatever|whichever)(?: the| which| what)? (?:project|repo),
    not (?:just|only) (?:in |for )?this (?:project|repo), (?:remember|applies)(?: this)? globally"""
)

CONVENTIONS = any_of(
    """commit (?:messages|subjects|titles), conventional commits, pr (?:titles|descriptions),
    (?:branch|file|variable|function|test|table|column|class) names, filenames, indent(?:ation|s)?,
    line (?:length|width|limit|endings), semicolons, tabs, (?:single|double) quotes,
    trailing commas, (?:snake|camel|kebab|pascal)[ _-]?case, emojis?, em[ -]?dash(?:es)?,
    docstrings, type hints, (?:default|named) exports,
    (?:relative|absolute|wildcard|star|inline) imports, inline styles, magic numbers, barrel files,
    force[ -]push(?:es|ing)?, merge commits, (?:british|american) \\w+, global (?:state|variables),
    raw sql, (?:class|functional) components, abbreviations"""
)
"""Matters of house style, which nobody settles for one occasion."""

OUTCOMES = phrases(
    """errors?, luck, idea, clue, problems?, worries, need, thanks?, way, changes?, difference,
    output, results?, response, issues?, warnings?, failures?, rush, hurry, dice, good, longer,
    matter, one, such, sign, effect, data, logs?, questions?, crash(?:es)?, time, space,
    match(?:es)?, bugs?, not, wait, i, it, that, the, this, you, go, pressure, joy, conflicts,
    ideas, items, rows"""
)
"""What follows "no" in a report or a courtesy, as in "no errors in the logs"."""

CRAFT = words(
    """abstraction adr alias annotation answer api argument assertion asset benchmark branch build
    call cast change changelog class code column command comment commit component config
    configuration constant controller credential css database date db dep dependency deploy diff
    directory doc docstring documentation endpoint enum env error exception explanation export
    feature file fix fixture flag folder function handler header helper hook id identifier import
    interface key lib library line lockfile log logging logic loop method migration mock model
    module money name package parameter password patch path pr prop query readme refactor release
    reply request resource response route schema script secret selector service snapshot spec sql
    state string struct style summary table test timestamp todo token type url util utility var
    variable version warning"""
)
"""Things that a team has habits about, in the singular."""

PRODUCT = phrases(
    """pages?, buttons?, modal, dialog, screen, sidebar, navbar, menu, dropdown, picker, tooltip,
    form, dashboard, banner, spinner, cart, checkout, chart, popup, toast, click(?:s|ed|ing)?,
    (?:the|a) user, users (?:should|must|can|need), customers?, players?, visitors?, footer"""
)
"""Parts of what is being built. What these should do is a task, not a way of working."""

EVERYWHERE = phrases(
    rf"""(?:in|for|on|across) {PROJECT}, throughout, everywhere, anywhere, around here, exclusively,
    (?:for|in|on) (?:all|every|any)(?! of| the| three| four| \d), for (?:everything|anything),
    by default, (?:where|when|wherever|whenever|if) possible, at all (?:times|costs), always$,
    ever$"""
)

STANDING = phrases(
    r"""without (?:\w+ing|permission|approval|my|a|an|explicit|tests), any ?more, again$,
    unless (?:i|asked|told|explicitly|you|necessary|needed|it is|there is), directly, by hand,
    manually, on (?:your own|my behalf), yourself, automatically, every time, for me,
    (?:to|on|into|against|in) (?:main|master|prod|production)"""
)
"""Makes a prohibition last, as in "don't push without asking"."""

LASTING = phrases(
    r"""from (?:now|here|this point|today) on(?:wards?| out)?, from (?:now|this point forward),
    (?:going|moving) forwards?, in (?:the )?future(?! \w+s\b), for (?:the )?future(?: reference)?,
    henceforth, (?:for )?next time(?! i | it | this | that ), as a (?:general )?rule,
    in (?:all )?future sessions, in every session, at all times, under any circumstances?,
    (?<=[^\w\s] )(?:always|ever)(?=\W*$)"""
)
"""Says outright that something is to last."""

_RULE_WORD = any_of("rules?, conventions?, policy, preferences?, standards?, remember(?: this)?")
RULE_LABEL = re.compile(
    rf"(?:\w+ ){{0,4}}?{_RULE_WORD}(?: here| of thumb| (?:for|in|of) {PROJECT})?"
    r"(?: ?[:,]| -|(?P<spelled_out> is (?:to|that|always|never|one|no))\b|$)"
)
"""Announces a rule, as in "house rule:" or "our convention is to"."""


class _Rivals(NamedTuple):
    """Things that exclude each other, and the words that only name their common purpose."""

    names: str
    purpose: str


RIVALS = {
    "node packages": _Rivals(
        "npm pnpm yarn bun", "js package manager management install deps dependencies"
    ),
    "python packages": _Rivals(
        "pip uv poetry pipenv pdm conda",
        "python package manager management install deps dependencies",
    ),
    "indentation": _Rivals("tabs spaces", "indent indentation"),
    "quotes": _Rivals("single double", "quotes strings"),
    "node tests": _Rivals("jest vitest mocha", "tests runner"),
    "python tests": _Rivals("pytest unittest", "python tests runner"),
    "browser tests": _Rivals("playwright cypress selenium", "e2e browser tests"),
    "python format": _Rivals("black yapf autopep8", "python format formatter code"),
    "validation": _Rivals("zod yup joi valibot", "validation schemas"),
    "dates": _Rivals("moment dayjs date-fns luxon", "dates"),
    "node http": _Rivals("axios ky superagent", "http client calls"),
    "python http": _Rivals("httpx aiohttp", "http client calls"),
    "node orm": _Rivals("prisma drizzle typeorm sequelize", "orm database db"),
    "data frames": _Rivals("pandas polars", "dataframes"),
    "java build": _Rivals("maven gradle", "build"),
    "containers": _Rivals("docker podman", "containers"),
    "bundler": _Rivals("webpack vite parcel", "bundler bundle build"),
    "database": _Rivals("postgres mysql sqlite mongodb", "database db"),
    "styling": _Rivals("tailwind bootstrap styled-components", "css styles"),
    "web language": _Rivals("typescript javascript", "code"),
    "naming": _Rivals("snake_case camelcase pascalcase kebab-case", "names"),
    "spelling": _Rivals("british american", "english spelling"),
    "exports": _Rivals("named default", "exports"),
    "imports": _Rivals("absolute relative", "imports"),
    "text search": _Rivals("rg grep", "search"),
    "line endings": _Rivals("lf crlf", "line endings"),
    "language": _Rivals("english spanish french german portuguese chinese", "reply respond answer"),
}

RIVAL_NAMES = frozenset(name for rivals in RIVALS.values() for name in rivals.names.split())
