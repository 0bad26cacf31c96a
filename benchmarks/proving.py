"""What the proof adds to `check`, in a project with a `node_modules` of 500 MB."""

import json
from functools import partial
from itertools import count

from benchmarks.bench import Bench, race, run

PACKAGES, FILES_EACH, FILE_BYTES, ROUNDS = 1000, 25, 20_000, 7
TEST_FILES = 10
CHECK = "python3 -B -m unittest"


def _test_file(seconds: float, condition: str) -> str:
    return (
        "import time\nimport unittest\n\nimport app\n\n\nclass T(unittest.TestCase):\n"
        f"    def test_it(self):\n        time.sleep({seconds})\n        assert {condition}\n"
    )


def measure(bench: Bench) -> dict[str, float]:
    folder = bench.scratch / "many-packages"
    for package in range(PACKAGES):
        inside = folder / f"node_modules/package-{package}"
        inside.mkdir(parents=True)
        for number in range(FILES_EACH):
            (inside / f"{number}.js").write_bytes(b";" * FILE_BYTES)
    plan = [{"id": "F01", "description": "Count on", "verify": CHECK, "passes": False}]
    (folder / "features.json").write_text(json.dumps(plan, indent=2))
    (folder / ".gitignore").write_text("node_modules/\n")
    (folder / "app.py").write_text("def value():\n    return 0\n")
    for number in range(TEST_FILES):
        (folder / f"test_{number}.py").write_text(_test_file(0.1, "app.value() >= 0"))
    for git in (["init"], ["add", "-A"], ["commit", "-q", "-m", "Start"]):
        run(["git", *git], folder)
    run(bench.passdown("init"), folder)
    run(bench.passdown("start", "F01"), folder)
    (folder / "test_new.py").write_text(_test_file(0.1, "app.value() > 0"))
    values = count(1)

    def on_new_code() -> float:
        (folder / "app.py").write_text(f"def value():\n    return {next(values)}\n")
        return run(bench.passdown("check"), folder)

    ms = race(
        {
            "check with a proof": on_new_code,
            "check again": partial(run, bench.passdown("check"), folder),
            "the command alone": partial(run, CHECK.split(), folder),
        },
        ROUNDS,
    )
    added, allowed = ms["check with a proof"] - ms["check again"], ms["the command alone"] + 500
    figures = {f"{name}, ms": value for name, value in ms.items()}
    return figures | {"added / (one run + 500 ms) (target 1)": added / allowed}
