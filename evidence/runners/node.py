"""Node's own runner, `node --test`, with its `spec` or its `tap` reporter."""

from collections.abc import Iterator

from passdown.evidence.runners.runner import NUMBER, Runner, Sighting, lines
from passdown.model.checks import Tests

_SUMMARY = (
    rf"^([#ℹ]) tests \d+\n(?:\1 suites \d+\n)?\1 pass ({NUMBER})\n\1 fail ({NUMBER})$"
    rf"(?:\n\1 cancelled ({NUMBER}))?(?:\n\1 skipped ({NUMBER}))?(?:\n\1 todo ({NUMBER}))?"
)


def _read(output: str) -> Iterator[Sighting]:
    since = 0
    for summary in lines(_SUMMARY, output):
        passed, failed, cancelled, skipped, todo = map(int, summary.groups("0")[1:])
        opening = output.rfind("TAP version ", since, summary.start()) if summary[1] == "#" else -1
        start = summary.start() if opening < 0 else opening
        tests = Tests(passed, failed + cancelled, skipped + todo)
        yield Sighting(tests, start, summary.end(), lone=opening < 0 and summary[6] is None)
        since = summary.end()


NODE = Runner(
    name="node",
    signs=("# pass ", "ℹ pass "),
    read=_read,
    tests=(r"(?:test/.*|test-[^/]*|[^/]*[-_]test)\.[cm]?[jt]s",),
    settings=(r"node\.config\.json",),
)
