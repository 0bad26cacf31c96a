"""What can be asked of a hub. Heavy: it imports SQLAlchemy."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Self, TypeVar

from passdown.model.errors import Refused
from passdown.model.event import Event, Fact
from passdown.model.team import DISMISSED, Board
from passdown.store.event_store import EventSource, Row
from passdown.store.work_trees import CHUNK, Tree
from passdown.system.progress import Track, untracked
from passdown.team.hub.database import Database
from passdown.team.hub.ledger import Ledger, project_of, projects
from passdown.team.hub.survey import Survey

T = TypeVar("T")


class Hub:
    def __init__(self, address: str, base: str = ".") -> None:
        self._database = Database(address, base)
        self.name = self._database.name
        self.sent = 0  # Events that the hub lacked and now has.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    # Writing

    def exchange(self, survey: Survey, decide: Callable[[Board], T]) -> T:
        """Sends a clone's news, and lets `decide` change the board while nobody else can.

        The events go first, so no lease is seen to end before the pass that ended it is seen.
        """
        counted, reports = self._send_news(survey), survey.workers
        refusal = None
        with self._database.writing(survey.project) as connection:
            ledger, now = Ledger(connection, survey.project), self._database.now(connection)
            board = ledger.board(now, without_loops_of=survey.origin)
            board.counted = counted
            survey.update(board, ledger.ended({*board.workers, *(w.session for w in reports)}))
            survey.forget_abandoned_passes(board)
            try:
                decision = decide(board)
            except Refused as error:  # The news stands all the same.
                refusal = error
            ledger.save_workers(board, now)
            ledger.save_loops(survey.origin, survey.loops, now)
            survey.remember(board)
        with suppress(OSError):
            survey.spool.drop_what_was_read()
        if refusal:
            raise refusal
        return decision

    def send_log(self, survey: Survey, tree: Tree, after: int = 0, track: Track = untracked) -> int:
        """Each chunk is stored with its cursor, so a send that is cut resumes. Returns that row."""
        for rows in track(tree.ids_after(after), f"Sending {tree.home.root.name}", None):
            with self._database.writing(survey.project) as connection:
                ledger = Ledger(connection, survey.project)
                lacking = ledger.lacking([id for _, id in rows])
                new = tree.get(lacking)
                ledger.add(new, survey.origin)
                if tree.trouble:  # What could not be read is tried again next time.
                    continue
                ledger.set_cursor(tree.name, rows[-1])
            self.sent += len(new)
            after = rows[-1][0]
        return after

    def send(self, survey: Survey, events: Iterable[Event]) -> None:
        remaining = iter(events)
        while chunk := {event.id: event for event in islice(remaining, CHUNK)}:
            with self._database.writing(survey.project) as connection:
                ledger = Ledger(connection, survey.project)
                new = [chunk[id] for id in ledger.lacking(chunk.keys())]
                ledger.add(new, survey.origin)
            self.sent += len(new)

    def erase(self, survey: Survey, replacements: list[Event], texts: Collection[str] = ()) -> None:
        """Puts replacements in the place of their events, and takes `texts` off the board.

        Call it before other events are sent, so that no replaced one arrives.
        """
        self.send(survey, replacements)
        has_erased = bool(texts)
        for start in range(0, max(len(replacements), len(texts)), CHUNK):
            with self._database.writing(survey.project) as connection:
                chunk = replacements[start : start + CHUNK]
                has_erased |= Ledger(connection, survey.project).erase(chunk, texts)
        if has_erased:
            self._database.vacuum()

    def dismiss(self, project: str, name: str) -> bool:
        """Stops watching a session or a loop, and frees its lease. False if there is none."""
        with self._database.writing(project) as connection:
            ledger, now = Ledger(connection, project), self._database.now(connection)
            board = ledger.board(now)
            if name not in board.workers:
                return ledger.dismiss_loop(name)
            board.workers[name].lost_to = board.workers[name].lost_to or DISMISSED
            ledger.save_workers(board, now)
            return True

    def _send_news(self, survey: Survey) -> dict[str, int]:
        with self._database.reading(may_create=True) as connection:
            cursors = Ledger(connection, survey.project).cursors() if connection else {}
        sent = {}
        for tree in survey.trees:
            seq, event = cursors.get(tree.name, (0, ""))
            # After a rebuild the rows are numbered anew, and the whole log is compared.
            sent[tree] = seq if seq and tree.has(seq, event) else 0
        self.erase(survey, [e for tree in sent for e in tree.replacements_after(sent[tree])])
        self.send(survey, survey.spooled)
        return {
            tree.name: self.send_log(survey, tree, after) if tree.project else 0
            for tree, after in sent.items()
        }

    # Reading. These need no right to write.

    def board(self, project: str, without_loops_of: str = "") -> Board:
        with self._database.reading() as connection:
            if connection is None:
                return Board()
            ledger = Ledger(connection, project)
            board = ledger.board(self._database.now(connection), without_loops_of)
            board.take_in([], ledger.ended(board.workers.keys()))
            return board

    def projects(self) -> dict[str, str]:
        with self._database.reading() as connection:
            return projects(connection) if connection else {}

    def project_of(self, tree: Tree) -> str | None:
        with self._database.reading() as connection:
            return project_of(connection, tree.name) if connection else None

    def count(self, project: str) -> int:
        with self._database.reading() as connection:
            return Ledger(connection, project).count() if connection else 0

    def events(self, project: str) -> "HubEvents":
        return HubEvents(self._database, project)


class HubEvents(EventSource):
    """One project's events on the hub. Each read is a short transaction of its own."""

    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project

    def rows(self, kinds: Collection[type[Fact]]) -> Iterator[Row]:
        after: str | None = ""
        while after is not None:
            with self._database.reading() as connection:
                if connection is None:
                    return
                ledger = Ledger(connection, self._project)
                rows, after = (ledger.rows(kinds), None) if kinds else ledger.events_after(after)
            yield from rows

    def found_damaged(self, id: str) -> None:
        """The row of an event that a redaction replaced is empty, and that is no trouble."""

    def results(self, batch: str) -> list[Event]:
        with self._database.reading() as connection:
            return list(Ledger(connection, self._project).results(batch)) if connection else []
