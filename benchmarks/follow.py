"""How soon `log --follow` shows another process's event, and what it costs while it waits."""

import subprocess
import time
from statistics import median

import psutil

from benchmarks.bench import Bench, run

ROUNDS, IDLE_SECONDS = 25, 10


def measure(bench: Bench) -> dict[str, float]:
    folder, notes, delays = bench.project("followed"), [], []
    run(bench.passdown("start"), folder)
    command = bench.passdown("log", "--follow", "--json")
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as follower:
        try:
            for lap in range(ROUNDS + 1):
                notes.append(run(bench.passdown("note", f"Step {lap} is done"), folder))
                exited = time.perf_counter()
                next(line for line in follower.stdout or () if f"Step {lap} is done" in line)
                delays.append((time.perf_counter() - exited) * 1000)
            process = psutil.Process(follower.pid)
            process.cpu_percent()
            time.sleep(IDLE_SECONDS)
            idle = process.cpu_percent()
        finally:
            follower.terminate()
    note, delay = median(notes[1:]), median(delays[1:])
    return {
        "note, ms": note,
        "from its exit to the line, ms": delay,
        "that / note (target under 1)": delay / note,
        "while it waits, % of a core": idle,
    }
