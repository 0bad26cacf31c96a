"""A review: what a second agent said of a pass, and whether the pass then counts."""

from passdown.model import marks
from passdown.model.decide import Command, Context, Facts
from passdown.model.event import Event, Fact
from passdown.model.state import AgentReview, Feature, State

REJECTIONS_TO_ASK = 2


class ReviewMade(Fact, frozen=True):
    """A second agent reviewed a pass, or gave no answer. It is no person's approval."""

    TYPE = "review.made"
    MILESTONE = True
    PUBLISHED_AT_ONCE = True
    feature: str
    mark: str  # The event of that pass.
    review: AgentReview
    waits: bool = False  # For a person. Until then the pass does not count.

    def describe(self) -> str:
        return self.review.summary() + ("; it waits for a person" if self.waits else "")

    def evolve(self, state: State, event: Event) -> None:
        feature = state.feature(self.feature)
        if not (feature and any(mark.event == self.mark for mark in feature.marks)):
            return
        feature.review = self.review
        feature.waiting_review = event.id if self.waits and not feature.doubts_settled else None
        if self.review.outcome == "approved":
            feature.rejections = 0
        elif self.review.outcome == "rejected":
            feature.rejections += 1


class RecordReview(Command, frozen=True):
    """A rejection opens the feature again, unless it is time to ask a person."""

    feature: str
    mark: str
    review: AgentReview

    def decide(self, state: State, context: Context) -> Facts:
        feature, review = state.feature(self.feature), self.review
        best = feature.best_pass if feature and is_due(feature) else None
        if not (feature and best and best.event == self.mark):
            return []  # It was marked again, or a person settled it, while the reviewer worked.
        may_go_back = context.config.allow_set_back and feature.rejections + 1 < REJECTIONS_TO_ASK
        if review.outcome == "rejected" and may_go_back:
            failed = marks.set_back(feature, "The reviewer rejected its pass.", context.config)
            return [ReviewMade(feature.key, self.mark, review), failed]
        return [ReviewMade(feature.key, self.mark, review, waits=review.outcome != "approved")]


def is_due(feature: Feature) -> bool:
    """Whether it has a pass with evidence that neither a reviewer nor a person has judged."""
    return feature.has_evidence and feature.review is None and not feature.doubts_settled
