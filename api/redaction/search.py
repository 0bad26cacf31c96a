"""What a redaction would change. Nothing is written here."""

from hashlib import sha256

from msgspec import Struct

from passdown.api.workspace import Workspace
from passdown.exports.plans.reader import read_text
from passdown.store.journal import attachments
from passdown.store.journal.journal import Journal
from passdown.store.local import traces
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.event import Event
from passdown.store.model.evolve import replay
from passdown.store.model.facts import Attachment, ListAdopted
from passdown.store.model.masking import MASK
from passdown.store.model.replacements import free_texts, replacements, spellings
from passdown.store.model.text import one_line

_CONTEXT = 30  # Characters on each side of a match.


class Match(Struct):
    place: str  # An event's id and type, or a file.
    context: str = ""  # The words around the text, which is itself masked.


class TextSearch:
    """`elsewhere` are the events that only the hub or another work tree has."""

    def __init__(
        self, workspace: Workspace, journal: Journal, text: str, elsewhere: list[Event]
    ) -> None:
        home, self._text = workspace.home, text
        self.events = {e.id: e for e in (*elsewhere, *journal.table.events(everything=True))}
        self.contents: dict[Attachment, bytes] = {}  # What each attachment that holds it becomes.
        for attachment in attachments.of(self.events.values()):
            content = attachments.read(home, attachment) or b""
            if (masked := traces.masked(content, traces.forms([text]))) != content:
                self.contents[attachment] = masked
        self.attached = {a.sha256: sha256(new).hexdigest() for a, new in self.contents.items()}
        self.replacements = replacements(self.events.values(), [text], self.attached)
        plans = [path for plan in journal.state.plans.values() for path in plan.copies]
        held = traces.holders(home, [*workspace.config.views, *plans], [text], self.replacements)
        self.files = [path for path, _ in held]
        self._require_same_marks(workspace, list(journal.table.after()))

    @property
    def matches(self) -> list[Match]:
        found = []
        for old in map(self.events.__getitem__, self.replacements):
            for text in self._holding(free_texts(old))[:1]:
                found.append(Match(f"{old.id[:7]} {old.type}", self._around(text)))
        attached = [Match(f"attachment {attachment.name}") for attachment in self.contents]
        return [*found, *attached, *map(Match, self.files)]

    @property
    def kept(self) -> int:
        """How many events hold the text where it is no free text, as in a path or an id."""
        after = (self.replacements.get(name, event) for name, event in self.events.items())
        return len(self._holding([event.line.decode() for event in after]))

    def _holding(self, texts: list[str]) -> list[str]:
        forms = spellings([self._text])
        return [text for text in texts if any(form in text for form in forms)]

    def _around(self, text: str) -> str:
        forms = spellings([self._text])
        place = min(text.find(form) for form in forms if form in text)
        for form in forms:
            text = text.replace(form, MASK)
        return one_line(text[max(0, place - _CONTEXT) : place + len(MASK) + _CONTEXT])

    def _require_same_marks(self, workspace: Workspace, visible: list[Event]) -> None:
        def marks(events: list[Event]) -> list[object]:
            state = replay(events)
            found: list[object] = [(f.own_id, f.grade, f.retired) for f in state.features.values()]
            for layout in (event.data for event in events if event.id == state.layout):
                assert isinstance(layout, ListAdopted)
                try:
                    entries = read_text(layout.text, layout.path, workspace.config).entries
                except BadInput:
                    entries = []
                found += [(entry.id, entry.passes, entry.keys) for entry in entries]
            return found

        if marks(visible) != marks([self.replacements.get(event.id, event) for event in visible]):
            cause = "Taking that text out would change the plan's marks, ids or keys."
            raise Refused(cause, "Give only the secret. Nothing was changed.")
