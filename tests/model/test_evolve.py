"""Merged history holds things that no single writer would allow."""

from itertools import permutations

from passdown.model.codec import decode, seal
from passdown.model.event import Actor
from passdown.model.evolve import replay
from passdown.model.features import FeatureAdded, FeatureEdited, FeatureMoved
from passdown.model.marks import FeatureFailed, FeaturePassed
from passdown.model.sessions import SessionEnded


def event(clock, fact, session=None, at="2026-03-09T16:20:00.000Z"):
    return seal(
        fact, clock=clock, at=at, session=session, actor=Actor("a"), branch=None, parents=[]
    )


ADDED = event(1, FeatureAdded("F01", "Borrow"))


def feature_after(*events):
    return replay([ADDED, *events]).find("F01")


def test_a_pass_and_a_fail_that_did_not_see_each_other_do_not_pass():
    marks = FeaturePassed(ADDED.id, "checked", "ok"), FeatureFailed(ADDED.id, "no")
    for first, second in permutations(marks):
        assert not feature_after(event(2, first), event(3, second)).passes


def test_a_pass_that_saw_the_fail_supersedes_it():
    fail = event(2, FeatureFailed(ADDED.id, "no"))
    again = event(3, FeaturePassed(ADDED.id, "checked", "ok", supersedes=[fail.id]))
    assert feature_after(fail, again).grade == "checked"


def test_of_two_passes_the_better_grade_stands():
    for grades in permutations(["verified", "claimed"]):
        passes = [event(2 + n, FeaturePassed(ADDED.id, g, "ok")) for n, g in enumerate(grades)]
        assert feature_after(*passes).grade == "verified"


def test_a_pass_of_the_old_wording_does_not_prove_the_new():
    reworded = event(2, FeatureEdited(ADDED.id, description="Borrow two"))
    assert not feature_after(reworded, event(3, FeaturePassed(ADDED.id, "checked", "ok"))).passes


def test_two_features_with_one_id_can_be_told_apart():
    other = event(2, FeatureAdded("F01", "Renew"))
    assert [feature.id for feature in replay([ADDED, other]).plan] == ["F01", f"F01-{other.id[:4]}"]


def test_the_same_feature_added_on_two_branches_is_one():
    twin = event(2, FeatureAdded("F01", "Borrow"))
    state = replay([ADDED, twin, event(3, FeaturePassed(twin.id, "claimed", "ok"))])
    assert [feature.passes for feature in state.plan] == [True]


def test_events_whose_feature_or_session_is_missing_are_skipped():
    orphans = [
        FeaturePassed("gone", "checked", "ok"),
        FeatureEdited("gone", description="x"),
        FeatureMoved(ADDED.id, after="gone"),
        SessionEnded(["done"], ["more"], failed=["gone"]),
    ]
    state = replay([ADDED, *(event(2 + n, fact, "7-abc") for n, fact in enumerate(orphans))])
    assert [(feature.id, feature.passes) for feature in state.plan] == [("F01", False)]
    assert state.last_number == 7


def test_events_of_a_newer_passdown_are_kept_and_counted():
    new_type = ADDED.line.replace(b"feature.added", b"feature.starred")
    new_format = ADDED.line.replace(b'"v":1', b'"v":2')
    events = [decode(new_type), decode(new_format)]
    assert [item.line for item in events] == [new_type, new_format]
    assert replay(events).unknown == {"feature.starred": 1, "feature.added": 1}
