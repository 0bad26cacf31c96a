"""The Test Anything Protocol, and the summary that `prove` makes of it."""

import re
from collections.abc import Iterator

from passdown.evidence.runners.runner import NUMBER, Case, Runner, Sighting, lines
from passdown.model.checks import Tests

_LINE = (
    rf"^(?:(?P<version>TAP version \d+)|1\.\.(?P<plan>{NUMBER})(?: *#.*)?"
    r"|(?P<point>(?:not )?ok)(?: (?! *\t).*)?|(?P<bail>Bail out!).*)$"
)
_PROVE = rf"^Files=\d+, Tests=({NUMBER}), .*\nResult: (\w+)"


def _read(output: str) -> Iterator[Sighting]:
    for stream in _streams(output):
        points = [line for line in stream if line["point"]]
        plan = next((int(line["plan"]) for line in stream if line["plan"]), None)
        # Any program may say "ok", or print a range.
        if plan == 0 or (points and (plan or stream[0]["version"])):
            ran = [p["point"] for p in points if not re.search(r"(?i)(?<!\\)# *(skip|todo)", p[0])]
            unreported = max((plan or 0) - len(points), 0)
            if not unreported and any(line["bail"] for line in stream):
                unreported = 1
            tests = Tests(ran.count("ok"), ran.count("not ok") + unreported, len(points) - len(ran))
            yield Sighting(tests, stream[0].start(), stream[-1].end())
    since = 0
    for summary in lines(_PROVE, output):
        before = output[since : summary.start()]
        failed = sum(map(int, re.findall(rf" Tests: \d+ Failed: ({NUMBER})\)", before)))
        tests = Tests(max(int(summary[1]) - failed, 0), failed or int(summary[2] == "FAIL"), 0)
        first_file = next(lines(r"^\S+ \.\.+ ", before), None)
        yield Sighting(tests, since + (first_file.start() if first_file else 0), summary.end())
        since = summary.end()


def _cases(output: str) -> Iterator[Case]:
    for point in lines(
        r"^(not )?ok \d+ (?:- )?(.+?)(?: # (?i:(skip|todo)).*| # time=.*)?$", output
    ):
        yield point[2], "skipped" if point[3] else "failed" if point[1] else "passed"


def _streams(output: str) -> Iterator[list[re.Match[str]]]:
    """A stream has one plan, before its test points or after them."""
    stream: list[re.Match[str]] = []
    plan = None
    points = 0
    for line in lines(_LINE, output):
        is_full = plan is not None and (line["plan"] or (line["point"] and points >= plan))
        is_chatter = (
            line["plan"] and points and int(line["plan"]) != points and stream[-1][0] == "ok"
        )
        if stream and (line["version"] or is_full or is_chatter):
            yield stream
            stream = []
            plan = None
            points = 0
        stream.append(line)
        if line["plan"]:
            plan = int(line["plan"])
        if line["point"]:
            points += 1
    if stream:
        yield stream


TAP = Runner(
    name="tap",
    signs=("1..", "TAP version ", "Files="),
    read=_read,
    cases=_cases,
    tests=(r"[^/]*\.(?:t|bats)",),
    settings=(r"\.proverc", r"\.taprc"),
)
