import pytest
from rules_support import PERSON, Story, refused, types

from passdown.model import picking
from passdown.model.errors import BadInput
from passdown.model.features import Fields
from passdown.model.notes import Decide, Note, RecordOwn, Resolve, StoreResult
from passdown.model.packets import Accept, GiveBack, Known, PacketOffered, TurnDown
from passdown.model.plan import Edit
from passdown.model.sessions import End, RecordCommits, Start, on_behalf
from passdown.model.team import Board, BranchMark, Leases, Standing, Worker

OFFER = PacketOffered("lead", "contractor", "Check F01", "text")


def test_a_stuck_feature_is_not_started():
    story = Story()
    story.stick("F01")
    with refused("stuck"):
        story.start("F01")


def test_an_entry_owns_up_to_red_checks_and_unfinished_work():
    story = Story()
    story.start("F01")
    story.check("F01", exit=1)
    story.given(Decide("count from today", "members renew early"))
    [entry] = story.when(End(said=["half"], next=["rest"], uncommitted={"a.py": None}))
    assert entry.broken == ["failing: `./t` exit 1", "uncommitted: a.py"]
    assert (entry.failed, len(entry.decided)) == ([story.key("F01")], 1)


def test_a_cut_is_no_strike_and_its_work_comes_first():
    story = Story()
    story.start("F02")
    story.check("F02", exit=1)
    before = story.state.session(story.session)
    story.given(on_behalf(before, "it never ended", ""))
    assert story.state.find("F02").strikes == 0
    assert picking.candidates(story.state)[0].id == "F02"
    assert story.when(Start(ritual=True, before=before))[0].takes_over == before.id
    with refused("session-closed"):
        story.when(End(said=["again"], next=[]))


def test_a_commit_counts_once_and_our_own_not_at_all():
    story = Story()
    story.start()
    story.given(RecordCommits({"a": "One"}))
    commits = RecordCommits({"a": "One", "b": "log: session 1", "c": "Two"})
    assert [fact.commit for fact in story.when(commits)] == ["c"]


def test_a_blocker_and_a_dependency_hold_a_feature_until_they_are_gone():
    story = Story()
    story.given(Edit("F02", Fields(depends_on=["F01"])), PERSON)
    story.start("F01")
    blocker = story.given(Note("no key", blocker=True))
    assert [feature.id for feature in picking.candidates(story.state)] == ["F03"]
    resolve = Resolve(blocker[:7], [story.events[blocker]])
    story.given(resolve)
    assert [feature.id for feature in picking.candidates(story.state)] == ["F01", "F03"]
    with pytest.raises(BadInput):
        story.when(resolve)


def test_a_result_counts_once():
    story = Story()
    assert story.when(StoreResult("pages", "a", "ok", earlier="ok")) == []
    assert story.when(StoreResult("pages", "a", "bad", earlier="ok"))[0].again


@pytest.mark.parametrize(
    "command",
    [
        *(RecordOwn(name, {}) for name in ("feature.passed", "x.", "x.a b", "X.a", "x.a\n")),
        *(RecordOwn("x.a", data) for data in ([], "a", {"a": object()}, {"a": "\ud800"})),
        RecordOwn("x.a", {str(n): "a" * 1000 for n in range(100)}),
    ],
)
def test_an_event_of_ones_own_is_a_small_object_under_a_name_of_ones_own(command):
    with pytest.raises(BadInput):
        Story().when(command)


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (Accept(packet=Known("p", OFFER, "cancelled")), "offer-closed"),
        (
            Accept(packet=Known("p", OFFER, "accepted", ["contractor"]), by="other"),
            "already-accepted",
        ),
        (TurnDown(Known("p", OFFER, "accepted"), "declined"), "already-accepted"),
        (GiveBack(Known("p", OFFER), "contractor"), "not-accepted"),
    ],
)
def test_a_packet_is_answered_once(command, code):
    with refused(code):
        Story().when(command)


def test_an_owner_trusts_what_was_not_rerun_and_can_give_the_work_back():
    story = Story()
    story.given(Accept(packet=Known("p", OFFER), passes=["F01", "F02"], rerun=["F01"]))
    assert (story.state.custody.owner, story.state.custody.trusted) == ("codex", ["F02"])
    assert types(story.when(GiveBack(Known("p", OFFER, "accepted"), "c"))) == ["packet.answered"]


@pytest.mark.parametrize("code", ["leased", "awaits-merge", "stuck"])
def test_a_feature_that_is_taken_elsewhere_is_passed_over(code):
    story, board = Story(), Board()
    key, plan = story.key("F01"), story.state.plan
    if code == "leased":
        board.grant(Worker("2-other", feature_key=key))
    else:
        passed = BranchMark(key, "passed", "e", "", "side")
        board.standings[key] = Standing(3) if code == "stuck" else Standing(passed=passed)
    leases = Leases(board, story.config, "1-own", lambda _: None)
    assert leases.choose(plan, insist=False, by_force=False).id == "F02"
    with refused(code):
        leases.choose(plan, insist=True, by_force=False)


def test_a_lease_ends_with_silence_and_its_loser_cannot_pass():
    story, board = Story(max_workers=1), Board()
    first, second, _ = story.state.plan
    board.grant(Worker("1-a", feature_key=first.key))
    with refused("no-room"):
        Leases(board, story.config, "2-b", lambda _: None).choose([second], False, False)
    board.workers["1-a"].heartbeat_age = 601
    assert Leases(board, story.config, "2-b", lambda _: None).choose([first], True, False) is first
    board.grant(Worker("2-b", feature_key=first.key))
    with refused("lease-lost"):
        Leases(board, story.config, "1-a", lambda _: None).admit_pass(first, ["1-a"], True)
