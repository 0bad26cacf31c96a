"""Many processes in one work tree."""

import re
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, suppress

import pytest
from durability_support import fork, list_says, wait

from support import PASSDOWN

WRITERS = 27

# Each call goes through the whole command line, and opens the journal afresh.
WRITER = """
import sys
from passdown.cli.main import run
writer, events = sys.argv[1], int(sys.argv[2])
print(flush=True)
sys.stdin.read()
for number in range(events):
    text = f"writer {writer} event {number}"
    add = ["feature", "add", text, "--id", f"W{writer}.{number}"]
    status = run(["note", text] if (int(writer) + number) % 9 else add)
    assert status == 0, status
"""


@pytest.mark.parametrize("events", [2, pytest.param(40, marks=pytest.mark.stress)])
def test_writers_that_are_first_in_a_fresh_clone_all_succeed(repo, tmp_path, events):
    clone = repo.clone(tmp_path / "clone")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with ExitStack() as stack:
        commands = ([sys.executable, "-c", WRITER, str(n), str(events)] for n in range(WRITERS))
        writers = [
            stack.enter_context(subprocess.Popen(command, cwd=clone.path, **pipes))
            for command in commands
        ]
        for writer in writers:
            writer.stdout.readline()
        for writer in writers:
            writer.stdin.close()
        looks = _watch_the_views(clone, writers)
        assert [(w.returncode, w.stderr.read()) for w in writers] == [(0, b"")] * WRITERS

    data = [event["data"] for event in clone.events()]
    texts = [item.get("text") or item.get("description") for item in data]
    wanted = [f"writer {w} event {n}" for w in range(WRITERS) for n in range(events)]
    assert Counter(text for text in texts if str(text).startswith("writer")) == Counter(wanted)
    assert len(clone.events("--type", "session.started")) == 1
    steps = [texts.index(step) for step, _ in looks if step]
    assert steps == sorted(steps), "the handoff note went back in time"
    assert [size for _, size in looks] == sorted(size for _, size in looks), "the list did"
    assert clone.run("verify", "--json").json["notices"] == []
    print(f"{WRITERS} writers, {len(wanted)} events, {len(looks)} different views seen")


def _watch_the_views(repo, writers):
    looks, handoff = [], repo.path / "HANDOFF.md"
    for writer in writers:
        while writer.poll() is None:
            step = handoff.exists() and re.search(r"writer \d+ event \d+", handoff.read_text())
            look = (step[0] if step else None, repo.read("features.json").count('"id"'))
            looks += [look] * (looks[-1:] != [look])
            with suppress(subprocess.TimeoutExpired):
                writer.wait(0.005)
    return looks


def test_passes_readers_and_rebuilds_at_once_leave_the_views_right(repo):
    passes = [["pass", f"F0{n}", "--manual", "--observed", "seen"] for n in range(1, 5)]
    others = [["status"], ["rebuild"], ["verify"], ["note", "meanwhile"]]
    pids = [fork(repo, command) for pair in zip(passes, others, strict=True) for command in pair]
    assert [wait(pid) for pid in pids] == [0] * 8
    assert list_says(repo) == repo.passing() == ["F01", "F02", "F03", "F04"]
    assert len(repo.events("--type", "note")) == 1


def test_a_running_check_holds_no_lock(repo):
    repo.spawn("check", "--", PASSDOWN, "note", "from inside the check", timeout=120)
    assert [event["type"] for event in repo.events()[-2:]] == ["note.added", "check.ran"]
