"""Python's unittest, which Django's runner uses too."""

import re
from collections.abc import Iterator

from passdown.evidence.runners.runner import NUMBER, Runner, Sighting, lines
from passdown.model.checks import Tests

_SUMMARY = rf"^(-{{70}}\n)?Ran ({NUMBER}) tests? in [\d.]+s\n\n(?:OK|FAILED|NO TESTS RAN)\b(.*)"
_FAILURE = r"^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): "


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


UNITTEST = Runner(name="unittest", signs=("Ran ",), read=_read, tests=(r"test[^/]*\.py",))
