"""The journal's copies of a plan's files, from which `rebuild` gets them back."""

from difflib import SequenceMatcher

from passdown.exports.charsets import verbatim
from passdown.exports.plans.drift import Drift
from passdown.exports.plans.format import Files
from passdown.exports.plans.formats import FORMATS
from passdown.store.journal.journal import Journal
from passdown.store.model.config import Config
from passdown.store.model.facts import FileCopy, PlanRead
from passdown.store.model.state import Plan, State

_ALWAYS_WHOLE = 4000  # Characters.


class PlanCopies:
    def __init__(self, journal: Journal, plan: Plan) -> None:
        self._table = journal.table
        self._plan = plan
        self._events: dict[str | None, PlanRead | None] = {}

    def restored(self, state: State, config: Config) -> dict[str, bytes]:
        """The files as the journal has them: their latest copies, with the changes since."""
        files = {path: data for path in self._plan.copies if (data := self._content(path))}
        if not files:
            return {}
        home, kind = self._plan.home, FORMATS[self._plan.home.format]
        file = kind.read(files, home.path, config)
        wanted = Drift(state, self._plan.name, file).wanted(whole=not home.editor)
        return files | encoded(kind.patch(file, wanted), files)

    def of(self, path: str, content: bytes) -> FileCopy:
        """Tools rewrite a large file for each small change, so a small change is kept as such."""
        text, encoding = verbatim(content, path)
        latest = self._copy(self._plan.copies.get(path), path)
        base = (latest.base or self._plan.copies[path]) if latest else None
        if len(text) > _ALWAYS_WHOLE and (whole := self._copy(base, path)):
            old, new = whole.text.splitlines(True), text.splitlines(True)
            steps = SequenceMatcher(None, old, new).get_opcodes()
            changes = [(a, b, "".join(new[c:d])) for how, a, b, c, d in steps if how != "equal"]
            if sum(len(change[2]) + 16 for change in changes) < len(text) / 4:
                return FileCopy(encoding=encoding, base=base, changes=changes)
        return FileCopy(text, encoding)

    def _content(self, path: str) -> bytes | None:
        copy = self._copy(self._plan.copies[path], path)
        if not (copy and (whole := self._copy(copy.base, path) if copy.base else copy)):
            return None
        lines = whole.text.splitlines(True)
        for start, end, text in reversed(copy.changes):
            lines[start:end] = [text]
        return "".join(lines).encode(copy.encoding)

    def _copy(self, event_id: str | None, path: str) -> FileCopy | None:
        if event_id not in self._events:
            event = self._table.get(event_id)
            data = event.data if event else None
            self._events[event_id] = data if isinstance(data, PlanRead) else None
        read = self._events[event_id]
        return read.copies.get(path) if read else None


def encoded(texts: dict[str, str], files: Files) -> dict[str, bytes]:
    """Each text in the encoding of its file."""
    return {path: text.encode(verbatim(files[path], path)[1]) for path, text in texts.items()}
