"""What a cue is: a way of wording one kind of admission."""

import re
from typing import NamedTuple

UNRUN = "passed-unrun"
FAILING = "passed-failing"
CAVEAT = "passed-with-caveat"
STUB = "passed-on-stub"
KINDS = (UNRUN, FAILING, CAVEAT, STUB)


class Cue(NamedTuple):
    """Patterns are kept as text, so only those that a hint calls for are ever compiled."""

    kind: str
    hints: str  # Scraps of words, with bars between. Whatever the cue fits holds one of them.
    pattern: str
    beside: str = ""  # The sentence must hold this too,
    unless: str = ""  # and not this.
    shares: int = 0  # How many words it must share with the feature, where it is common in passing.
    yields_to: str = ""  # The report of a run that outweighs it, wherever the text has one.

    def is_hinted(self, said: str) -> bool:
        return any(map(said.__contains__, self.hints.split("|")))

    def search(self, said: str) -> re.Match[str] | None:
        match = re.search(self.pattern, said) if self.is_hinted(said) else None
        if match and re.search(self.beside, said):
            return None if self.unless and re.search(self.unless, said) else match
        return None
