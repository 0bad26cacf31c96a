"""What `check` adds to a command, in a repository of 20,000 files."""

import json
from functools import partial

from benchmarks.bench import Bench, race, run
from benchmarks.journals import feature_list

FILES, ROUNDS = 20_000, 25


def measure(bench: Bench) -> dict[str, float]:
    folder = bench.scratch / "many-files"
    for number in range(FILES):
        file = folder / f"src/part_{number % 400}/module_{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"VALUE = {number}\n")
    (folder / "features.json").write_text(json.dumps(feature_list(), indent=2))
    for git in (["init"], ["add", "-A"], ["commit", "-q", "-m", "Start"]):
        run(["git", *git], folder)
    run(bench.passdown("init"), folder)
    run(bench.passdown("start"), folder)
    for number in range(5):
        (folder / f"src/part_{number}/module_{number}.py").write_text("VALUE = None\n")
    commands = {
        "git status": ["git", "status"],
        "note": bench.passdown("note", "A step is done"),
        "the command alone": ["test", "-d", "src"],
        "check": bench.passdown("check", "--", "test", "-d", "src"),
    }
    ms = race({name: partial(run, command, folder) for name, command in commands.items()}, ROUNDS)
    added, allowed = ms["check"] - ms["the command alone"], ms["note"] + 3 * ms["git status"]
    figures = {f"{name}, ms": value for name, value in ms.items()}
    return figures | {"added / (note + 3 git status) (target 1)": added / allowed}
