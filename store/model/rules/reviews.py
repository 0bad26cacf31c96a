"""A person's verdict on what waits for one."""

from typing import Literal

from passdown.store.model.decide import Context, Facts, Intent
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.event import Event
from passdown.store.model.facts import FeatureRetired, Resolved, Reviewed, VerdictGiven
from passdown.store.model.matters import Matter
from passdown.store.model.rules import marks
from passdown.store.model.rules.proposals import carry_out, change_of
from passdown.store.model.state import State
from passdown.store.model.text import accept

Outcome = Literal["approved", "rejected", "answered"]


class Review(Intent, frozen=True):
    """Answers a proposal, reviews a pass, or releases a stuck feature."""

    name: str
    approved: bool
    why: str = ""
    stuck_elsewhere: bool = False  # By the failures of all branches together.

    def decide(self, state: State, context: Context) -> Facts:
        name, approved = self.name, self.approved
        why = accept(self.why, "--why", required=not approved)
        if approved:
            require_person(context, "approve", name)
        if proposal := find(state, name):
            verdict = Reviewed("proposal", proposal, approved, why)
            change = change_of(state.proposals[proposal])
            try:
                return [verdict, *(carry_out(state, change, context.config) if approved else [])]
            except Refused as refusal:
                hint = f"Close the proposal with `passdown reject {name[:7]} --why TEXT`."
                raise Refused(refusal.cause, hint) from None
        try:
            feature = state.feature(name) or state.find(name)
        except BadInput:
            cause = f"{name!r} is neither an open proposal nor a feature."
            raise BadInput(cause, "See `passdown inbox`.") from None
        if feature.stuck or (self.stuck_elsewhere and not feature.passes):
            return [Reviewed("stuck", feature.key, approved, why)]
        if not feature.passes:
            cause = f"{feature.id} is neither passing nor stuck, so there is nothing to review."
            raise Refused(cause, f"See `passdown feature show {feature.id}`.")
        verdict = Reviewed("pass", feature.key, approved, why)
        return [verdict] if approved else [verdict, marks.set_back(feature, why, context.config)]


class Settle(Intent, frozen=True):
    """Carries out a verdict. An answer to a proposal or a pass settles nothing."""

    matter: Matter
    outcome: Outcome
    text: str = ""
    merged: State | None = None  # All branches together, for a matter from another.

    def decide(self, state: State, context: Context) -> Facts:
        matter, outcome = self.matter, self.outcome
        if outcome == "answered":
            require_person(context, "answer", f"{matter.name} TEXT")
        elif matter.kind == "blocker" or outcome == "approved":
            require_person(context, "approve" if outcome == "approved" else "reject", matter.name)
        if matter.kind == "blocker":
            return [Resolved(matter.raised.id)]
        if outcome == "answered" and matter.kind != "stuck":
            return []
        subject = (
            matter.feature.key if matter.feature and matter.kind != "proposal" else matter.raised.id
        )
        review = Review(subject, outcome != "rejected", self.text, matter.kind == "stuck")
        return review.decide(self.merged or state, context)


class TellWorker(Intent, frozen=True):
    """Puts a verdict into words for the briefing."""

    matter: Matter
    outcome: Outcome
    text: str
    acts: list[Event]  # What `Settle` recorded.

    def decide(self, state: State, context: Context) -> Facts:
        matter = self.matter
        verdict = VerdictGiven(
            matter.raised.id,
            "pass" if matter.kind == "doubt" else matter.kind,
            matter.question,
            self.outcome,
            self.text,
            matter.feature.key if matter.feature else None,
            [event.id for event in self.acts],
            [e.data.feature for e in self.acts if isinstance(e.data, FeatureRetired)],
        )
        return [verdict]


def require_person(context: Context, verb: str, arguments: str) -> None:
    if context.actor.agent and context.config.plan_changes != "anyone":
        raise Refused(
            f"Only a human can {verb} that, and this is {context.actor.name}.",
            f"Ask one to run `passdown {verb} {arguments}` in their own terminal.",
        )


def find(state: State, name: str) -> str | None:
    """The open proposal that a person means."""
    matches = [event for event in state.proposals if event.startswith(name)]
    return matches[0] if len(matches) == 1 and len(name) >= 4 and name not in state.keys else None
