"""`inbox`, `report`, `resume`, `blame` and `pass`, at the usual size and at ten times that."""

import json
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import journals
from benchmarks.bench import Bench, race, run

ROUNDS = 7

Timer = Callable[[], float]


def measure(bench: Bench) -> dict[str, float]:
    cases: dict[str, tuple[Callable[[Bench, int], Timer], int]] = {
        "inbox, {:,} events": (partial(_on_a_journal, "inbox"), 1_000),
        "report, {:,} events": (partial(_on_a_journal, "report"), 1_000),
        "resume, {:,} tool calls": (_resume, 500),
        "blame, {:,} commits": (_blame, 30),
        "pass, {:,} changed tests": (_pass, 20),
    }
    figures = {}
    for label, (prepare, usual) in cases.items():
        ms = race({label.format(n): prepare(bench, n) for n in (usual, 10 * usual)}, ROUNDS)
        figures |= {f"{name}, ms": value for name, value in ms.items()}
    return figures


def _on_a_journal(command: str, bench: Bench, events: int) -> Timer:
    """Every event is of the last day, and something waits for each 200 of them."""
    folder = journals.build(bench.scratch / f"{command}-{events}", events)
    for number in range(1, events // 200 + 1):
        run(bench.passdown("start", f"F{201 - number}"), folder)
        run(bench.passdown("note", "It needs a key", "--blocker"), folder)
        run(bench.passdown("end", "--state", "Blocked", "--next", "Ask"), folder)
    return partial(run, bench.passdown(command), folder)


def _resume(bench: Bench, calls: int) -> Timer:
    """A transcript of Claude Code's, with 4 KB of output for each call."""
    folder = bench.project(f"resume-{calls}")
    messages: list[tuple[str, object]] = [("user", "Add a --csv flag to the report")]
    for number in range(calls):
        call = {
            "type": "tool_use",
            "id": f"t{number}",
            "name": "Bash",
            "input": {"command": "make"},
        }
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": "built\n" * 680}
        messages += [("assistant", [call]), ("user", [result])]
    file = Path.home() / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(folder)) / "a.jsonl"
    file.parent.mkdir(parents=True)
    records = ({"type": who, "cwd": str(folder), "message": {"content": c}} for who, c in messages)
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return partial(run, bench.passdown("resume"), folder)


def _blame(bench: Bench, commits: int) -> Timer:
    """The check takes no time, so this is what `blame` adds to it."""
    folder = bench.project(f"blame-{commits}")
    run(bench.passdown("check", "-f", "F001", "--", "grep", "works", "app.txt"), folder)
    run(bench.passdown("pass", "F001", "--observed", "It works"), folder)
    for number in range(commits):
        (folder / "app.txt").write_text(f"{'works' if number < commits // 3 else 'fails'} {number}")
        run(["git", "commit", "-qam", f"Change {number}"], folder)
    return partial(run, bench.passdown("blame", "F001"), folder)


def _pass(bench: Bench, tests: int) -> Timer:
    """Each test gains an assertion. They lie ten to a file."""
    folder = bench.project(f"pass-{tests}")

    def write_tests(body: str) -> None:
        for part in range(tests // 10):
            text = "".join(f"def test_{n}():\n{body.format(n)}\n\n" for n in range(10))
            (folder / f"test_part_{part}.py").write_text(f"from app import double\n\n\n{text}")

    write_tests("    assert double({0}) == {0} + {0}\n")
    run(["git", "add", "-A"], folder)
    run(["git", "commit", "-qm", "Add tests"], folder)
    run(bench.passdown("start", "F001"), folder)
    (folder / "app.py").write_text("def double(number):\n    return 2 * number\n")
    write_tests("    assert double({0}) == {0} + {0}\n    assert double(-{0}) <= 0\n")

    def timed() -> float:
        pytest = (sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider")
        run(bench.passdown("check", "--", *pytest), folder)
        milliseconds = run(bench.passdown("pass", "F001", "--observed", "It doubles"), folder)
        run(bench.passdown("fail", "F001", "--why", "To measure it again"), folder)
        return milliseconds

    return timed
