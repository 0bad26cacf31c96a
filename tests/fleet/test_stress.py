"""A large fleet lands a plan that is full of trouble, and is killed twice on the way."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest
from team_support import new_database

from support import PASSDOWN, Repo

pytestmark = pytest.mark.stress

FEATURES = int(os.environ.get("FLEET_FEATURES", "60"))  # In groups of ten: A0 to A9, B0 to B9...
WORKERS = int(os.environ.get("FLEET_WORKERS", "18"))
PATIENCE_SECONDS = 1200

# Each session writes a line of its own, and then says so outside the project.
AGENT = r"""
f=$(sed -n '1s/.*Work on \([^,]*\),.*/\1/p'); group=${f%?}; line="$f works $$ $(date +%s)"
echo "$line" >> $f.txt && echo "$line" >> "$OUT/written"
case $f in
  ?[01]) { grep -s '^[A-Z]' $group.txt; echo $f; } | sort -u > "$OUT/$f"; cp "$OUT/$f" $group.txt ;;
  ?[23]) test -f ${group}2.txt -a -f ${group}3.txt && echo mended > $group-both.txt ;;
esac
case $f in
  ?9) passdown check && passdown pass $f --observed ok ;;
  *) passdown done "$f works" ;;
esac
"""
# At the gate, every fourth run fails.
FLAKY = """
test "$PASSDOWN_WORKER" = gate || exit 0
echo >> "$OUT/runs-$PASSDOWN_PORT"
test $(($(wc -l < "$OUT/runs-$PASSDOWN_PORT") % 4)) != 1
"""


def group_of_ten(name, earlier):
    """0 and 1 conflict, 2 and 3 are red together, and 6 to 8 build on others."""
    apart = f"test ! -f {name}2.txt -o ! -f {name}3.txt -o -f {name}-both.txt"
    checks = {
        0: [f"grep -qx {name}0 {name}.txt"],
        1: [f"grep -qx {name}1 {name}.txt"],
        2: [apart],
        4: [] if earlier else ["sh flaky.sh"],
    }
    needs = {6: [f"{name}4", f"{name}5"], 7: [f"{name}6", f"{name}1"], 8: earlier}
    for number in range(10):
        id, first = f"{name}{number}", needs.get(number, [])
        files = [f"grep -q works {each}.txt" for each in [id, *first]]
        verify = " && ".join(files + checks.get(number, []))
        entry = {"id": id, "description": f"Part {id}", "verify": verify, "passes": False}
        yield entry | {"depends_on": first}


@pytest.fixture
def origin(tmp_path, monkeypatch):
    monkeypatch.setenv("OUT", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    plan = []
    for name in "ABCDEF"[: FEATURES // 10]:
        plan += group_of_ten(name, [plan[-4]["id"]] if plan else [])
    repo = Repo.create(tmp_path / "origin")
    repo.write("features.json", json.dumps(plan, indent=2) + "\n")
    repo.write("flaky.sh", FLAKY)
    repo.write("../agent.sh", AGENT)
    repo.commit_all("Plan")
    repo.run("init")
    repo.configure(prove=False)
    return repo


def start(repo, *options):
    command = [PASSDOWN, "run", "--json", "--agent", f"sh {repo.path.parent}/agent.sh", *options]
    with open(f"{repo.path}.log", "a") as log:
        return psutil.Popen(command, cwd=repo.path, stdout=subprocess.PIPE, stderr=log)


def log_of(repo):
    return repo.read(f"../{repo.path.name}.log")


def kill_everything(loops):
    """git and the keeper too. All are stopped first, so that none sees another die."""
    stopped, found = set(), set(loops)
    while found:
        for process in found:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        stopped |= found
        alive = [loop for loop in loops if loop.is_running()]
        found = {child for loop in alive for child in loop.children(recursive=True)} - stopped
    for process in stopped:
        with suppress(psutil.NoSuchProcess):
            is_the_remotes = process.cwd().endswith("remote.git")  # It stands for another machine.
            process.send_signal(signal.SIGCONT if is_the_remotes else signal.SIGKILL)
    for loop in loops:
        loop.communicate()


def land_through_two_kills(clones, *options):
    def landings():
        return sum(log_of(clone).count(" has landed on ") for clone in clones)

    def logs():
        return "\n".join(log_of(clone)[-3000:] for clone in clones)

    deadline = time.monotonic() + PATIENCE_SECONDS
    for share, delay in ((0.1, 0.3), (0.5, 1.1)):
        loops = [start(clone, *options) for clone in clones]
        try:
            while landings() < share * FEATURES:
                ended = [loop.stdout.read() for loop in loops if loop.poll() is not None]
                assert not ended and time.monotonic() < deadline, f"{ended}\n{logs()}"
                time.sleep(0.2)
            time.sleep(delay)
        finally:
            kill_everything(loops)
    loops = [start(clone, *options) for clone in clones]
    try:
        for loop in loops:
            output, _ = loop.communicate(timeout=deadline - time.monotonic())
            assert json.loads(output).get("stop") == "done", f"{output}\n{logs()}"
    finally:
        kill_everything([loop for loop in loops if loop.poll() is None])


def assert_always_green(repo, scratch):
    """Runs the checks of what passes at each commit to which the trunk was moved."""
    checkout, passed = repo.clone(scratch), set()
    for commit in reversed(repo.git("reflog", "--format=%H", "main").split()):
        checkout.git("checkout", "-q", commit)
        passing = [entry for entry in json.loads(checkout.read("features.json")) if entry["passes"]]
        assert passed <= {entry["id"] for entry in passing}, commit
        passed = {entry["id"] for entry in passing}
        assert {file.stem for file in scratch.glob("[A-F][0-9].txt")} == passed, commit
        script = "\n".join(f"{entry['verify']} || echo {entry['id']}" for entry in passing)
        red = subprocess.check_output(script, shell=True, cwd=scratch, text=True)
        assert not red, commit
    assert len(passed) == FEATURES


def work_on(repo, *branches):
    """The lines that sessions wrote."""
    return repo.git("grep", "-h", "works", *branches, "--", "[A-F][0-9].txt").splitlines()


def assert_nothing_lost(clones):
    """What another machine took over after a kill stays on its branch."""
    kept = set()
    for clone in clones:
        kept.update(work_on(clone, *clone.git("branch", "--format=%(refname)").split()))
    assert set(clones[0].read("../written").splitlines()) <= kept


def assert_all_landed_once(repo):
    assert repo.git("status", "--porcelain") == ""
    repo.run("verify")
    lines = work_on(repo, "main")
    assert len(lines) == len(set(lines))
    events = [json.loads(line) for line in repo.stored().splitlines()]
    landed = [event["data"] for event in events if event["type"] == "feature.landed"]
    assert len(landed) == len({each["feature"] for each in landed}) == FEATURES


def assert_met_every_trouble(clones):
    """By the logs, since a refusal stays on its branch if another machine does the work anew."""
    logs = "".join(map(log_of, clones))
    met = {sign: logs.count(sign) for sign in ("it conflicts with", "merged with main", "is flaky")}
    print(met)
    assert all(met.values())


def test_a_fleet_lands_everything_once_and_the_trunk_stays_green(origin, tmp_path):
    land_through_two_kills([origin], "--workers", str(WORKERS))

    assert_always_green(origin, tmp_path / "scratch")
    assert_all_landed_once(origin)
    assert_nothing_lost([origin])
    assert_met_every_trouble([origin])
    assert origin.git("branch", "--no-merged") == ""


def test_two_clones_do_so_through_postgresql_and_a_remote(origin, tmp_path, monkeypatch):
    remote = origin.clone(tmp_path / "remote.git", "--bare")
    remote.git("config", "core.logAllRefUpdates", "true")
    clones = [remote.clone(tmp_path / name) for name in ("one", "two")]

    with new_database() as hub:
        monkeypatch.setenv("PASSDOWN_HUB", hub)
        land_through_two_kills(clones, "--workers", str(WORKERS // 2), "--remote", "origin")

        assert_always_green(remote, tmp_path / "scratch")
        assert_nothing_lost(clones)
        assert_met_every_trouble(clones)
        for clone in clones:
            assert " has landed on " in log_of(clone)
            assert clone.git("rev-parse", "main") == remote.git("rev-parse", "main")
            assert_all_landed_once(clone)
