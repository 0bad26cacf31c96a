"""`cargo test`."""

from collections.abc import Iterator

from passdown.evidence.runners.runner import Runner, Sighting, announced, count, framed, lines
from passdown.model.checks import Tests

_SUMMARY = r"^test result: (?:ok|FAILED)\. \d+ passed; \d+ failed; .*"


def _read(output: str) -> Iterator[Sighting]:
    yield from framed(lines(r"^running \d+ tests?$", output), lines(_SUMMARY, output), _tests)
    yield from announced(r"^\d+ tests?, \d+ benchmarks?$|^  Executable .* \(.*/deps/.*\)$", output)


def _tests(summary: str) -> Tests:
    return Tests(*(count(words, summary) for words in ("passed|measured", "failed", "ignored")))


CARGO = Runner(
    name="cargo",
    signs=("test result: ", " benchmark", "  Executable "),
    read=_read,
    tests=(r"tests/.*\.rs",),
    settings=(r"Cargo\.toml", r"\.cargo/config(?:\.toml)?", r"\.config/nextest\.toml"),
)
