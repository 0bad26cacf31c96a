"""`python -m benchmarks.resume`: resume on 200 MB transcripts, beside a parse of each line."""

import json
import os
import sys
import tempfile
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "tests/agents/resume/samples"
SIZE = 200 * 1024 * 1024
PARSE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"


def grow(tool: str, output_bytes: int, path: Path) -> None:
    """The sample's turn, again and again with new ids, and with this much output of its command."""
    first, _, turn = (SAMPLES / f"{tool}.jsonl").read_text().partition("\n")
    turn = turn.replace("....F", json.dumps("a line of output\n" * (output_bytes // 17))[1:-1])
    with path.open("w") as file:
        file.write(f"{first}\n")
        while (number := file.tell()) < SIZE:
            again = turn
            for prefix in ('"msg_', '"toolu_', '"call_', '"resp_', 'Uuid":"'):
                again = again.replace(prefix, f"{prefix}{number}")
            file.write(again)


def measure(home: str, *command: str) -> tuple[float, float]:
    """The least CPU seconds of three runs, and the peak memory in MB."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    runs = []
    for _ in range(3):
        pid = os.posix_spawn(
            sys.executable, [sys.executable, *command], {"HOME": home}, file_actions=quiet
        )
        _, status, usage = os.wait4(pid, 0)
        assert status == 0
        runs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(runs)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        path = Path(home, "transcript.jsonl")
        for tool in ("claude", "codex"):
            for output_bytes in (0, 50_000, 4_000_000):
                grow(tool, output_bytes, path)
                floor, _ = measure(home, "-c", PARSE, str(path))
                took, memory = measure(
                    home, "-m", "passdown.cli", "-C", home, "resume", "--from", str(path)
                )
                figures = f"{took:.2f} s, {took / floor:.2f} times the parse, {memory:.0f} MB"
                print(f"{tool}, outputs of {output_bytes:,} bytes: {figures}")


if __name__ == "__main__":
    main()
