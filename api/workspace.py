"""What every use case works with: a project's folders, its git, its journal and the caller."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from msgspec import structs

from passdown.api.caller import Caller
from passdown.store import settings
from passdown.store.disk import read_if_there
from passdown.store.git import drivers
from passdown.store.git.repository import Repository
from passdown.store.home import Home
from passdown.store.journal.journal import Journal, lock, open_journal
from passdown.store.known_secrets import KnownSecrets
from passdown.store.model.config import Config
from passdown.store.model.errors import EnvironmentFailed
from passdown.store.places import JOURNAL
from passdown.store.progress import Track


class Workspace:
    def __init__(
        self, folder: Path, caller: Caller, tell: Callable[[str], None], track: Track
    ) -> None:
        self.folder = folder.resolve()  # Where the caller stands, at or below the root.
        self.home = Home.around(self.folder) if folder.is_dir() else Home(self.folder)
        self.git = Repository(self.home.root)
        self.caller = caller
        self.tell = tell
        self.track = track
        self.has_stored = False  # Whether a command has recorded anything through this object.
        self._loaded: tuple[bytes | None, Config] | None = None

    @property
    def config(self) -> Config:
        """Follows the file, since a `Project` can outlive many edits of it."""
        content = read_if_there(self.home.config)
        if self._loaded is None or self._loaded[0] != content:
            self._loaded = content, settings.load(self.home, self.tell)
        return self._loaded[1]

    @property
    def local(self) -> str:
        """The local folder, in the form that the modules shared with hooks take."""
        return str(self.home.local)

    def secrets(self) -> KnownSecrets:
        """Those at hand now: a `Project` can outlive a variable or a `.env` file."""
        return KnownSecrets(str(self.home.root), self.config.mask, [str(self.folder)])

    def require_project(self) -> Config:
        """Raises unless passdown is set up here, with a config that can be read."""
        return self.config

    def move_home_here(self) -> None:
        """Makes the caller's folder the root, for a project that is about to be set up there."""
        self.home, self.git, self._loaded = Home(self.folder), Repository(self.folder), None

    def in_session(self, session: str) -> "Workspace":
        """The same workspace, for a caller that names this session."""
        caller = structs.replace(self.caller, session=session)
        return Workspace(self.folder, caller, self.tell, self.track)

    @contextmanager
    def journal(self, *, thorough: bool = False, damaged_ok: bool = False) -> Iterator[Journal]:
        """The journal, locked and caught up. To add events, use `transaction` instead.

        `thorough` looks at every file of a large journal, not only at folders that changed.
        In a read-only folder this works on a copy in memory.
        """
        with _explaining(self.home):
            config = self.require_project()
        scratch = not self.home.is_writable()
        with self.locked(), self.opened(thorough=thorough, scratch=scratch) as journal:
            if self.git.usable:
                known = journal.memory.get("git", str, "")
                journal.memory.set("git", self.git.require_supported(known))
            if not damaged_ok:
                journal.require_intact()
            if not (scratch or self.home.is_local):
                self._install_merge_drivers(journal, config)
            if journal.is_purge_due and not (scratch or journal.checkout.damaged):
                from passdown.api.purge import purge

                purge(self.home, self.git, config, journal, self.tell)
            yield journal
            journal.commit()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The journal's lock alone, for those who look at its files without opening it."""
        with _explaining(self.home), lock(self.home):
            yield

    def opened(self, *, thorough: bool, scratch: bool) -> AbstractContextManager[Journal]:
        """The journal, for those who hold the lock already."""
        return open_journal(
            self.home, self.git, self.tell, self.track, thorough=thorough, scratch=scratch
        )

    @property
    def is_off_trunk(self) -> bool:
        trunk = self.config.trunk
        return bool(trunk) and self.git.top is not None and self.git.branch() != trunk

    def kept_as_they_are(self, paths: list[str]) -> set[str]:
        """Those that passdown must not write: the views off the trunk, and in a local project
        all that git tracks.
        """
        if self.is_off_trunk and not self.home.is_local:
            return set(paths).intersection(self.config.committed_views)
        if not (paths and self.home.is_local and self.git.usable):
            return set()
        return self.git.indexed(*(f":(literal){path}" for path in paths))

    def require_writable(self) -> None:
        self.home.inside(JOURNAL)
        if not self.home.is_writable():
            cause = f"Cannot record anything: {self.home.local} is read-only."
            raise EnvironmentFailed(cause, "Mend the permissions, then try again.")

    def _install_merge_drivers(self, journal: Journal, config: Config) -> None:
        if journal.memory.get("drivers", list[str], []) == drivers.stamp(self.git, config):
            return
        if drivers.install(self.git, [self.home.inside(view) for view in config.views]):
            journal.memory.set("drivers", drivers.stamp(self.git, config))
            journal.commit()


@contextmanager
def _explaining(home: Home) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except MemoryError:
        raise EnvironmentFailed("There is not enough memory.", "Free some and try again.") from None
    except OSError as error:
        cause = f"Cannot use {error.filename or home.root}: {error.strerror or error}."
        remedy = "Free some space or mend the permissions, then try again."
        raise EnvironmentFailed(cause, remedy) from error
