"""The prompt loop of `memory review` at a terminal."""

from collections.abc import Callable

from agent_session_context.cli import output
from agent_session_context.features.memory import view
from agent_session_context.features.memory.api import Memory
from agent_session_context.features.memory.values import Fact, FactNotFound, InvalidFact
from agent_session_context.text.wording import counted

_CHOICES = "[c]onfirm [r]eject [e]dit [d]efer [w]hy [s]kip [u]ndo [q]uit"
_KEEP = "[k]eep this over the other"


class InteractiveReview:
    """Asks about one fact at a time. The queue is read afresh: a verdict may settle others."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._page = output.page()
        self._passed: set[str] = set()
        self._undoable: list[list[str]] = []
        self._actions: dict[str, Callable[[Fact], object]] = {
            "c": lambda fact: self._settled(memory.confirm(fact.id)),
            "r": lambda fact: self._settled(memory.reject(fact.id)),
            "d": lambda fact: self._settled(memory.defer(fact.id, *fact.conflicts)),
            "e": self._edit,
            "k": lambda fact: self._settled([memory.supersede(o, fact.id) for o in fact.conflicts]),
            "w": lambda fact: output.write(view.explanation(memory.why(fact.id), self._page)),
            "s": lambda fact: self._passed.add(fact.id),
            "u": self._undo,
        }

    def run(self) -> None:
        while waiting := [fact for fact in self._memory.review() if fact.id not in self._passed]:
            fact = waiting[0]
            self._present(fact, len(waiting))
            try:
                key = input(f"{_CHOICES} > ").strip().lower()[:1] or "s"
                if key == "q":
                    break
                if action := self._actions.get(key):
                    action(fact)
                else:
                    output.warn([f'"{key}" is no choice here; type one of the letters in brackets'])
            except EOFError:
                break
            except (InvalidFact, FactNotFound) as error:
                output.warn([str(error)])
        left = len(self._memory.review())
        output.write(["", f"{counted(left, 'fact')} left to review." if left else "All reviewed."])

    def _present(self, fact: Fact, left: int) -> None:
        page = self._page
        lines = [*page.heading("Review", f"{left:,} to go"), *view.entry(fact, page)]
        if fact.conflicts:
            lines += page.heading("It conflicts with")
            lines += view.entries(list(map(self._memory.get, fact.conflicts)), page)
        output.write([*lines, "", *([_KEEP] if fact.conflicts else [])])

    def _settled(self, facts: list[Fact]) -> None:
        if facts:
            self._undoable.append([fact.id for fact in facts])
            self._passed.update(self._undoable[-1])

    def _edit(self, fact: Fact) -> None:
        if text := input("New text (empty to keep it) > ").strip():
            self._undoable.append([self._memory.edit(fact.id, text).id])

    def _undo(self, _: Fact) -> None:
        if not self._undoable:
            raise InvalidFact("there is nothing to undo in this review")
        for fact_id in self._undoable.pop():
            self._memory.undo(fact_id)
            self._passed.discard(fact_id)
