"""Work that went on after a handover."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from passdown.api.audit.case import AuditCase
from passdown.api.audit.events.chronicle import Chronicle
from passdown.api.audit.rules.rule import at_event, rule
from passdown.exports.audit.report import Finding
from passdown.store.model import facts
from passdown.store.model.event import Event, ancestors
from passdown.store.model.facts import PacketAnswered, PacketOffered
from passdown.store.model.text import counted, one_line, some

# Closing a session, and committing what was already done, are no new work.
_WORK: dict[type, str] = {
    facts.FeaturePassed: "pass",
    facts.FeatureFailed: "fail",
    facts.CheckRan: "check",
    facts.NoteAdded: "note",
    facts.DecisionMade: "decision",
    facts.ResultStored: "result",
}


@rule(
    "work-after-handoff",
    "medium",
    "A former owner went on working after handing over.",
    doubts=False,
)
def work_after_handoff(case: AuditCase) -> Iterator[Finding]:
    """What a sender recorded after the offer, unseen by the receiver, until the work came back."""
    chronicle, events = case.chronicle, case.chronicle.by_id
    acceptances = [(e, a) for e, a in chronicle.of_type(PacketAnswered) if a.answer == "accepted"]
    firsts = {answer.packet: (event, answer) for event, answer in reversed(acceptances)}
    reported: set[str] = set()
    for accepted, answer in firsts.values():
        offered = events.get(answer.packet)
        if not (offered and isinstance(offer := offered.data, PacketOffered)):
            continue
        is_senders = _sender_test(chronicle, offered, accepted)
        regained = (
            e.position for e, _ in acceptances if e.clock > accepted.clock and is_senders(e)
        )
        until, seen = (
            next(regained, None),
            ancestors(accepted, lambda id: events.get(chronicle.state.replaced.get(id, id))),
        )
        late: dict[str | None, list[Event]] = defaultdict(list)
        for event in chronicle.events:
            in_between = event.clock > offered.clock and not (until and event.position > until)
            is_new = event.id not in seen and event.id not in reported
            if in_between and is_new and _is_work(event) and is_senders(event):
                late[event.session].append(event)
                reported.add(event.id)
        for work in late.values():
            yield _late(chronicle, work, offer.sender, answer.by)


def _sender_test(chronicle: Chronicle, offered: Event, accepted: Event) -> Callable[[Event], bool]:
    """People are told apart by their work trees, and within one work tree by their tools."""

    def worktree(event: Event) -> str | None:
        return getattr(event.data, "worktree", None) or chronicle.worktrees.get(event.session or "")

    if worktree(offered) != worktree(accepted):
        return lambda event: worktree(event) == worktree(offered)
    # Between two people at one keyboard, or from a person to their agent, nothing can be told.
    is_telling = offered.actor.agent and offered.actor.name != accepted.actor.name
    return lambda event: is_telling and event.actor.name == offered.actor.name


def _is_work(event: Event) -> bool:
    return (
        bool(event.session) and type(event.data) in _WORK and not getattr(event.data, "base", False)
    )


def _late(chronicle: Chronicle, work: list[Event], sender: str, receiver: str) -> Finding:
    nouns = [_WORK[type(event.data)] for event in work]
    what = some([counted(nouns.count(noun), noun) for noun in _WORK.values() if noun in nouns], 6)
    keys = dict.fromkeys(getattr(event.data, "feature", None) for event in work)
    message = (
        f"{one_line(sender, 40)} recorded {what} after handing over to {one_line(receiver, 40)}"
    )
    return at_event(work[0], message, [chronicle.name(key) for key in keys if key])
