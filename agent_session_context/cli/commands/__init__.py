"""The commands, in the groups in which `help` shows them.

Each module holds `command`: a function, or a `typer.Typer` if it has subcommands. A function's
module may name a class from `cli.parsing` as its `PARSER`.
"""

GROUPS = {
    "Start here": {
        "list": "The newest sessions, with their titles and projects",
        "handoff": "A brief from which another agent can carry on",
        "search": "Find words in dialogue, tool arguments and tool output",
        "blame": "The sessions behind a line, a commit or a pull request",
        "digest": "What was asked, committed and left open: a stand-up note",
        "install": "Give an agent our hooks, MCP server and skill",
    },
    "One session": {
        "show": "What was asked, injected, touched and run",
        "prompts": "Exactly what the person typed",
        "inspect": "The conversation itself, or the place that a reference cites",
        "resume": "The command that reopens it in its own agent",
        "summarize": "A model's summary, checked against the record",
        "loop": "Who spoke, what was called, how it ended; no text",
        "export": "A masked page, Markdown or ATIF; with --all, tables",
    },
    "Many sessions": {
        "activity": "What agents did and what it would cost, with no text",
        "timeline": "What happened to a file, command, package or error",
        "archive": "Keep sessions, and carry them between machines",
    },
    "Memory": {
        "memory": "Learn and review cited facts; suggest lines for AGENTS.md",
        "inject": "What an agent should know for a task, within a budget",
    },
    "Safety, teams": {
        "gate": "Rules that stop an agent's dangerous tool calls",
        "coord": "Who else is working here; claims, findings and tasks",
    },
    "Set-up": {
        "doctor": "Check the stores and the set-up, for a bug report",
        "index": "Build the search index ahead of time",
        "uninstall": "Take out what `install` put in",
        "mcp": "Serve the sessions over MCP; agents run this",
        "hook": "Handle one hook event; agents run this",
        "help": "Show this, or a command's help",
        "version": "Print the version",
    },
}

GUESSES = {
    "activity": ("stats", "usage", "tokens", "report"),
    "activity --cost": ("cost", "costs", "price", "spend"),
    "activity --follow": ("watch", "tail", "follow"),
    "archive": ("backup",),
    "archive pull": ("pull",),
    "archive push": ("push", "sync"),
    "archive restore": ("restore",),
    "blame": ("why", "who"),
    "coord claim": ("claim",),
    "coord status": ("status",),
    "digest": ("standup", "today", "yesterday", "recap"),
    "export": ("share",),
    "handoff": ("brief", "context", "continue"),
    "inspect": ("cat", "open", "read", "view", "transcript"),
    "install": ("init", "setup"),
    "list": ("ls", "log", "history", "sessions"),
    "memory add": ("remember",),
    "memory forget": ("forget",),
    "memory health": ("health",),
    "memory learn": ("learn",),
    "memory list": ("facts", "rules"),
    "search": ("find", "grep"),
}
"""For a command line, the words that people type in its place."""
