"""`go test`. Without `-v` or `-json` it names no test that passes, and a package counts as one."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from msgspec import DecodeError, Struct, json

from passdown.evidence.runners.runner import NO_TESTS, Runner, Sighting, lines
from passdown.model.checks import Tests

_PACKAGE_SUMMARY = r"^(ok|FAIL|\?) *\t\S+[\t ](?:[\d.]+s|\(cached\)|\[[a-z ]+\]).*"
_RESULT = r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$"
_STEP = r"=== RUN   [^/\s]+$|--- FAIL: |(=== (?:RUN|CONT|NAME) |--- (?:PASS|SKIP): )"


class _GoEvent(Struct, rename="pascal"):
    package: str = ""
    output: str = ""


def _read(output: str) -> Iterator[Sighting]:
    yield from _packages(output)
    events = list(lines(r'^\{"(?:Time|Action)":.*', output))
    printed: dict[str, list[str]] = {}
    for line in events:
        with suppress(DecodeError):
            event = json.decode(line[0], type=_GoEvent)
            printed.setdefault(event.package, []).append(event.output)
    runs = [run.tests for parts in printed.values() for run in _packages("".join(parts))]
    if runs:
        yield Sighting(sum(runs, NO_TESTS), events[0].start(), events[-1].end())


def _packages(output: str) -> Iterator[Sighting]:
    since = 0
    steps = lines(_STEP, output)
    step = next(steps, None)
    for summary in lines(_PACKAGE_SUMMARY, output):
        while step and step.start() < summary.end():
            step = next(steps, None)
        if step and step[1]:
            continue  # A test goes on after this line, so that test printed it.
        opening = output.find("=== RUN ", since, summary.start())
        tests = _tests(output[since : summary.start()], summary)
        yield Sighting(tests, summary.start() if opening < 0 else opening, summary.end())
        since = summary.end()


def _tests(before: str, summary: re.Match[str]) -> Tests:
    results = [(result[1], result[2]) for result in lines(_RESULT, before)]
    parents = {name.rpartition("/")[0] for _, name in results}
    told = Counter(outcome for outcome, name in results if name not in parents)
    # A `TestMain` that drops the status makes a package "ok" right after its own "FAIL".
    if summary[1] == "FAIL" or (told["FAIL"] and before.endswith("\nFAIL\n")):
        return Tests(told["PASS"], told["FAIL"] or 1, told["SKIP"])
    if told["PASS"] or told["SKIP"]:
        return Tests(told["PASS"], 0, told["SKIP"])
    only_listed = re.fullmatch(
        r"(?:Test|Example|Benchmark|Fuzz)\w*", before[:-1].rpartition("\n")[2]
    )
    return NO_TESTS if only_listed or "[no test" in summary[0] else Tests(1, 0, 0)


GO = Runner(
    name="go",
    signs=("\t", '"Action":'),
    read=_read,
    tests=(r"[^/]*_test\.go",),
    settings=(r"go\.(?:mod|work)",),
    expected=("testdata/.*", r"[^/]*\.golden"),
)
