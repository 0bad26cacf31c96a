import pytest
from rules_support import AGENT, PERSON, Story, refused, types

from passdown.model.checks import RecordCheck
from passdown.model.errors import BadInput, Refused
from passdown.model.inbox import Review
from passdown.model.marks import ClaimPass, Fail, Pass
from passdown.model.plan import Retire
from passdown.model.proofs import Proof
from passdown.model.state import Plan, PlanHome

PASSES = [Pass("F01", "seen", manual=True), ClaimPass("F01", "ticked")]


@pytest.mark.parametrize(("feature", "grade"), [("F01", "checked"), ("F03", "verified")])
def test_a_green_check_on_this_code_earns_a_grade(feature, grade):
    story = Story()
    check = story.check(feature)
    [passed] = story.when(story.pass_of(feature))
    assert (passed.grade, passed.check) == (grade, check)


@pytest.mark.parametrize(
    ("check", "code"),
    [
        ({"exit": 1}, "check-failed"),
        ({"exit": None}, "check-failed"),
        ({"command": "./t || true"}, "proves-nothing"),
        ({"fingerprint": "earlier"}, "code-changed"),
        ({"changed_meanwhile": ["a.py"]}, "changed-during-check"),
        ({"command": "./other"}, "wrong-command"),
        ({"folder": "web"}, "wrong-command"),
    ],
)
def test_other_checks_earn_nothing(check, code):
    story = Story()
    story.check("F03", **check)
    with refused(code):
        story.when(story.pass_of("F03"))


def test_no_check_is_no_pass_unless_it_is_attested():
    story = Story()
    with refused("no-check"):
        story.when(story.pass_of("F01"))
    assert story.when(PASSES[0])[0].grade == "attested"
    with refused("wrong-command"):
        story.when(Pass("F03", "seen", manual=True))


def test_a_refusal_names_the_remedy_that_fits():
    def hint(manual=False, **check):
        story = Story()
        story.check("F03", **check)
        with pytest.raises(Refused) as refusal:
            story.when(Pass("F03", "seen", manual=True) if manual else story.pass_of("F03"))
        return refusal.value.hint

    assert "without --manual" in hint(manual=True)
    assert "--manual" not in hint(command="./other")
    assert "`not_code`" in hint(fingerprint="earlier")


def test_a_red_base_check_comes_first():
    story = Story(base_check="./init.sh")
    story.given(RecordCheck(command="./init.sh", exit=1, fingerprint="now", base=True))
    with refused("base-check-failing"):
        story.when(PASSES[0])


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("command", PASSES)
def test_no_agent_passes_a_stuck_feature_until_a_person_releases_it(command, by_hand):
    story = Story()
    story.stick("F01")
    with refused("stuck"):
        story.when(command, AGENT, by_hand)
    assert types(story.when(command, PERSON, by_hand)) == ["feature.passed"]
    story.given(Review("F01", approved=True), PERSON)
    assert types(story.when(command, AGENT, by_hand)) == ["feature.passed"]


@pytest.mark.parametrize("command", [*PASSES, Fail("F01", "no")])
def test_a_retired_feature_takes_no_mark(command):
    story = Story()
    story.given(Retire("F01", "dropped"), PERSON)
    with refused("retired"):
        story.when(command)


def test_a_claim_never_replaces_a_pass():
    story = Story()
    story.given(PASSES[0])
    assert story.when(PASSES[1]) == []


@pytest.mark.parametrize("command", [Fail("F01", "no"), Review("F01", False, "no")])
def test_a_pass_is_set_back_only_where_the_config_allows(command):
    free, strict = Story(), Story(allow_set_back=False)
    passed = [story.given(PASSES[0]) for story in (free, strict)]
    assert free.when(command, PERSON)[-1].supersedes == passed[:1]
    with refused("set-back-forbidden"):
        strict.when(command, PERSON)


@pytest.mark.parametrize(
    "command", [Pass("F01", " ", manual=True), Fail("F01", ""), Fail("F9", "a")]
)
def test_a_mark_needs_a_feature_and_a_reason(command):
    with pytest.raises(BadInput):
        Story().when(command)


def test_a_check_says_what_its_command_is_worth():
    story = Story()
    run = {"exit": 0, "fingerprint": "now", "feature": story.key("F03")}
    [real], [hollow] = (
        story.when(RecordCheck(command=command, **run)) for command in ("./t", "echo token=q8Zr2x")
    )
    assert (real.is_verify, real.cannot_fail, real.masked) == (True, False, False)
    assert (hollow.is_verify, hollow.cannot_fail, hollow.masked) == (False, True, True)


@pytest.mark.parametrize("outcome", [None, "green-before", "not-exercised", "unknown"])
def test_without_a_proof_the_plans_command_is_only_checked(outcome):
    story = Story()
    story.check("F03", proof=outcome and Proof(outcome))
    [passed] = story.when(story.pass_of("F03"))
    assert (passed.grade, passed.doubts) == ("checked", [])


def test_a_test_stays_spent_when_its_feature_is_set_back():
    story = Story(default_verify="./t")
    story.check("F01", proof=Proof("proved", ["a"]))
    story.given(story.pass_of("F01"))
    story.given(Fail("F01", "broken"))
    for tests, grade, left in ((["a"], "checked", []), (["a", "b"], "verified", ["b"])):
        story.check("F02", proof=Proof("proved", tests))
        [passed] = story.when(story.pass_of("F02"))
        assert (passed.grade, passed.proof.tests) == (grade, left)


@pytest.mark.parametrize("above", ["Borrow", "F01 Borrow"])
def test_only_an_agent_is_doubted_for_no_work_and_not_where_subtasks_did_it(above):
    story = Story()
    story.state.plans[""] = Plan("", PlanHome("TODO.md", "markdown"))
    story.state.find("F02").context = [above]
    story.check("F01", proof=Proof("green-before"))
    idle = story.pass_of("F01", is_idle=True)
    assert [doubt.kind for doubt in story.when(idle)[0].doubts] == ["no-work"]
    assert story.when(idle, PERSON)[0].doubts == []
    story.given(Pass("F02", "seen", manual=True, is_idle=True))
    assert story.when(idle)[0].doubts == []
