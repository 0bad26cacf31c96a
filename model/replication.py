"""Events from another clone keep their bytes. This says what would have stopped them here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from passdown.model.decide import Context
from passdown.model.errors import BadInput, Refused
from passdown.model.event import Event
from passdown.model.marks import FeatureFailed, FeaturePassed
from passdown.model.proposals import Reviewed
from passdown.model.redactions import TextRedacted
from passdown.model.state import State
from passdown.model.text import some

_SECRET = "it seems to hold a secret. `passdown redact` takes that out"


def objections(
    events: Iterable[Event], state: State, context: Context, find: Callable[[str], Event | None]
) -> list[str]:
    """One line for each rule. An event is judged as its own author's act, under our settings."""
    by_reason = defaultdict(list)
    for event in events:
        for reason in (*_of_the_door(event, context), *_of_the_rules(event, state, context, find)):
            by_reason[reason].append(f"{event.id[:7]} {event.type}")
    return [
        f"Imported {some(names, 3)}, which would not have been recorded here: {reason}."
        for reason, names in by_reason.items()
    ]


def _of_the_door(event: Event, context: Context) -> Iterator[str]:
    try:
        if context.door.screened(event.data) != event.data:
            yield _SECRET
    except Refused:
        yield _SECRET
    except BadInput as error:
        yield error.cause.rstrip(".")


def _of_the_rules(
    event: Event, state: State, context: Context, find: Callable[[str], Event | None]
) -> Iterator[str]:
    config = context.config
    match event.data:
        case FeatureFailed() as fail if not config.allow_set_back:
            undone = filter(None, map(find, fail.supersedes))
            feature = state.feature(fail.feature)
            if feature and any(isinstance(mark.data, FeaturePassed) for mark in undone):
                yield f"`allow_set_back` forbids setting {feature.id} back"
        case FeaturePassed() as passed if passed.doubts and event.actor.agent and config.strict:
            yield "`strict` allows an agent no pass with a doubt"
        case Reviewed(of="proposal", approved=True) if event.actor.agent:
            yield "only a person may approve a proposal"
        case TextRedacted() if event.actor.agent:
            yield "only a person may redact"
