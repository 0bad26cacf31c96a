"""200 simulated workers take leases from one PostgreSQL hub.

Each is a thread with a connection of its own, and goes through the real `Hub.exchange`. Only its
work tree is simulated. Run it alone with `.ci/postgres python benchmarks/hub.py`.
"""

import os
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from threading import Barrier

from sqlalchemy import make_url

from passdown.model.codec import seal
from passdown.model.event import Actor, Event, Fact
from passdown.model.marks import FeaturePassed
from passdown.model.sessions import SessionEnded
from passdown.model.team import Board, Worker
from passdown.store.clone import Clone
from passdown.system import clock
from passdown.team.hub.hub import Hub
from passdown.team.hub.survey import Survey

WORKERS, ROUNDS, QUIET_LEASES = 200, 3, 50
FEATURES = [f"F{number}" for number in range(WORKERS * ROUNDS + QUIET_LEASES)]


class Simulated:
    def __init__(self, url: str, folder: Path) -> None:
        self.hub = Hub(url)
        self.taken: list[str] = []
        self._clone = Clone(str(folder), "", os.curdir)
        self._worker: Worker | None = None

    def lease(self) -> float:
        """Takes the first free feature, and returns how many seconds that took."""

        def decide(board: Board) -> Worker:
            busy = board.holders().keys() | board.standings.keys()
            key = next(key for key in FEATURES if key not in busy)
            board.grant(worker := Worker(uuid.uuid4().hex, feature=key, feature_key=key))
            return worker

        started = time.perf_counter()
        self._worker = self.hub.exchange(self._survey([]), decide)
        self.taken.append(self._worker.feature or "")
        return time.perf_counter() - started

    def finish(self) -> None:
        facts = FeaturePassed(self.taken[-1], "checked", "It works."), SessionEnded([], [])
        self.hub.exchange(self._survey([self._event(fact) for fact in facts]), lambda board: None)
        self._worker = None

    def beat(self) -> None:
        self.hub.exchange(self._survey([]), lambda board: None)

    def _survey(self, events: list[Event]) -> Survey:
        survey = Survey(self._clone, "benchmark")
        survey.trees, survey.spooled = [], events
        survey.workers = [self._worker] if self._worker else []
        return survey

    def _event(self, fact: Fact) -> Event:
        session = self._worker.session if self._worker else None
        stamps = {"clock": 1, "at": clock.now(), "branch": "work", "parents": []}
        return seal(fact, session=session, actor=Actor("worker"), **stamps)


def measure(scratch: Path) -> dict[str, float]:
    if not (server := os.environ.get("TEST_POSTGRES_URL")):
        print("The hub is not measured: run this under .ci/postgres.", file=sys.stderr)
        return {}
    with _database(server) as url:
        extra, *crew = (Simulated(url, scratch) for _ in range(WORKERS + 1))
        for worker in (extra, *crew):
            worker.beat()  # Connects, and the first creates the tables.
        burst = _all_at_once(crew, Simulated.lease)
        for _ in range(ROUNDS - 1):  # Now some release while others take.
            _all_at_once(crew, lambda worker: (worker.finish(), worker.lease())[1])
        started = time.perf_counter()
        _all_at_once(crew, lambda worker: worker.beat() or 0)
        rate = WORKERS / (time.perf_counter() - started)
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
        "hub: heartbeats a second, one project of 200 workers": rate,
    }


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
