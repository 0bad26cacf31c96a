"""Who may take a text out of the journal, and which."""

from passdown.store.model.decide import Context, Facts, Intent
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.facts import TextRedacted
from passdown.store.model.masking import MASK
from passdown.store.model.replacements import SHORTEST
from passdown.store.model.state import State
from passdown.store.model.text import accept


class Redact(Intent, frozen=True):
    text: str
    why: str
    events: dict[str, str] = {}
    attached: dict[str, str] = {}

    def decide(self, state: State, context: Context) -> Facts:
        if context.actor.agent or context.by_hand:
            raise Refused("Only a person may redact.", "Raise a blocker that does not quote it.")
        if len(self.text.strip()) < SHORTEST or self.text in MASK:
            cause = f"The text must have {SHORTEST} or more characters, and not be the mask."
            raise BadInput(cause, "Give the whole secret: a redaction cannot be undone.")
        why = accept(self.why, "--why").replace(self.text, MASK)
        return [TextRedacted(why, self.events, self.attached)]
