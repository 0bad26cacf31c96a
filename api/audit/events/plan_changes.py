"""How the plan changed after `init`, on whose word, and what still waits for a person."""

from passdown.api.audit.events.chronicle import Chronicle
from passdown.exports.audit.report import Amendment
from passdown.store.model import facts
from passdown.store.model.event import Data, Event
from passdown.store.model.state import State


def plan_changes(chronicle: Chronicle) -> list[Amendment]:
    changes: list[Amendment] = []
    commands: dict[str, str] = {}
    proposals: dict[str, Event] = {}  # From a change to the proposal that it carries out.
    for event in chronicle.milestones:
        fact, parent = event.data, event.parents[-1] if event.parents else ""
        if isinstance(fact, facts.Reviewed) and fact.approved and fact.subject in chronicle.by_id:
            proposals[event.id] = chronicle.by_id[fact.subject]
        elif (proposal := proposals.get(parent)) and _proposes(proposal.data, fact):
            proposals[event.id] = proposal
        key = getattr(fact, "feature", event.id)
        if (told := _told(fact, commands.get(key, ""))) and event.id not in chronicle.adopted:
            proposal = proposals.get(event.id)
            by, approver = (proposal or event).actor.name, event.actor.name if proposal else None
            by = "an edit of the plan file" if event.id in chronicle.followed else by
            changes.append(Amendment(event.at, event.id, chronicle.name(key), *told, by, approver))
        if isinstance(fact, facts.FeatureAdded | facts.FeatureEdited) and fact.verify is not None:
            commands[key] = fact.verify
    return changes


def waiting(state: State) -> list[str]:
    return [
        *(f"proposal {event[:7]}: {change.summary}" for event, change in state.proposals.items()),
        *(f"{feature.id} is stuck" for feature in state.plan if feature.stuck),
        *(f"blocker: {blocker.text}" for blocker in state.blockers.values()),
    ]


def _proposes(proposal: Data, fact: Data) -> bool:
    if not isinstance(proposal, facts.PlanProposed):
        return False
    if isinstance(fact, facts.FeatureAdded):  # Its id may be another by now.
        return any(fact.description == added.description for added in proposal.add)
    return fact in (*proposal.edit, *proposal.move, *proposal.retire)


def _told(fact: Data, command: str) -> tuple[str, str] | None:
    """The action and its detail. `command` is the feature's `verify` until now."""
    match fact:
        case facts.FeatureAdded(description=description):
            return "added", description
        case facts.FeatureRetired(why=why):
            return "retired", why
        case facts.FeatureEdited(verify=verify, description=description, steps=steps):
            texts = [*filter(None, [description]), *(steps or [])]
            is_reworded = description is not None or steps is not None
            if verify not in (None, command):
                change = " to ".join(f"`{text}`" if text else "none" for text in (command, verify))
                action = "reworded, verify changed" if is_reworded else "verify changed"
                return action, "; ".join([f"from {change}", *texts])
            return ("reworded", "; ".join(texts)) if is_reworded else None
    return None
