"""Eight workers against one, on independent features whose agent mostly sleeps."""

import json
import os
import subprocess

from benchmarks.bench import Bench, run

FEATURES, WORKERS, AGENT_SECONDS = 32, 8, 20

_AGENT = """
feature=$(sed -n '1s/.*Work on \\([^,]*\\),.*/\\1/p')
sleep {seconds}
echo works > $feature.txt
passdown done "$feature works"
"""


def _feature(id: str) -> dict[str, object]:
    check = f"grep -q works {id}.txt"
    return {"id": id, "description": f"Part {id}", "verify": check, "passes": False}


def land_plan(bench: Bench, workers: int) -> tuple[float, float]:
    """The seconds until all has landed, by the clock and of CPU time."""
    folder = bench.scratch / f"fleet-{workers}"
    folder.mkdir()
    ids = [f"F{number:02}" for number in range(FEATURES)]
    plan = [_feature(id) for id in ids]
    (folder / "features.json").write_text(json.dumps(plan, indent=2))
    for git in (["init"], ["add", "-A"], ["commit", "-q", "-m", "Start"]):
        run(["git", *git], folder)
    run(bench.passdown("init"), folder)
    script = bench.scratch / "agent.sh"
    script.write_text(_AGENT.format(seconds=AGENT_SECONDS))
    command = bench.passdown("run", "--json", "--workers", str(workers), "--agent", f"sh {script}")
    variables = os.environ | {"PATH": f"{bench.programs}{os.pathsep}{os.environ['PATH']}"}

    before = os.times()
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    after = os.times()
    if done.returncode or sorted(json.loads(done.stdout)["landed"]) != ids:
        raise RuntimeError(f"The plan did not land: {done.stdout}{done.stderr}")
    user = after.children_user - before.children_user
    return after.elapsed - before.elapsed, user + after.children_system - before.children_system


def measure(bench: Bench) -> dict[str, float]:
    alone, _ = land_plan(bench, 1)
    together, cpu = land_plan(bench, WORKERS)
    return {
        "1 worker, s": alone,
        f"{WORKERS} workers, s": together,
        "CPU time for a feature, with its agent and its landing, s": cpu / FEATURES,
        "times as fast (target 6.5)": alone / together,
    }
