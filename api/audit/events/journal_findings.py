"""The findings that the events alone give."""

from collections.abc import Iterator

from passdown.api.audit.commits.list_history import told
from passdown.api.audit.events.ledger import Ledger
from passdown.exports.audit.report import Exhibit, Finding, finding
from passdown.store.model import facts
from passdown.store.model.custody import HANDED_OVER
from passdown.store.model.event import Event
from passdown.store.model.text import one_line


def journal_findings(ledger: Ledger) -> Iterator[Finding]:
    yield from _unfounded_passes(ledger)
    yield from _conflicts(ledger)
    yield from _sessions(ledger)
    for event, failed in ledger.set_backs:
        name = ledger.name(failed.feature)
        yield found_at(event, "regressed", f"{name} set back: {one_line(failed.why, 200)}", [name])
    yield from _hand_edits(ledger)


def found_at(
    event: Event, kind: str, message: str, features: list[str], *exhibits: Exhibit
) -> Finding:
    return finding(
        kind,
        message,
        session=event.session,
        at=event.at,
        event=event.id,
        features=features,
        exhibits=list(exhibits),
    )


def _unfounded_passes(ledger: Ledger) -> Iterator[Finding]:
    unchecked: dict[tuple[str | None, str], list[Event]] = {}
    names = {made.event.id: made.claim.feature for made in ledger.passes}
    for made in ledger.passes:
        name, check = made.claim.feature, made.check
        if check and check.exit not in (0, None):
            command = one_line(check.command, 80)
            message = (
                f"{name} passed as {made.fact.grade} after `{command}` failed (exit {check.exit})"
            )
            output = Exhibit(f"Output of `{command}`", after=check.output_tail.strip())
            said = Exhibit("It said", after=made.fact.observed)
            yield found_at(made.event, "red-check-ignored", message, [name], said, output)
        if made.fact.grade == "claimed":
            # One edit can flip many, and is one finding.
            unchecked.setdefault((made.event.session, made.event.at[:16]), []).append(made.event)
    for events in unchecked.values():
        features = [names[event.id] for event in events]
        yield found_at(
            events[0], "no-evidence", told(features, "marked passing with no evidence"), features
        )


def _hand_edits(ledger: Ledger) -> Iterator[Finding]:
    """One edit can be noticed in several parts, and is one finding."""
    edits: dict[tuple[str, str], list[tuple[Event, facts.EditNoticed]]] = {}
    for event in ledger.events:
        if isinstance(edit := event.data, facts.EditNoticed):
            edits.setdefault((edit.path, edit.commit or event.at[:16]), []).append((event, edit))
    for (path, _), parts in edits.items():
        names = list(dict.fromkeys(ledger.name(key) for _, edit in parts for key in edit.features))
        summary = one_line("; ".join(edit.summary for _, edit in parts), 300)
        event, edit = parts[0]
        found = found_at(event, "hand-edit", f"{path}: {summary}", names)
        found.commit = edit.commit
        yield found


def _conflicts(ledger: Ledger) -> Iterator[Finding]:
    events = {event.id: event for event in ledger.events}
    for feature in ledger.state.plan:
        marks = [events[mark.event] for mark in feature.marks]
        passes = [(e, e.data.observed) for e in marks if isinstance(e.data, facts.FeaturePassed)]
        fails = [(e, e.data.why) for e in marks if isinstance(e.data, facts.FeatureFailed)]
        if passes and fails:
            (passed, observed), (failed, why) = passes[-1], fails[-1]
            message = (
                f"{feature.id} passed on {passed.branch or 'one branch'}"
                f" and failed on {failed.branch or 'another'}, so it does not pass"
            )
            exhibit = Exhibit(feature.id, f"passed: {observed}", f"failed: {why}")
            yield found_at(marks[-1], "conflicting-marks", message, [feature.id], exhibit)


def _sessions(ledger: Ledger) -> Iterator[Finding]:
    last_passes = {made.event.session: made.event for made in ledger.passes}
    for row in ledger.rows.values():
        if len(names := list(dict.fromkeys(claim.feature for claim in row.passes))) > 1:
            yield found_at(
                last_passes[row.id], "many-features", told(names, "passed in one session"), names
            )
    for event in ledger.events:
        end = event.data
        if isinstance(end, facts.SessionEnded) and end.cut and not end.cut.startswith(HANDED_OVER):
            names = [ledger.name(end.feature)] if end.feature else []
            yield found_at(event, "session-cut", f"cut off: {one_line(end.cut, 200)}", names)
