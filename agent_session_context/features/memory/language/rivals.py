"""Tools and styles of which a project picks one."""

from typing import NamedTuple


class Rivals(NamedTuple):
    """Things that exclude each other, and the words that only name their common purpose."""

    names: str
    purpose: str


RIVALS = {
    "node packages": Rivals(
        "npm pnpm yarn bun", "js package manager management install deps dependencies"
    ),
    "python packages": Rivals(
        "pip uv poetry pipenv pdm conda",
        "python package manager management install deps dependencies",
    ),
    "indentation": Rivals("tabs spaces", "indent indentation"),
    "quotes": Rivals("single double", "quotes strings"),
    "node tests": Rivals("jest vitest mocha", "tests runner"),
    "python tests": Rivals("pytest unittest", "python tests runner"),
    "browser tests": Rivals("playwright cypress selenium", "e2e browser tests"),
    "python format": Rivals("black yapf autopep8", "python format formatter code"),
    "validation": Rivals("zod yup joi valibot", "validation schemas"),
    "dates": Rivals("moment dayjs date-fns luxon", "dates"),
    "node http": Rivals("axios ky superagent", "http client calls"),
    "python http": Rivals("httpx aiohttp", "http client calls"),
    "node orm": Rivals("prisma drizzle typeorm sequelize", "orm database db"),
    "data frames": Rivals("pandas polars", "dataframes"),
    "java build": Rivals("maven gradle", "build"),
    "containers": Rivals("docker podman", "containers"),
    "bundler": Rivals("webpack vite parcel", "bundler bundle build"),
    "database": Rivals("postgres mysql sqlite mongodb", "database db"),
    "styling": Rivals("tailwind bootstrap styled-components", "css styles"),
    "web language": Rivals("typescript javascript", "code"),
    "naming": Rivals("snake_case camelcase pascalcase kebab-case", "names"),
    "spelling": Rivals("british american", "english spelling"),
    "exports": Rivals("named default", "exports"),
    "imports": Rivals("absolute relative", "imports"),
    "text search": Rivals("rg grep", "search"),
    "line endings": Rivals("lf crlf", "line endings"),
    "language": Rivals("english spanish french german portuguese chinese", "reply respond answer"),
}

RIVAL_NAMES = frozenset(name for rivals in RIVALS.values() for name in rivals.names.split())
