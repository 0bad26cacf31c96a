"""Vitest. It finds its tests and snapshots as Jest does."""

from collections.abc import Iterator

from passdown.evidence.runners.jest import JEST
from passdown.evidence.runners.runner import (
    Call,
    Case,
    Runner,
    Sighting,
    Verdict,
    announced,
    count,
    found,
    framed,
    lines,
)
from passdown.model.checks import Tests

_SUMMARY = r"^(?: Test Files  .*\n)? +Tests  (?:no tests|\d+ [\w |]+ \(\d+\))$(?:\n +Errors  .*)?"
_FILE = r"(?:\|\S+\| | \S+  )?(\S+)"  # After its project's name.
_NOTES = r"(?: \d+ms)?(?: \((?:retry|repeat) x\d+\))?(?: \d+ MB heap used)?"
_VERDICTS: dict[str, Verdict] = {"✓": "passed", "×": "failed", "FAIL ": "failed"}
_VALUED = r"-[ct]|--(?:config|reporter|project|environment|pool|testNamePattern)"
_SETTINGS = [
    f"{name}.config.{end}" for name in ("vitest", "vite") for end in ("ts", "mts", "js", "mjs")
]


def _read(output: str) -> Iterator[Sighting]:
    yield from framed(lines(r"^ RUN  v\d", output), lines(_SUMMARY, output), _tests)
    yield from announced(r"^No test files found, exiting with code", output)


def _tests(summary: str) -> Tests:
    files, _, tests = summary.partition(" Tests  ")
    failed = count("failed|errors?", tests) or count("failed", files)  # A file may fail to load.
    return Tests(count("passed", tests), failed, count("skipped|todo|expected fail", tests))


def _cases(output: str) -> Iterator[Case]:
    for line in lines(rf"^ +([✓×↓□]|FAIL ) {_FILE} > (.*?){_NOTES}$", output):
        yield f"{line[2]}::{line[3]}", _VERDICTS.get(line[1], "skipped")


def _focus(call: Call) -> list[str]:
    is_whole = call.operands(_VALUED) not in ([], ["run"]) or "thresholds" in call.settings(
        *_SETTINGS
    )
    return [*call.arguments, "--reporter=verbose", *([] if is_whole else call.files)]


VITEST = Runner(
    name="vitest",
    signs=(" Tests  ", "No test files found"),
    read=_read,
    cases=_cases,
    unloaded=found(rf"^ FAIL  {_FILE} \[ \S+ \]$"),
    program=r"vitest(?:\.mjs)?",
    focus=_focus,
    tests=JEST.tests,
    settings=(r"(?:vitest[.-](?:config|setup|workspace)|vite\.config)\.[^/]*",),
)
