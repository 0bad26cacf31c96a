"""Names what is wrong with the journal files, and tells tampering from git's ordinary work."""

from collections.abc import Iterator

from msgspec import structs

from passdown.store.journal import files
from passdown.store.journal.in_git import Change
from passdown.store.model.event import Event
from passdown.store.recovery import lines
from passdown.store.recovery.problem import Kind, Problem
from passdown.store.recovery.survey import Survey


def problems(survey: Survey) -> list[Problem]:
    found = [problem for name in survey.damaged for problem in _damaged(survey, name)]
    for name in survey.deleted:
        found += _absent(survey, name, "deleted", "is gone: the file was deleted", None)
    forged = forgeries(survey)
    for name, (_, original) in forged.items():
        differences = lines.compare(
            files.path_of(name), files.content_of(survey.sound[name]), original
        )
        found += _blamed(survey, name, differences)
    replaced = {name for name, _ in forged.values()}
    for name, change in survey.removals.items():
        if name not in replaced:
            found += _removed(survey, name, change)
    explained = {event.id for events in survey.originals.values() for event in events}
    return found + list(_broken_links(survey, explained | {p.event or "" for p in found}))


def forgeries(survey: Survey) -> dict[str, tuple[str, list[Event]]]:
    """Files that were edited and then renamed to fit, each with the name and events it had."""
    stamps = {_stamp(event): name for name, events in survey.sound.items() for event in events}
    found = {}
    for name, original in (survey.database.files | survey.originals).items():
        if name in survey.sound:
            continue
        removal = survey.removals.get(name)
        for event in original:
            twin = stamps.get(_stamp(event))
            took_its_place = removal and not removal.is_revert and twin in removal.added
            if twin and (took_its_place or event.id not in survey.published):
                found[twin] = name, original
    return found


def _stamp(event: Event) -> tuple[object, ...]:
    """No two honest events have all of this in common."""
    return event.clock, event.at, event.session, event.branch


def _damaged(survey: Survey, name: str) -> list[Problem]:
    return _blamed(survey, name, survey.judge(name)[1])


def _blamed(survey: Survey, name: str, found: list[Problem]) -> list[Problem]:
    """Adds the commit that last wrote the file, unless the damage is not committed."""
    commit = next((c.commit for c in reversed(survey.history) if name in c.added), None)
    if commit and survey.git.ask("diff", "--name-only", "HEAD", "--", files.path_of(name)):
        return found
    return [structs.replace(problem, commit=commit) for problem in found]


def _removed(survey: Survey, name: str, change: Change) -> list[Problem]:
    by = f"commit {change.commit[:7]}" if change.commit else "a staged change"
    if name not in survey.originals:
        what = f"was removed by {by}, and no sound copy of it exists"
        return [Problem("set-aside", files.path_of(name), what, commit=change.commit)]
    if change.is_revert:
        return _absent(survey, name, "reverted", f"was reverted by {by}", change.commit)
    kind: Kind = "removed" if change.commit else "deleted"
    return _absent(survey, name, kind, f"was removed by {by}", change.commit)


def _absent(survey: Survey, name: str, kind: Kind, what: str, commit: str | None) -> list[Problem]:
    path = files.path_of(name)
    if name not in survey.originals:
        return [Problem(kind, path, "was deleted, and no sound copy of it exists")]
    return [
        Problem.about(event, kind, path, number, what, commit)
        for number, event in enumerate(survey.originals[name], 1)
        if kind == "deleted" or event.id not in survey.published
        if commit is None or event.id not in survey.database.pending
    ]


def _broken_links(survey: Survey, explained: set[str]) -> Iterator[Problem]:
    kept = {event.id for name in survey.damaged for event in survey.judge(name)[0]}
    present = explained | kept | survey.published.keys() | survey.database.pending.keys()
    by_clock = {(e.clock, e.session, e.branch): e for e in survey.published.values()}
    for name, events in survey.sound.items():
        for number, event in enumerate(events, 1):
            for parent in event.parents:
                if parent in present:
                    continue
                present.add(parent)
                before = by_clock.get((event.clock - 1, event.session, event.branch))
                if before and _stands_in_for(survey, before, parent):
                    yield _altered(survey, before, parent)
                else:
                    what = f"follows {parent[:12]}, which is not on this branch"
                    what += " (a gap, as a cherry-pick or a switch leaves)"
                    yield Problem.about(event, "gap", files.path_of(name), number, what)


def _stands_in_for(survey: Survey, event: Event, absent: str) -> bool:
    """Whether an event that nothing follows sits just where the absent one must have been."""
    return bool(event.session) and not (
        event.id in survey.named or absent in event.parents or absent in survey.known
    )


def _altered(survey: Survey, event: Event, was: str) -> Problem:
    name = next(name for name, events in survey.sound.items() if event in events)
    what = f"event {was[:12]} ({event.type}) was altered, and the file renamed to fit"
    number = survey.sound[name].index(event) + 1
    return Problem("altered", files.path_of(name), what, number, was, event.session)
