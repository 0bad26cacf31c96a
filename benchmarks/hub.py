"""Simulated workers take leases from one PostgreSQL hub, and report to it.

Each is a thread with a connection and a clone's folder of its own. It calls `Hub.exchange` as
`start` does, and `Hub.report` as the background sender does. Only its work tree is simulated.
Run it alone with `.ci/postgres python benchmarks/hub.py`.
"""

import os
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from threading import Barrier

from msgspec import structs
from sqlalchemy import make_url

from passdown.model.codec import seal
from passdown.model.event import Actor, Event, Fact
from passdown.model.marks import FeaturePassed
from passdown.model.notes import NoteAdded
from passdown.model.sessions import SessionEnded
from passdown.model.team import Board, Worker
from passdown.store.clone import Clone
from passdown.store.work_trees import Cursor, Tree
from passdown.system import clock
from passdown.team.hub.hub import Hub
from passdown.team.hub.survey import Survey

WORKERS, FEW_WORKERS, ROUNDS, QUIET_LEASES, REPORTS = 200, 20, 3, 50, 2000
FEATURES = [f"F{number}" for number in range(FEW_WORKERS + WORKERS * ROUNDS + QUIET_LEASES)]
PROJECT = "benchmark"


class Log(Tree):
    """A work tree's events, in memory."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.project = PROJECT
        self.events: dict[str, Event] = {}

    def ids_after(self, seq: int) -> Iterator[list[Cursor]]:
        if rows := list(enumerate(self.events, 1))[seq:]:
            yield rows

    def has(self, seq: int, event: str) -> bool:
        return event in self.events

    def get(self, ids: Collection[str]) -> list[Event]:
        return [self.events[id] for id in ids]


class Simulated:
    def __init__(self, url: str, scratch: Path) -> None:
        self.hub = Hub(url)
        self.taken: list[str] = []
        self._url = url
        folder = scratch / uuid.uuid4().hex
        self._clone, self._log = Clone(str(folder), "", os.curdir), Log(folder)
        self._clone.make_shared()
        self._worker: Worker | None = None

    def lease(self) -> float:
        """Takes the first free feature, and returns how many seconds that took."""

        def decide(board: Board) -> Worker:
            busy = board.holders().keys() | board.standings.keys()
            key = next(key for key in FEATURES if key not in busy)
            board.grant(worker := Worker(uuid.uuid4().hex, feature=key, feature_key=key))
            return worker

        started = time.perf_counter()
        self._worker = self.hub.exchange(self._survey(), decide)
        self.taken.append(self._worker.feature or "")
        return time.perf_counter() - started

    def finish(self) -> None:
        self._record(FeaturePassed(self.taken[-1], "checked", "It works."))
        self._record(SessionEnded([], []))
        self._worker = None
        self.hub.exchange(self._survey(), lambda board: None)

    def beat(self) -> None:
        self.hub.report(self._survey())

    def note(self) -> None:
        self._record(NoteAdded("One more step is done."))
        self.beat()

    def note_anew(self) -> None:
        """As a sender does that has just been started."""
        self.hub.close()
        self.hub = Hub(self._url)
        self.note()

    def _survey(self) -> Survey:
        survey = Survey(self._clone, PROJECT)
        survey.trees = [self._log]
        survey.workers = [structs.replace(self._worker)] if self._worker else []
        return survey

    def _record(self, fact: Fact) -> None:
        assert self._worker
        stamps = {"clock": len(self._log.events) + 1, "at": clock.now(), "parents": []}
        event = seal(fact, session=self._worker.session, actor=Actor("w"), branch="work", **stamps)
        self._log.events[event.id] = event
        self._worker.follow(event)


def measure(scratch: Path) -> dict[str, float]:
    if not (server := os.environ.get("TEST_POSTGRES_URL")):
        print("The hub is not measured: run this under .ci/postgres.", file=sys.stderr)
        return {}
    with _database(server) as url:
        extra, *crew = (Simulated(url, scratch) for _ in range(WORKERS + 1))
        for worker in (extra, *crew):
            worker.beat()  # Connects, and the first creates the tables.
        _all_at_once(crew[:FEW_WORKERS], Simulated.lease)
        reports = _reports(crew[:FEW_WORKERS])
        for worker in crew[:FEW_WORKERS]:
            worker.finish()
        burst = _all_at_once(crew, Simulated.lease)
        for _ in range(ROUNDS - 1):  # Now some release while others take.
            _all_at_once(crew, lambda worker: (worker.finish(), worker.lease())[1])
        reports |= _reports(crew)
        alone = [(extra.lease(), extra.finish())[0] for _ in range(QUIET_LEASES)]
        taken = [feature for worker in (extra, *crew) for feature in worker.taken]
        for worker in (extra, *crew):
            worker.hub.close()
    assert sorted(taken) == sorted(FEATURES), "a feature was leased twice"
    return {
        "hub: leases taken by 200 workers": len(taken),
        "hub: double leases": len(taken) - len(set(taken)),
        "hub: one lease beside 200 holders, median ms": 1000 * median(alone),
        "hub: 200 leases at once, median ms": 1000 * median(burst),
        "hub: 200 leases at once, 99th percentile ms": 1000 * quantiles(burst, n=100)[-1],
        **reports,
    }


def _reports(crew: list[Simulated]) -> dict[str, float]:
    """Every one of these reports changes its worker's row: each brings a new note."""
    _rate(crew, Simulated.note, 3 * len(crew))  # The statements are prepared after this.
    rate, cpu = _rate(crew, Simulated.note, REPORTS)
    anew, _ = _rate(crew, Simulated.note_anew, WORKERS)
    return {
        f"hub: reports a second, {len(crew)} workers": rate,
        f"hub: the worker's CPU for a report, {len(crew)} workers, ms": 1000 * cpu,
        f"hub: reports a second, each on a new connection, {len(crew)} workers": anew,
    }


def _rate(
    crew: list[Simulated], act: Callable[[Simulated], None], total: int
) -> tuple[float, float]:
    """How many are done in a second, and the seconds of this process's CPU for each."""

    def repeat(worker: Simulated) -> float:
        for _ in range(total // len(crew)):
            act(worker)
        return 0

    started, cpu = time.perf_counter(), time.process_time()
    _all_at_once(crew, repeat)
    return total / (time.perf_counter() - started), (time.process_time() - cpu) / total


def _all_at_once(crew: list[Simulated], act: Callable[[Simulated], float]) -> list[float]:
    gate = Barrier(len(crew))
    with ThreadPoolExecutor(len(crew)) as pool:
        return list(pool.map(lambda worker: (gate.wait(), act(worker))[1], crew))


@contextmanager
def _database(server: str) -> Iterator[str]:
    import psycopg

    name = f"passdown_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, figure in measure(Path(folder)).items():
            print(f"{name}: {figure:,.1f}")
