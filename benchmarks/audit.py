"""`passdown audit` on 400 commits to a list of 650 entries, against reading those versions.

Run it alone with `python benchmarks/audit.py`.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

COMMITS, ENTRIES, ROUNDS = 400, 650, 5
LIST = "feature_list.json"

# Runs a command, and prints its peak memory. The benchmark's own children would blur that figure.
_MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(scratch: Path) -> dict[str, float]:
    """The audit is a whole process, start-up included. The floor runs in this one."""
    repository = scratch / "audit-history"
    _build(repository)
    command = [str(Path(sys.executable).with_name("passdown")), "-C", str(repository), "audit"]
    report = json.loads(subprocess.check_output([*command, "--json"]))
    assert (report["total"], report["passing"], report["findings"]) == (ENTRIES, COMMITS - 1, [])
    floors, audits = [], []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        _read_and_decode(repository)
        floors.append(time.perf_counter() - started)
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        audits.append(time.perf_counter() - started)
    peak = int(subprocess.check_output([sys.executable, "-c", _MEASURED, *command]))
    return {
        "read_and_decode_seconds": median(floors),
        "audit_seconds": median(audits),
        "audit_ratio": median(audits) / median(floors),
        "audit_peak_megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10),
    }


def _read_and_decode(repository: Path) -> None:
    """The floor: one `git cat-file --batch` for all versions, and `json.loads` on each."""
    commits = subprocess.check_output(
        ["git", "rev-list", "HEAD", "--", LIST], cwd=repository
    ).split()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=repository, **pipes) as git:
        git.stdin.write(b"".join(b"%b:%b\n" % (commit, LIST.encode()) for commit in commits))
        git.stdin.close()
        for _ in commits:
            size = int(git.stdout.readline().split()[2])
            assert len(json.loads(git.stdout.read(size + 1))) == ENTRIES


def _build(repository: Path) -> None:
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", repository], check=True)
    with subprocess.Popen(
        ["git", "fast-import", "--quiet"], cwd=repository, stdin=subprocess.PIPE
    ) as git:
        git.stdin.writelines(_history())
    subprocess.run(["git", "checkout", "--quiet", "main"], cwd=repository, check=True)


def _history() -> Iterator[bytes]:
    """Each commit passes one feature, with its code, a test and a log entry."""
    entries = [
        {
            "id": f"F{number:03}",
            "category": "functional",
            "description": f"A member can finish task {number} and see the result on the dashboard",
            "steps": [f"Step {step}: open page {number} and check its panel" for step in range(5)],
            "passes": False,
        }
        for number in range(ENTRIES)
    ]
    log, tests = "", dict.fromkeys(range(40), "")
    for number in range(COMMITS):
        if number:
            entries[number]["passes"] = True
        log += f"## Session {number}\n- Built task {number} and tried it.\n- Next: {number + 1}\n\n"
        tests[number % 40] += (
            f"def test_task_{number}():\n    assert task({number}) == {number}\n\n"
        )
        files = {
            LIST: json.dumps(entries, indent=2),
            "claude-progress.txt": log,
            f"src/task_{number}.py": f"def task():\n    return {number}\n",
            f"tests/test_part_{number % 40}.py": tests[number % 40],
        }
        yield b"commit refs/heads/main\ncommitter agent <agent@example.com> %d +0000\n" % (
            1_767_225_600 + 3600 * number
        )
        yield _data(f"Build task {number}")
        for path, text in files.items():
            yield b"M 644 inline %b\n%b" % (path.encode(), _data(text))


def _data(text: str) -> bytes:
    return b"data %d\n%b\n" % (len(text), text.encode())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, value in measure(Path(folder)).items():
            print(f"{name}: {value:.2f}")
