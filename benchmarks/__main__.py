"""Usage: python -m benchmarks [--million] [NAME...]"""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import (
    audit,
    checking,
    dashboard,
    fleet,
    follow,
    growth,
    hub,
    memory,
    plans,
    proving,
    replay,
    sizes,
    startup,
    untracked,
)
from benchmarks.bench import Bench


def main() -> None:
    suites = {
        "startup": startup.measure,
        "growth": growth.measure,
        "replay": replay.measure,
        "checking": checking.measure,
        "proving": proving.measure,
        "untracked": untracked.measure,
        "memory": memory.measure,
        "follow": follow.measure,
        "dashboard": dashboard.measure,
        "sizes": sizes.measure,
        "plans": plans.measure,
        "audit": lambda bench: audit.measure(bench.scratch),
        "fleet": fleet.measure,
        "hub": lambda bench: hub.measure(bench.scratch),
    }
    parser = argparse.ArgumentParser(description="Prints figures measured in one run.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(suites))
    parser.add_argument("--million", action="store_true", help="add a journal of a million events")
    options = parser.parse_args()
    if unknown := set(options.names) - suites.keys():
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory(prefix="passdown-bench-") as scratch:
        bench = Bench(Path(scratch), [1_000, 100_000, *[1_000_000] * options.million])
        for name in options.names or suites:
            print(f"\n{name}", flush=True)
            for label, value in suites[name](bench).items():
                print(f"  {label:66} {value:12,.2f}", flush=True)


main()
