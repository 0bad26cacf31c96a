"""Lines that an earlier release stored are read in today's shape, and stay as they are."""

from hashlib import sha256

import pytest
from msgspec import json, structs
from rules_support import Story, refused

from passdown.model.checks import Tests as Counts
from passdown.model.codec import decode, decode_all
from passdown.model.evolve import evolve

# As the first release wrote it: no `suite`, no `modes`, and no count of tests.
OLD_CHECK = (
    b'{"v":1,"type":"check.ran","clock":10,"at":"2026-12-25T12:26:24.881Z","session":null,'
    b'"actor":{"name":"tester"},"branch":"main","parents":[],"data":{"command":%b,"exit":%d,'
    b'"milliseconds":5,"output_tail":"","output_sha256":"e3b0c442","fingerprint":"now",'
    b'"worktree":"61d68bc3ba98","feature":"%b"}}'
)


def old_check(command, exit=0, feature="0a2e"):
    return OLD_CHECK % (json.encode(command), exit, feature.encode())


def given_old_check(story, feature, command, exit=0):
    event = decode(old_check(command, exit, story.key(feature)))
    evolve(story.state, event)
    story.events[event.id] = event


@pytest.mark.parametrize(("command", "cannot_fail"), [("./t", False), ("./t; git status", True)])
def test_an_old_check_is_judged_anew_and_keeps_its_bytes(command, cannot_fail):
    line = old_check(command)
    event = decode(line)
    assert (event.line, event.id) == (line, sha256(line).hexdigest())
    assert event.data.cannot_fail is cannot_fail
    assert event.data.suite
    assert decode_all([line]) == [event]


def test_a_check_of_todays_shape_is_left_as_it_was_stored():
    line = old_check("./t; git status").replace(b'"exit"', b'"suite":"a3f9","exit"')
    check = decode(line).data
    assert (check.suite, check.cannot_fail) == ("a3f9", False)


def test_an_old_check_that_hides_a_failure_earns_no_pass():
    story = Story()
    given_old_check(story, "F01", "./t; git status")
    with refused("proves-nothing"):
        story.when(story.pass_of("F01"))


def test_an_old_check_is_not_doubted_for_counting_no_tests():
    story = Story()
    given_old_check(story, "F03", "./t")
    story.check("F01", "./t", tests=Counts(9, 0, 0))
    [passed] = story.when(structs.replace(story.pass_of("F03"), modes="not stored then"))
    assert (passed.grade, passed.doubts) == ("checked", [])


def test_an_old_red_check_of_another_command_is_not_forgotten():
    story = Story()
    given_old_check(story, "F01", "./all", exit=1)
    given_old_check(story, "F01", "./one")
    [passed] = story.when(story.pass_of("F01"))
    assert [doubt.kind for doubt in passed.doubts] == ["red-check-ignored"]
