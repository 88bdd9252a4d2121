"""Exact, cited context from the sessions that coding agents record.

    import agent_session_context as asc

    session = asc.current()
    for prompt in asc.prompts(session):
        print(prompt.source_refs[0], prompt.text)

The names in `__all__` are public, and the rest is internal. Each loads on first use, because a
hook that runs before every tool call cannot afford to import them all.
"""

import sys
from types import ModuleType

from agent_session_context.version import VERSION

TYPE_CHECKING = False  # importing `typing` would cost the hook a tenth of its time
if TYPE_CHECKING:
    from agent_session_context.activity.collector import Collector, locations
    from agent_session_context.activity.survey import read_activity
    from agent_session_context.api import current, loop, prompts, resolve, show, summarize
    from agent_session_context.archive.expiry import expiring_sessions
    from agent_session_context.archive.inventory import list_archive, remove_from_archive
    from agent_session_context.archive.restore import restore_session
    from agent_session_context.archive.run import archive_sessions
    from agent_session_context.archive.values import (
        ArchiveListing,
        ArchiveReport,
        CannotRestore,
        Expiring,
        Removed,
        Restored,
    )
    from agent_session_context.brief.making import handoff
    from agent_session_context.brief.values import Brief
    from agent_session_context.brief.views import render_brief
    from agent_session_context.conversation.reading import inspect
    from agent_session_context.conversation.values import Conversation
    from agent_session_context.data.errors import DataBusy, DataDamaged, DataTooNew, DataUnwritable
    from agent_session_context.export.document import export_session
    from agent_session_context.export.tables.folder import export_tables
    from agent_session_context.export.values import SessionExport, TablesExport
    from agent_session_context.listing import ListedSession, Listing, list_sessions
    from agent_session_context.memory.health.checking import memory_health
    from agent_session_context.memory.health.values import Health
    from agent_session_context.memory.injection.making import inject
    from agent_session_context.memory.injection.values import Injection
    from agent_session_context.memory.injection.views import render_injection
    from agent_session_context.memory.obsidian.vault import VaultExport, export_obsidian
    from agent_session_context.memory.store import Memory, open_memory
    from agent_session_context.memory.timeline.reading import timeline
    from agent_session_context.memory.timeline.values import Timeline
    from agent_session_context.memory.values import (
        Explanation,
        Fact,
        FactHit,
        FactNotFound,
        Forgotten,
        InvalidFact,
        LearnReport,
        Verdict,
    )
    from agent_session_context.model.activity import (
        Activity,
        ActivityCall,
        Collected,
        SessionActivity,
    )
    from agent_session_context.model.errors import (
        AgentContextError,
        AmbiguousSession,
        ConfigurationError,
        CurrentSessionUnavailable,
        InvalidSummary,
        ReferenceNotFound,
        SessionNotFound,
        SummarizerFailed,
        SummarizerUnavailable,
        UnreadableStore,
        UnsupportedAgent,
    )
    from agent_session_context.model.events import Usage
    from agent_session_context.model.loop import Ending, Loop, PartSize, RoundTrip, ToolCall
    from agent_session_context.model.plan import SessionPlan
    from agent_session_context.model.references import SourceRef
    from agent_session_context.model.session import Failure, Session
    from agent_session_context.model.snapshot import (
        InjectedContext,
        Item,
        Prompt,
        Prompts,
        Snapshot,
    )
    from agent_session_context.render import FORMATS
    from agent_session_context.search.api import build_index, search_sessions
    from agent_session_context.search.values import (
        IndexReport,
        InvalidQuery,
        ModelUnavailable,
        SearchHit,
        SearchResults,
    )
    from agent_session_context.serialization import to_json

__all__ = [
    "FORMATS",
    "VERSION",
    "Activity",
    "ActivityCall",
    "AgentContextError",
    "AmbiguousSession",
    "ArchiveListing",
    "ArchiveReport",
    "Brief",
    "CannotRestore",
    "Collected",
    "Collector",
    "ConfigurationError",
    "Conversation",
    "CurrentSessionUnavailable",
    "DataBusy",
    "DataDamaged",
    "DataTooNew",
    "DataUnwritable",
    "Ending",
    "Expiring",
    "Explanation",
    "Fact",
    "FactHit",
    "FactNotFound",
    "Failure",
    "Forgotten",
    "Health",
    "IndexReport",
    "InjectedContext",
    "Injection",
    "InvalidFact",
    "InvalidQuery",
    "InvalidSummary",
    "Item",
    "LearnReport",
    "ListedSession",
    "Listing",
    "Loop",
    "Memory",
    "ModelUnavailable",
    "PartSize",
    "Prompt",
    "Prompts",
    "ReferenceNotFound",
    "Removed",
    "Restored",
    "RoundTrip",
    "SearchHit",
    "SearchResults",
    "Session",
    "SessionActivity",
    "SessionExport",
    "SessionNotFound",
    "SessionPlan",
    "Snapshot",
    "SourceRef",
    "SummarizerFailed",
    "SummarizerUnavailable",
    "TablesExport",
    "Timeline",
    "ToolCall",
    "UnreadableStore",
    "UnsupportedAgent",
    "Usage",
    "VaultExport",
    "Verdict",
    "archive_sessions",
    "build_index",
    "current",
    "expiring_sessions",
    "export_obsidian",
    "export_session",
    "export_tables",
    "handoff",
    "inject",
    "inspect",
    "list_archive",
    "list_sessions",
    "locations",
    "loop",
    "memory_health",
    "open_memory",
    "prompts",
    "read_activity",
    "remove_from_archive",
    "render_brief",
    "render_injection",
    "resolve",
    "restore_session",
    "search_sessions",
    "show",
    "summarize",
    "timeline",
    "to_json",
]

# Where the public names are defined. They are tried in order, so the light ones come first.
_MODULES = (
    "render",
    "model.errors",
    "data.errors",
    "model.session",
    "model.snapshot",
    "model.loop",
    "model.plan",
    "model.activity",
    "api",
    "listing",
    "activity.survey",
    "activity.collector",
    "conversation.reading",
    "brief.making",
    "serialization",
    "export.document",
    "export.tables.folder",
    "archive.values",
    "archive.run",
    "archive.inventory",
    "archive.expiry",
    "archive.restore",
    "search.api",
    "memory.injection.making",
    "memory.injection.views",
    "memory.timeline.reading",
    "memory.health.checking",
    "memory.obsidian.vault",
    "memory.values",
    "memory.store",
)


class _Package(ModuleType):
    """Loads public names on first use."""

    def __getattr__(self, name: str) -> object:
        if name in __all__:
            from importlib import import_module

            for module in _MODULES:
                value = getattr(import_module(f"{__name__}.{module}"), name, None)
                if value is not None and not isinstance(value, ModuleType):
                    setattr(self, name, value)
                    return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the module `resolve` must not replace the function of the same name.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *__all__})


sys.modules[__name__].__class__ = _Package
