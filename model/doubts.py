import re
from collections.abc import Iterator

from passdown.model.checks import CheckRan
from passdown.model.config import describe_change
from passdown.model.decide import Context
from passdown.model.loosening import guarded, still_loose
from passdown.model.state import Doubt, Feature, State
from passdown.model.text import counted, how_it_ended, one_line

# The doubts that the checks since work on a feature began raise about its pass.

# How shells, runners and build tools say that they were asked for something that is not there.
_NO_SUCH_THING = (
    r"(?i)not found|no such|can(no|')t (open|find)|no module named|missing script|no rule to make"
    r"|unknown (command|option|flag)|unrecogni[sz]ed|(invalid|bad|illegal) (option|choice)"
    r"|does not exist|could not find|unexpected argument|is not in std"
)


def of_checks(
    feature: Feature, proof: CheckRan | None, recent: list[CheckRan], same_code: list[CheckRan]
) -> Iterator[Doubt]:
    """`proof` is what the pass rests on. `same_code` has those of the `recent` that ran on it."""
    decided = [check for check in same_code if check.exit is not None and not is_mistyped(check)]
    latest = {
        check.suite or check.command: check for check in decided if check.feature == feature.key
    }
    if proof:
        latest.pop(proof.suite or proof.command, None)
        yield from _fewer_tests(
            proof, [check for check in recent if check.suite == proof.suite != ""]
        )
        red = [check for check in decided if check.is_red and check.suite == proof.suite != ""]
        if not all(proof.tests and _never_began(check) for check in red):
            yield Doubt("flaky-check", f"{_named(proof)} was both red and green on this code")
    for check in (check for check in latest.values() if check.is_red):
        outcome = (check.exit == 0 and check.tests and check.tests.objection) or how_it_ended(
            check.exit
        )
        yield Doubt("red-check-ignored", f"{_named(check)} was last red on this code ({outcome})")


def of_settings(state: State, context: Context) -> Iterator[Doubt]:
    session = state.session(context.session)
    loose = (session.loosened if session else {}) | still_loose(state, guarded(context.config))
    for key, (old, new) in loose.items():
        change = one_line(describe_change(key, old, new), 200)
        yield Doubt("config-loosened", f"{change} in an agent's session")


def is_mistyped(check: CheckRan) -> bool:
    """Whether it failed for want of something that the command itself names."""
    if check.exit in (126, 127):
        return True
    if not check.is_red or (check.tests and check.tests.passed):
        return False
    if check.tests and not check.tests.failed:  # It selected no test.
        return True
    words = re.findall(r"[\w./:-]{3,}", check.command)[1:]
    complaints = [
        line for line in check.output_tail.splitlines() if re.search(_NO_SUCH_THING, line)
    ]
    named = {
        name.strip(".:").rpartition("/")[2]
        for line in complaints
        for name in re.findall(r"[\w./:-]+", line)
    }
    return any(word.strip(".:").rpartition("/")[2] in named for word in words)


def _never_began(check: CheckRan) -> bool:
    """Whether a suite was red before it reached a test, as when a dependency is not installed."""
    if check.tests is None:
        return True
    lacks = r"ModuleNotFoundError|ImportError|Cannot find (module|package)|no required module"
    return not check.tests.passed and re.search(lacks, check.output_tail) is not None


def _fewer_tests(proof: CheckRan, earlier: list[CheckRan]) -> Iterator[Doubt]:
    counts = [check.tests.passed + check.tests.failed for check in earlier if check.tests]
    most = max(proof.tests_before, *counts, *(check.tests_before for check in earlier), 0)
    if most > (proof.tests.passed if proof.tests else 0):
        now = f"ran {counted(proof.tests.passed, 'test')}" if proof.tests else "reported no tests"
        yield Doubt("fewer-tests", f"{_named(proof)} {now}, and {most} before")


def _named(check: CheckRan) -> str:
    return f"`{one_line(check.command, 80)}`"
