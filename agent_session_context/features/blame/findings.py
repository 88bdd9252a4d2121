"""Gathers each session's matches into its evidence, and ranks the sessions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from agent_session_context.features.blame.lines import line_hash
from agent_session_context.features.blame.matching import Line, Match, Matcher, listed_subjects
from agent_session_context.features.blame.targets import Target
from agent_session_context.features.blame.traces import Place, PullTrace, Traces
from agent_session_context.features.blame.values import BlameEvidence, EvidenceKind
from agent_session_context.system.git import normalised_remote, remote_of, repository_of
from agent_session_context.text.wording import counted

_MOST_REFERENCES = 5
_MOST_COMMITS_NAMED = 5
_LINE_SCORE = 10.0  # whoever wrote the line comes before whoever committed it
_PULL_SCORE = 0.5


@dataclass(slots=True)
class Finding:
    """All the evidence for one session."""

    score: float = 0.0
    evidence: list[BlameEvidence] = field(default_factory=list)
    calls: set[int] = field(default_factory=set)
    """The identities of the calls that are cited."""
    work: Place | None = None
    """The edit that did most."""
    ending: Place | None = None
    """The call that made the commit, else the pull request."""
    wrote_line: bool = False

    def add(self, kind: EvidenceKind, text: str, places: Sequence[Place]) -> None:
        """Add a piece of evidence, citing the first few of its calls."""
        self.calls.update(place.identity for place in places)
        if any(by_subagent := [place.by_subagent for place in places]):
            text += " (by a subagent)" if all(by_subagent) else " (partly by a subagent)"
        refs = tuple(dict.fromkeys(place.ref for place in places))[:_MOST_REFERENCES]
        self.evidence.append(BlameEvidence(kind, text, refs))


def findings(target: Target, traces: Mapping[str, Traces]) -> dict[str, Finding]:
    """By uid, the sessions for which there is evidence."""
    found: defaultdict[str, Finding] = defaultdict(Finding)
    earlier = target.repository.changes_before if target.repository else lambda *_: []
    matcher = Matcher(traces, [*target.commits, *filter(None, [target.passage])], earlier)
    matches: defaultdict[str, list[Match]] = defaultdict(list)
    for commit in target.commits:
        for uid, match in matcher.matches(commit).items():
            matches[uid].append(match)
    if target.line and target.passage:
        line = Line(target.line.path, line_hash(target.line.text), is_added=True)
        nearby = matcher.matches(target.passage)
        if not any(line in match.lines for match in nearby.values()):
            alone = target.passage.files[0]._replace(added=[target.line.text])
            by_itself = matcher.matches(replace(target.passage, files=(alone,)))
            nearby |= {uid: match for uid, match in by_itself.items() if match.lines}
        is_telling = any(map(str.isalnum, target.line.text))  # any edit has a blank line or a brace
        matches = _add_writers(line, nearby, matches, found, is_telling=is_telling)
    for uid, own in matches.items():
        found[uid].score += sum(match.score for match in own)
        _add_commands(found[uid], own)
        _add_edits(found[uid], own)
    for uid, traced in traces.items():
        for pull in traced.pulls if target.kind != "line" or uid in found else ():
            if _is_the_pull(pull, target, has_evidence=uid in found):
                found[uid].score += _PULL_SCORE
                found[uid].add("pull_request", f"opened {pull.address}", [pull.place])
                found[uid].ending = found[uid].ending or pull.place
        for command in traced.commits:
            if target.lost_hash and command.kind != "report" and command.names(target.lost_hash):
                found[uid].add("hash", f"made commit {command.hash}", [command.place])
                found[uid].ending = command.place
    return dict(found)


def _add_writers(
    line: Line,
    nearby: Mapping[str, Match],
    matches: Mapping[str, list[Match]],
    found: dict[str, Finding],
    *,
    is_telling: bool,
) -> defaultdict[str, list[Match]]:
    """Note who wrote the line. Returns the matches with its commit that bear on it."""
    whole = {uid: own[0] for uid, own in matches.items()}
    for uid, match in (whole | dict(nearby)).items():
        if is_telling and line in match.lines:
            near = nearby.get(uid)
            found[uid].score = _LINE_SCORE * (1 + (near.edited if near else 0))
            found[uid].work = place = match.lines[line]
            found[uid].wrote_line = True
            found[uid].add("lines", "wrote this line", [place])
    has_writer = bool(found)
    kept: defaultdict[str, list[Match]] = defaultdict(list)
    for uid, match in whole.items():
        if uid in found or match.command or (line.path in match.files and not has_writer):
            kept[uid].append(match)
    for uid, match in nearby.items() if not has_writer else ():
        if places := _heaviest_first([match]):  # a formatter or a person has changed it since
            found[uid].score, found[uid].work = _LINE_SCORE * match.edited, places[0]
            but = ", but not this one as it stands" * is_telling
            found[uid].add("lines", f"wrote lines around it{but}", places)
    return kept


def _add_commands(finding: Finding, matches: list[Match]) -> None:
    made = [(match, match.command) for match in matches if match.command]
    for match, command in made[:_MOST_COMMITS_NAMED]:
        commit, finding.ending = match.commit, finding.ending or command.place
        if command.kind == "report":
            text = f"a subagent was at work when {commit.short} was made, and reported its hash"
        elif command.names(commit.hash):
            verb = "applied" if command.kind == "replay" else "made"
            text = f"{verb} commit {commit.short}: its hash is in the command's output"
        elif command.subject in listed_subjects(commit):
            made_then = f"made commit {command.hash}" if command.hash else "ran `git commit`"
            text = f"{made_then}, whose subject is in the message of {commit.short}"
        else:
            text = f"ran `git commit` at the moment when {commit.short} was made"
        finding.add("hash" if command.names(commit.hash) else "command", text, [command.place])
    if rest := [command.place for _, command in made[_MOST_COMMITS_NAMED:]]:
        finding.add("command", f"made {counted(len(rest), 'more commit')}", rest)


def _add_edits(finding: Finding, matches: list[Match]) -> None:
    if places := _heaviest_first(matches):
        finding.add("lines", f"edits match {' and '.join(_line_counts(matches))} lines", places)
    elif places := [edit.place for match in matches for edit in match.files.values()]:
        files = {path for match in matches for path in match.files}
        finding.add("files", f"changed {len(files):,} of the files beforehand", places)
    finding.work = finding.work or next(iter(places), None)


def _heaviest_first(matches: list[Match]) -> list[Place]:
    weights: defaultdict[Place, float] = defaultdict(float)
    for match in matches:
        for line, place in match.lines.items():
            weights[place] += match.weights[line]
    return sorted(filter(weights.get, weights), key=lambda place: -weights[place])


def _line_counts(matches: list[Match]) -> Iterator[str]:
    """Such as `3 of 4 added`. Lines such as `}` are left out, and those that repeat count once."""
    every = Counter(line.is_added for m in matches for line in m.weights if m.weights[line])
    own = Counter(line.is_added for m in matches for line in m.lines if m.weights[line])
    for is_added, word in ((True, "added"), (False, "removed")):
        if own[is_added]:
            yield f"{own[is_added]:,} of {every[is_added]:,} {word}"


def _is_the_pull(pull: PullTrace, target: Target, *, has_evidence: bool) -> bool:
    """Every repository has a #12, so something else must show that it is this one's."""
    if target.address:
        return pull.address.lower() == target.address.lower()
    if not pull.address.endswith(f"/{target.pull}"):
        return False
    if has_evidence or (target.commit and pull.title in listed_subjects(target.commit)):
        return True
    remote = target.repository and remote_of(repository_of(target.repository.top))
    project = normalised_remote(pull.address.rsplit("/", 2)[0].removesuffix("/-"))
    return bool(remote) and remote == project
