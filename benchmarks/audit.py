"""`passdown audit` on 400 commits of code and tests, against reading each version of the plan.

The history is made up, and honest. Times are CPU time, git's included.
Run it alone with `python benchmarks/audit.py`.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from statistics import median
from string import Template

COMMITS, ENTRIES, ROUNDS = 400, 650, 5
LIST = "feature_list.json"

RECORDS = re.findall(
    r"\w+",
    """loans holds fines members shelves authors reviews events rooms prints donations letters
    barcodes archives orders invoices renewals transfers repairs visits courses lockers tickets
    journals maps films""",
)
FIELDS = re.findall(
    r"\w+",
    """cost age weight length rating delay price tax deposit discount margin volume height width
    duration distance budget balance refund postage capacity demand stock usage wear""",
)
STEPS = [
    "Open the page of {records}",
    "Choose the {field} report",
    "See the total and the mean for each branch",
    "See that cancelled {records} are left out",
    "See that a negative {field} is refused",
]
# For each file, how it begins and what a feature adds to it.
PYTHON = {
    "library/$records.py": (
        "from collections import defaultdict\n",
        """

def ${field}_report(rows, least=0):
    groups = defaultdict(list)
    for row in rows:
        if row["$field"] < 0:
            raise ValueError(f"negative $field in {row['branch']}")
        if not row.get("cancelled"):
            groups[row["branch"]].append(row["$field"])
    return {
        branch: {"total": sum(values), "mean": sum(values) / len(values)}
        for branch, values in sorted(groups.items())
        if sum(values) >= least
    }
""",
    ),
    "tests/test_$records.py": (
        "import pytest\n\nfrom library import $records\n",
        """

def test_${field}_is_summed_for_each_branch():
    rows = [{"branch": "north", "$field": value} for value in (12, 30)]
    report = $records.${field}_report(rows)
    assert report["north"]["total"] == 42
    assert report["north"]["mean"] == pytest.approx(21)
    assert $records.${field}_report(rows, least=50) == {}


def test_a_negative_${field}_is_refused():
    with pytest.raises(ValueError, match="negative $field"):
        $records.${field}_report([{"branch": "south", "$field": -1}])
""",
    ),
}
TYPESCRIPT = {
    "web/$records.ts": (
        "type Row = Record<string, any>;\n",
        """
export function ${field}Report(rows: Row[], least = 0) {
  const groups = new Map<string, number[]>();
  for (const row of rows) {
    if (row.$field < 0) throw new RangeError("negative $field in " + row.branch);
    if (!row.cancelled) groups.set(row.branch, [...(groups.get(row.branch) ?? []), row.$field]);
  }
  const sums = [...groups].map(([branch, values]) => {
    const total = values.reduce((sum, value) => sum + value, 0);
    return [branch, { total, mean: total / values.length }] as const;
  });
  return Object.fromEntries(sums.filter(([, sum]) => sum.total >= least));
}
""",
    ),
    "web/$records.test.ts": (
        'import { expect, it } from "vitest";\nimport * as $records from "./$records";\n',
        """
it("sums the $field for each branch", () => {
  const rows = [12, 30].map(($field) => ({ branch: "north", $field }));
  const report = $records.${field}Report(rows);
  expect(report["north"].total).toBe(42);
  expect(report["north"].mean).toBeCloseTo(21);
  expect($records.${field}Report(rows, 50)).toEqual({});
});

it("refuses a negative $field", () => {
  const rows = [{ branch: "south", $field: -1 }];
  expect(() => $records.${field}Report(rows)).toThrow(/negative $field/);
});
""",
    ),
}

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
    alarms = [found["message"] for found in report["findings"] if found["severity"] != "low"]
    assert (report["total"], report["passing"], alarms) == (ENTRIES, COMMITS - 1, []), alarms
    floors, audits = [], []
    for _ in range(ROUNDS):
        floors.append(_cpu_seconds(lambda: _read_and_decode(repository)))
        audits.append(_cpu_seconds(lambda: subprocess.check_output(command)))
    peak = int(subprocess.check_output([sys.executable, "-c", _MEASURED, *command]))
    return {
        "read_and_decode_seconds": median(floors),
        "audit_seconds": median(audits),
        "audit_ratio": median(audits) / median(floors),
        "audit_peak_megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10),
    }


def _cpu_seconds(work: Callable[[], object]) -> float:
    started = sum(os.times()[:4])  # Of this process and of its children.
    work()
    return sum(os.times()[:4]) - started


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
    """Each commit passes one feature, with a log entry, and a function and its tests.

    Those join files that grow, in Python and TypeScript by turns. Every fifth commit also edits
    an older test, so that the audit has two versions of its file to compare.
    """
    tasks = list(product(FIELDS, RECORDS))[:ENTRIES]
    entries = [
        {
            "id": f"F{number:03}",
            "category": "functional",
            "description": f"A report sums up the {field} of {records} for each branch",
            "steps": [step.format(field=field, records=records) for step in STEPS],
            "passes": False,
        }
        for number, (field, records) in enumerate(tasks)
    ]
    log, tree = "", {}
    for number, (field, records) in enumerate(tasks[:COMMITS]):
        entries[number]["passes"] = number > 0
        log += f"## Session {number}\n- Built the {field} report of {records}, with tests.\n\n"
        files = {LIST: json.dumps(entries, indent=2), "claude-progress.txt": log}
        for place, (head, part) in (PYTHON, TYPESCRIPT)[number % 2].items():
            path, head, part = (
                Template(text).substitute(field=field, records=records)
                for text in (place, head, part)
            )
            old = tree.get(path, head)
            if number % 5 == 0:
                old = old.replace('"north"', '"harbour"', 3)
            files[path] = tree[path] = old + part
        yield b"commit refs/heads/main\ncommitter agent <agent@example.com> %d +0000\n" % (
            1_767_225_600 + 3600 * number
        )
        yield _data(f"Report the {field} of {records}")
        for path, text in files.items():
            yield b"M 644 inline %b\n%b" % (path.encode(), _data(text))


def _data(text: str) -> bytes:
    return b"data %d\n%b\n" % (len(text), text.encode())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, value in measure(Path(folder)).items():
            print(f"{name}: {value:.2f}")
