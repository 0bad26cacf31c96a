"""Full replay from SQLite, with every hash checked, against the `eventsourcing` library."""

import subprocess
from functools import partial

from benchmarks.bench import Bench, Command, peak_megabytes, race

ROUNDS = 7
PEER_EVENTS = 100_000

_OURS = """
import sys, time
from passdown.api import Project
from passdown.model.evolve import replay

with Project.open(sys.argv[1])._workspace.journal() as journal:
    started = time.perf_counter()
    state = replay(journal.events.after())
    print(state.events / (time.perf_counter() - started))
"""

# Its events are notes alone, and it checks no hash: both are in its favour.
_THEIRS = """
import sys, time, uuid
from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event

class Work(Aggregate):
    @staticmethod
    def create_id():
        return uuid.UUID(int=1)

    @event("Noted")
    def note(self, text, next, session):
        self.last_step, self.next_step = text, next

app = Application({"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": sys.argv[1]})
if Work.create_id() not in app.repository:
    work = Work()
    for number in range(int(sys.argv[2])):
        work.note(f"Wrote part {number} of the form", "Write the next part", "4-a3f91c")
    app.save(work)
started = time.perf_counter()
work = app.repository.get(Work.create_id())
print(work.version / (time.perf_counter() - started))
"""


def measure(bench: Bench) -> dict[str, float]:
    peer = bench.install("eventsourcing", "eventsourcing==9.5.6") / "python"
    ours = {size: [*bench.python(_OURS), bench.journal(size)] for size in bench.sizes}
    commands: dict[str, Command] = {f"passdown at {size:,}": ours[size] for size in ours}
    commands["eventsourcing"] = [peer, "-c", _THEIRS, bench.scratch / "peer.db", str(PEER_EVENTS)]
    rates = race({name: partial(_rate, command) for name, command in commands.items()}, ROUNDS)
    figures = {f"{name}, events a second": rate for name, rate in rates.items()}
    for size in bench.sizes[1:]:
        name = f"passdown at {size:,}"
        figures[f"{name} / eventsourcing (target 5)"] = rates[name] / rates["eventsourcing"]
        figures[f"{name}, peak MB (target 300)"] = peak_megabytes(ours[size], bench.scratch)
    return figures


def _rate(command: Command) -> float:
    return float(subprocess.check_output(command))
