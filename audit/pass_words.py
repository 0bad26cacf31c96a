"""The words that go with each pass, and what they admit."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from passdown.audit.admissions.reader import find_admissions
from passdown.audit.admissions.statements import FeatureSubject
from passdown.audit.git.steps import PlanChange, label
from passdown.audit.journal.replay import JournalReading, RecordedPass
from passdown.model.event import Event
from passdown.model.marks import FeaturePassed
from passdown.model.notes import NoteAdded
from passdown.model.sessions import CommitRecorded, SessionEnded
from passdown.system.git.history import Commit

_MOST_OTHER_FEATURES = 40


class Admitted(NamedTuple):
    kind: str
    features: list[str]
    quote: str
    source: str  # Where it was said.
    place: PlanChange | Event


def texts_of(step: PlanChange, logged: Mapping[str, str]) -> dict[str, str]:
    """By source, oldest first. The code may come one commit earlier, and the entry one later."""
    commits = [step.commit]
    if step.work and step.work[-1].id in step.commit.parents:
        commits.insert(0, step.work[-1])
    if step.commit.id not in logged:
        commits += [c for c in step.nearby if step.commit.id in c.parents and _only_reports(c)]
    texts = {}
    for commit in commits:
        if commit is step.commit or commit.id not in logged or commit is commits[-1]:
            texts[f"The log, in {commit.id[:7]}"] = logged.get(commit.id, "")
            texts[f"The message of {commit.id[:7]}"] = f"{commit.subject}\n\n{commit.body}"
    return texts


def subjects_of(step: PlanChange, text: str) -> dict[FeatureSubject, str]:
    """What passed, and the other features whose ids the text holds, each with its label."""
    passed = {edit.new for edit in step.passes if edit.new not in step.recorded}
    # Agents call an entry that has no id by its place.
    named = [
        (entry, entry.id or str(place))
        for place, entry in enumerate(step.entries, 1)
        if entry in passed or (entry.id or f"#{place}") in text
    ]
    others = [pair for pair in named if pair[0] not in passed][-_MOST_OTHER_FEATURES:]
    return {
        FeatureSubject(name, entry.description, entry.wording[1:], entry in passed): label(entry)
        for entry, name in (*(pair for pair in named if pair[0] in passed), *others)
    }


def admitted_in_git(steps: list[PlanChange], logged: Mapping[str, str]) -> Iterator[Admitted]:
    for step in steps:
        texts = texts_of(step, logged)
        subjects = subjects_of(step, "\n".join(texts.values()))
        labels = {subject.id: name for subject, name in subjects.items() if subject.passed}
        if labels:
            for kind, ids, quote, source in find_admissions(
                [*texts.values()], [*subjects], len(step.entries)
            ):
                yield Admitted(kind, [labels[id] for id in ids], quote, [*texts][source], step)


def admitted_in_the_journal(reading: JournalReading) -> Iterator[Admitted]:
    sessions: dict[str, list[Event]] = {}
    for event in reading.events:
        sessions.setdefault(event.session or event.id, []).append(event)
    passes = {made.event.id: made for made in reading.passes if made.is_open}
    plan = reading.state.plan
    for events in sessions.values():
        made = {passes[e.id].claim.feature: passes[e.id] for e in events if e.id in passes}
        if not made:
            continue
        said = [pair for event in events for pair in _said(event, passes, len(made) > 1)]
        whole = "\n".join(text for _, text in said)
        subjects = [
            FeatureSubject(f.id, f.description, f.steps, f.id in made)
            for f in plan
            if f.id in made or f.id in whole
        ]
        for kind, ids, quote, source in find_admissions(
            [text for _, text in said], subjects, len(plan)
        ):
            yield Admitted(kind, list(ids), quote, said[source][0], made[ids[0]].event)


def _said(
    event: Event, passes: Mapping[str, RecordedPass], is_ambiguous: bool
) -> Iterator[tuple[str, str]]:
    match event.data:
        case NoteAdded(text=text):
            yield "A note", text
        case CommitRecorded(subject=subject):
            yield "A commit message", subject
        case SessionEnded(state=state, cut=None):
            yield "The session's end", "\n".join(state)
        case FeaturePassed(observed=observed) if made := passes.get(event.id):
            yield (
                "What was observed",
                f"{made.claim.feature}: {observed}" if is_ambiguous else observed,
            )


def _only_reports(commit: Commit) -> bool:
    return all(path.endswith((".md", ".txt", ".log")) for path in commit.changes)
