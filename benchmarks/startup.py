"""The everyday commands with 200 features, against bare imports and against the peers."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, race, run
from benchmarks.journals import feature_list

ROUNDS = 60
IMPORTS = "import click, msgspec, sqlite3, hashlib"

Runners = dict[str, Callable[[], float]]


def measure(bench: Bench) -> dict[str, float]:
    folder = bench.journal(bench.sizes[0])
    run(bench.passdown("start"), folder)
    ours: Runners = {
        "python -c pass": partial(run, bench.python("pass"), folder),
        "import json": partial(run, bench.python("import json"), folder),
        IMPORTS: partial(run, bench.python(IMPORTS), folder),
        "note": partial(run, bench.passdown("note", "A step is done"), folder),
        "status": partial(run, bench.passdown("status"), folder),
        "hook": partial(run, bench.passdown("hook", "claude"), folder, hook_payload(folder)),
    }
    ms = race(ours | _lattice(bench) | _continuity(bench), ROUNDS)
    run(bench.passdown("end", "--state", "Measured", "--next", "More"), folder)
    figures = {f"{name}, ms": value for name, value in ms.items()}
    figures["hook / import json (target 1.3)"] = ms["hook"] / ms["import json"]
    for name in ("note", "status"):
        figures[f"{name} / imports (target 1.3)"] = ms[name] / ms[IMPORTS]
        for peer in (f"Lattice {name}", f"Continuity {name}"):
            if peer in ms:
                figures[f"{peer} / ours (target 2)"] = ms[peer] / ms[name]
    return figures


def hook_payload(folder: Path) -> bytes:
    call = {
        "hook_event_name": "PostToolUse",
        "session_id": "bench",
        "cwd": str(folder),
        "tool_name": "Bash",
        "tool_input": {"command": "make lint"},
        "tool_response": {"stdout": "." * 400 + "\nAll checks passed\n", "stderr": ""},
    }
    return json.dumps(call).encode()


def _lattice(bench: Bench) -> Runners:
    newer = (shutil.which(name) for name in ("python3.12", "python3.13"))
    python = sys.executable if sys.version_info >= (3, 12) else next(filter(_works, newer), None)
    if python is None:
        print("  Lattice is left out: it needs python3.12 or python3.13 on PATH.")
        return {}
    lattice = bench.install("lattice", "lattice-tracker==0.2.0", python=python) / "lattice"
    folder, actor = bench.scratch / "lattice", ("--actor", "agent:a")
    folder.mkdir()
    run([lattice, "init", *actor, "--project-code", "P", "--no-setup-agents"], folder)
    for feature in feature_list():
        run([lattice, "create", str(feature["description"]), *actor], folder)
    return {
        "Lattice note": partial(run, [lattice, "comment", "P-1", "A step is done", *actor], folder),
        "Lattice status": partial(run, [lattice, "list"], folder),
    }


def _continuity(bench: Bench) -> Runners:
    folder = bench.scratch
    program = bench.install("continuity", "continuity-mcp==0.2.3") / "continuity"
    save = [program, "save", "A step is done", "-n", "The next", "--project", "p", "--task"]
    for feature in feature_list():
        run([*save, str(feature["id"])], folder)
    return {
        "Continuity note": partial(run, [*save, "F001"], folder),
        "Continuity status": partial(run, [program, "resume", "--project", "p"], folder),
    }


def _works(python: str | None) -> bool:
    """A version manager can leave a name on PATH with no Python behind it."""
    return python is not None and os.system(f'"{python}" -c pass 2>/dev/null') == 0
