from passdown.model import picking
from passdown.model.inbox import Inbox, Review
from passdown.model.marks import Fail
from passdown.model.reviews import RecordReview, is_due
from passdown.model.state import AgentReview, Doubt
from tests.rules_support import PERSON, Story, refused


def reviewed(story, outcome, **more):
    """Passes F03, and has that reviewed."""
    story.start("F03")
    story.check("F03")
    mark = story.given(story.pass_of("F03", **more))
    assert is_due(story.state.find("F03"))
    story.given(RecordReview(story.key("F03"), mark, AgentReview("second", outcome, "why")))
    return story.state.find("F03")


def waiting(story):
    return [(item.kind, item.name) for item in Inbox.of(story.events.values()).open_items()]


def test_an_approval_is_no_persons_and_settles_no_doubt():
    story = Story()
    feature = reviewed(story, "approved", signs=[Doubt("check-changed", "weakened")])
    assert feature.counts and not is_due(feature)
    assert (feature.reviewed_by, waiting(story)) == (None, [("doubt", "F03")])
    story.given(Fail("F03", "it broke"))
    assert feature.review is None


def test_the_first_rejection_opens_the_feature_and_the_second_waits_for_a_person():
    story = Story()
    feature = reviewed(story, "rejected")
    assert (feature.passes, feature.review.why, waiting(story)) == (False, "why", [])
    reviewed(story, "rejected")
    assert (feature.counts, waiting(story)) == (False, [("review", "F03")])
    with refused("person-only"):
        story.when(Review("F03", True))

    story.given(Review("F03", False, "the reviewer is right"), PERSON)
    assert (feature.passes, waiting(story)) == (False, [])
    assert not reviewed(story, "rejected").passes  # The count starts anew.


def test_a_pass_with_no_answer_holds_up_its_dependents_until_a_person_approves():
    story = Story()
    story.state.find("F01").depends_on = ["F03"]
    feature = reviewed(story, "unanswered")
    assert picking.obstacle(story.state, story.state.find("F01")) == "waits for F03"

    story.given(Review("F03", True), PERSON)
    assert (feature.counts, is_due(feature), waiting(story)) == (True, False, [])
    assert picking.obstacle(story.state, story.state.find("F01")) is None


def test_where_nothing_may_be_set_back_a_rejection_waits_at_once():
    assert reviewed(Story(allow_set_back=False), "rejected").awaits_person


def test_a_review_of_a_superseded_pass_is_not_recorded():
    story = Story()
    story.check("F03")
    first = story.given(story.pass_of("F03"))
    story.given(story.pass_of("F03"))
    assert story.when(RecordReview(story.key("F03"), first, AgentReview("x", "approved"))) == []
