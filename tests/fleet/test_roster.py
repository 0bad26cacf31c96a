from datetime import UTC, datetime

from passdown.agents.limits import Setback
from passdown.fleet.rounds import Roster

OVERLOAD = Setback("overload", "", None)


def limit(resets_at):
    return Setback("limit", "", datetime.fromtimestamp(resets_at, UTC))


def turns(commands, *setbacks):
    """Who plays, and after which wait, when the turns end so. A turn takes no time."""
    roster, now, taken = Roster(list(commands), backoff=60), 1000, []
    for setback in [*setbacks, None]:
        wait = roster.wait(now)
        now += wait
        agent = roster.take_turn(now)
        roster.end_turn(agent, setback, cut=True, began=now, now=now)
        taken.append((agent.command, wait))
    return taken


def test_waits_double_up_to_half_an_hour_and_start_again_after_work():
    waits = [wait for _, wait in turns("a", *[OVERLOAD] * 7, None, OVERLOAD)]

    assert waits == [0, 60, 120, 240, 480, 960, 1800, 1800, 0, 60]


def test_the_agent_whose_limit_resets_first_is_waited_for():
    assert turns("ab", limit(90_000), limit(9000)) == [("a", 0), ("b", 0), ("b", 8060)]


def test_an_agent_is_left_alone_until_its_limit_resets():
    assert turns("ab", limit(9000), None, OVERLOAD) == [("a", 0), ("b", 0), ("b", 0), ("b", 60)]


def test_a_reset_that_has_passed_gets_the_usual_wait():
    assert turns("a", limit(999)) == [("a", 0), ("a", 60)]


def test_workers_share_one_wait_and_come_back_one_after_another():
    roster = Roster(["a"], backoff=60)
    agent = roster.agents[0]
    roster.end_turn(agent, OVERLOAD, cut=True, began=900, now=1000)
    assert roster.wait(1000) == 60

    roster.end_turn(agent, OVERLOAD, cut=True, began=900, now=1010)
    roster.end_turn(agent, None, cut=False, began=900, now=1020)

    assert (roster.wait(1020), roster.wait(1060)) == (40, 0)
    roster.take_turn(1060)
    assert (roster.wait(1060), roster.wait(1065)) == (5, 0)
