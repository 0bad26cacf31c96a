"""Python's unittest, which Django's runner uses too."""

import re
from collections.abc import Iterator
from pathlib import Path

from passdown.evidence.runners.runner import NUMBER, Call, Case, Runner, Sighting, found, lines
from passdown.model.checks import Tests

_SUMMARY = rf"^(-{{70}}\n)?Ran ({NUMBER}) tests? in [\d.]+s\n\n(?:OK|FAILED|NO TESTS RAN)\b(.*)"
_FAILURE = r"^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): "
_TEST = r"(\w+) \((?!unittest\.loader)([\w.]+)\)"


def _read(output: str) -> Iterator[Sighting]:
    since = 0
    for summary in lines(_SUMMARY, output):
        before = output[since : summary.start()]
        ran = int(summary[2])
        told = {name: int(n) for name, n in re.findall(rf"(\w[\w ]*)=({NUMBER})", summary[3][:200])}
        failed = sum(told.get(name, 0) for name in ("failures", "errors", "unexpected successes"))
        skipped = told.get("skipped", 0) + told.get("expected failures", 0)
        # Each subtest that fails or is skipped is counted, but only their test as having run.
        passed = max(ran - failed - skipped, 0)
        if 0 < ran < skipped and not failed:
            passed = 1
        lone = not summary[1] or bool(failed and not any(lines(_FAILURE, before)))
        # Nothing opens a run. But where several tests left only their marks, they printed nothing.
        marks = lines(r"^[.sx]+\n\Z|^\w+ \([\w.]+\) \.\.\. (?:ok|skipped .*|expected .*)\n", before)
        silent = 1 < ran == sum(1 if " " in mark[0] else len(mark[0]) - 1 for mark in marks)
        yield Sighting(Tests(passed, failed, skipped), *summary.span(), lone, not (silent or lone))
        since = summary.end()


def _cases(output: str) -> Iterator[Case]:
    """With `-v`, a test's own output stands between its name and its result."""
    progress = re.split(f"(?m)^{_TEST}(?= \\.\\.\\. |$)", output)
    for method, place, rest in zip(progress[1::3], progress[2::3], progress[3::3], strict=True):
        rest = re.split(r"\n(?:={70}|-{70})\n", rest)[0]
        if re.search(r"(?m)(?:^|\.\.\. )(?:skipped .*|expected failure)$", rest):
            yield _name(method, place), "skipped"
        elif re.search(r"(?m)ok$", rest):
            yield _name(method, place), "passed"
    for failure in lines(_FAILURE + _TEST, output):
        yield _name(failure[1], failure[2]), "failed"


def _name(method: str, place: str) -> str:
    """Before Python 3.11, the place ends with the class."""
    return f"{place.removesuffix(f'.{method}')}.{method}"


def _focus(call: Call) -> list[str]:
    packages = [f"{up}/__init__.py" for file in call.files for up in Path(file).parents[:-1]]
    is_discovered = all(call.read_file(each) is not None for each in packages)
    is_plain = not call.operands("-k") and "load_tests" not in call.settings(*packages)
    going_on = [word for word in call.arguments if word not in ("-f", "--failfast")]
    return [*going_on, "-v", *(call.files if is_discovered and is_plain else [])]


UNITTEST = Runner(
    name="unittest",
    signs=("Ran ",),
    read=_read,
    cases=_cases,
    unloaded=found(r"^ImportError: Failed to import test module: (\S+)"),
    program="-m unittest",
    focus=_focus,
    tests=(r"test[^/]*\.py",),
)
