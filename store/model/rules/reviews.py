"""A person's verdict on what waits for one."""

from passdown.store.model.decide import Context, Facts, Intent
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.facts import Reviewed
from passdown.store.model.rules import marks
from passdown.store.model.rules.proposals import carry_out, change_of
from passdown.store.model.state import State
from passdown.store.model.text import accept


class Review(Intent, frozen=True):
    """Answers a proposal, reviews a pass, or releases a stuck feature."""

    name: str
    approved: bool
    why: str = ""
    stuck_elsewhere: bool = False  # By the failures of all branches together.

    def decide(self, state: State, context: Context) -> Facts:
        name, approved, actor = self.name, self.approved, context.actor
        why = accept(self.why, "--why", required=not approved)
        if actor.agent and approved and context.config.plan_changes != "anyone":
            raise Refused(
                f"Only a human can approve, and this is {actor.name}.",
                f"Ask one to run `passdown approve {name}` in their own terminal.",
            )
        if proposal := find(state, name):
            verdict = Reviewed("proposal", proposal, approved, why)
            change = change_of(state.proposals[proposal])
            try:
                return [verdict, *(carry_out(state, change, context.config) if approved else [])]
            except Refused as refusal:
                hint = f"Close the proposal with `passdown reject {name} --why TEXT`."
                raise Refused(refusal.cause, hint) from None
        try:
            feature = state.find(name)
        except BadInput:
            cause = f"{name!r} is neither an open proposal nor a feature."
            raise BadInput(cause, "See `passdown status`.") from None
        if feature.stuck or (self.stuck_elsewhere and not feature.passes):
            return [Reviewed("stuck", feature.key, approved, why)]
        if not feature.passes:
            cause = f"{feature.id} is neither passing nor stuck, so there is nothing to review."
            raise Refused(cause, f"See `passdown feature show {feature.id}`.")
        verdict = Reviewed("pass", feature.key, approved, why)
        return [verdict] if approved else [verdict, marks.set_back(feature, why, context.config)]


def find(state: State, name: str) -> str | None:
    """The open proposal that a person means."""
    matches = [event for event in state.proposals if event.startswith(name)]
    return matches[0] if len(matches) == 1 and len(name) >= 4 and name not in state.keys else None
