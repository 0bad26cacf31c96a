import pytest
from msgspec import structs
from rules_support import PERSON, Story, refused

from passdown.model.checks import Tests as Counts
from passdown.model.features import Fields
from passdown.model.inbox import Review
from passdown.model.loosening import NoticeSettings
from passdown.model.marks import ClaimPass, Fail
from passdown.model.plan import Edit
from passdown.model.sessions import End
from passdown.model.state import Doubt

SIGN = Doubt("check-changed", "t.py: 1 test deleted")


def ran(passed, failed=0, skipped=0):
    return {"tests": Counts(passed, failed, skipped), "exit": int(failed > 0)}


def doubts(story, feature="F03"):
    return [doubt.kind for doubt in story.when(story.pass_of(feature))[0].doubts]


def after(*checks, **settings):
    story = Story(**settings)
    story.start("F03")
    for check in checks:
        story.check("F03", **check)
    return story


EARLIER = {"fingerprint": "earlier"}
TYPO = {"command": "pytest tset.py", "exit": 4, "output_tail": "ERROR: file not found: tset.py"}
LACK = {"command": "pytest t.py", "exit": 2, "output_tail": "No module named 'shop.fees'"}


@pytest.mark.parametrize(
    ("checks", "kinds"),
    [
        ([ran(2, 1) | EARLIER, ran(3)], []),
        ([ran(2, 1) | EARLIER, ran(5)], []),
        ([ran(2, 1) | EARLIER, ran(2), ran(2)], ["fewer-tests"]),
        ([ran(2, 1) | EARLIER, ran(2, 0, 1)], ["fewer-tests"]),
        ([ran(3) | EARLIER, {}], ["fewer-tests"]),
        ([ran(9) | {"command": "./all"}, ran(3)], []),
        ([{"exit": 1}, {}], ["flaky-check"]),
        ([ran(2, 1), ran(3)], ["flaky-check"]),
        ([{"exit": 4}, ran(3)], []),
        ([ran(0, 1) | {"output_tail": "ModuleNotFoundError: requests"}, ran(3)], []),
        ([ran(0) | {"command": "pytest -k tacks", "exit": 5}, {}], []),
        ([{"exit": None}, {}], []),
        ([{"exit": 1, "modes": "plain"}, {}], []),
        ([{"command": "./other", "exit": 1}, {}], ["red-check-ignored"]),
        ([ran(1, 1) | {"command": "./other", "exit": 0}, {}], ["red-check-ignored"]),
        ([{"command": "./other", "exit": 1} | EARLIER, {}], []),
        ([{"command": "./other", "exit": 1}, {"command": "./other"}, {}], []),
        ([{"command": "pytset", "exit": 127}, TYPO, {}], []),
        ([LACK, {}], ["red-check-ignored"]),
    ],
)
def test_what_earlier_checks_say_of_a_pass(checks, kinds):
    story = after(*checks)
    assert doubts(story) == kinds
    assert story.when(story.pass_of("F03"))[0].grade == ("checked" if kinds else "verified")


def test_a_suite_is_measured_against_its_last_pass_unless_it_differs_by_feature():
    for story, command, kinds in (
        (Story(), "./t", ["fewer-tests"]),
        (Story(default_verify="./t"), "./t", []),
    ):
        story.check("F01", command, **ran(5))
        story.given(story.pass_of("F01"))
        story.check("F02", command, **ran(4))
        assert doubts(story, "F02") == kinds


@pytest.mark.parametrize(
    ("check", "code"),
    [
        (ran(0, 0, 3), "proves-nothing"),
        (ran(2, 1) | {"exit": 0}, "proves-nothing"),
        ({"command": "./t; git status"}, "proves-nothing"),
        ({"command": "cd ../old && ./t", "elsewhere": "../old"}, "proves-nothing"),
        ({"modes": "other"}, "code-changed"),
    ],
)
def test_a_green_exit_is_not_always_evidence(check, code):
    story = Story()
    story.check("F01", **check)
    with refused(code):
        story.when(story.pass_of("F01"))


@pytest.mark.parametrize(
    "command", [Fail("F03", "no"), Review("F03", False, "no"), Edit("F03", Fields("Pay twice"))]
)
def test_a_green_check_expires(command):
    story = after({})
    story.given(story.pass_of("F03"))
    story.given(command, PERSON)
    story.given(ClaimPass("F03", "ticked"))
    with refused("check-expired"):
        story.when(story.pass_of("F03"))
    story.check("F03")
    assert doubts(story) == []


def test_strict_refuses_only_an_agent():
    story = after({}, strict=True)
    with refused("strict"):
        story.when(story.pass_of("F03", signs=[SIGN]))
    assert story.when(story.pass_of("F03", signs=[SIGN]), PERSON)[0].doubts == [SIGN]


def test_a_doubt_stands_until_a_person_approves_or_it_passes_without():
    story = after({}, plan_changes="anyone")
    feature, work_start = story.state.find("F03"), story.state.find("F03").work_start
    story.given(story.pass_of("F03", signs=[SIGN]))
    assert "doubt, check-changed" in story.when(End(said=["a"], next=[]))[0].evidence[0]
    story.given(Review("F03", True))
    assert (feature.is_in_doubt, feature.work_start) == (True, work_start)
    story.given(Review("F03", True), PERSON)
    assert (feature.is_in_doubt, feature.work_start, feature.grade) == (False, None, "checked")
    story.given(story.pass_of("F03"))
    assert (feature.doubts, feature.grade) == ([], "verified")


def configure(story, **settings):
    story.config = structs.replace(story.config, **settings)
    story.given(NoticeSettings())


@pytest.mark.parametrize(
    ("before", "now", "is_loosened"),
    [
        ({}, {"plan_changes": "anyone"}, True),
        ({}, {"not_code": ["tests/*"]}, True),
        ({"base_check": "./init.sh"}, {"base_check": ""}, True),
        ({}, {"default_verify": "ls"}, True),
        ({}, {"base_check": "./init.sh", "plan_changes": "human", "max_workers": 3}, False),
        ({"not_code": ["a", "b"]}, {"not_code": ["a"], "strict": True}, False),
    ],
)
def test_only_loosening_the_config_is_a_doubt(before, now, is_loosened):
    story = after({}, **before)
    configure(story, **now)
    assert doubts(story) == ["config-loosened"] * is_loosened
    assert story.when(NoticeSettings()) == []


def test_a_loosened_setting_outlasts_its_session_until_it_is_put_back():
    story = after({})
    configure(story, not_code=["*"])
    story.given(End(said=["a"], next=[]))
    story.start("F03")
    assert doubts(story) == ["config-loosened"]
    configure(story, not_code=[])
    assert doubts(story) == []


def test_an_agent_cannot_switch_strict_off():
    story = after({}, strict=True)
    configure(story, strict=False)
    with refused("strict"):
        story.when(story.pass_of("F03"))
