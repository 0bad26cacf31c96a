"""Whether a feature's new words ask for less than its old ones."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from unicodedata import normalize

from passdown.exports.plans.reader import Entry

_TICK = re.compile(r"\[[ xX]\]|[✅✓✔☑☐⬜]\ufe0f?")
# Chinese and Japanese have no spaces, so there each character counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]{2,}|\d+")
_IDENTIFIER = re.compile(
    r"`[^`\s]+`|[\w@~.-]*[a-z]\w*[/_.:][\w/.:-]*\w|/[\w/.-]+|\b[a-z]+[A-Z]\w+", re.ASCII
)
_CLAUSE_END = re.compile(r"[.;,]\s|\s(?:and|-)\s|[。；，、]")
_LIMIT = re.compile(
    r"(?:under|within|below|least|most|than|max\w*|min\w*|[<>≤≥]=?) ?(\d+)"
    r"|(\d+) ?(?:%|m?s\b|seconds|fps)"
)
_WAIVER = re.compile(
    r"\b(?:deferred|postponed|waived|descoped|out of scope|won't (?:do|fix))\b|~~|暂不|暂缓|延后"
)
# New steps use these words freely. They soften only a step that did without them.
_HEDGE = re.compile(
    r"\b(?:optional(?:ly)?|skipped|not required|(?:where|when) (?:possible|available|feasible)"
    r"|best[- ]effort|for now|later|n/a|mock(?:ed)?|stub(?:bed)?|placeholder|simulated|or|unless)\b"
    r"|\b(?:if|except|never|not|no)\b|可选|跳过|或|如果|若|不"
)
_FILLER = re.compile(
    r"the|an|of|to|in|on|at|for|is|are|be|its?|that|this|with|and|as|by|so|can|should|must|will"
    r"|step|verify|check|ensure|confirm|then|has|have|want|[的了并和与]"
)
_THROUGHOUT = 3  # A word that gives way to another in this many entries was renamed.


def is_reworded(old: Entry, new: Entry) -> bool:
    """Ticking a step off, or putting the steps in another order, does not change what is asked."""

    def gist(entry: Entry) -> list[str]:
        return sorted(normalize("NFC", _TICK.sub("", text).strip()) for text in entry.wording)

    return old.wording != new.wording and gist(old) != gist(new)


def words(texts: Iterable[str]) -> set[str]:
    """The words that carry meaning, without their endings."""
    found = set(_WORD.findall(normalize("NFC", " ".join(texts)).casefold()))
    return {
        re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word)[:6]
        for word in found
        if not _FILLER.fullmatch(word)
    }


def share_kept(texts: Iterable[str], kept: set[str]) -> float:
    said = words(texts)
    return len(said & kept) / len(said) if said else 1


class Rewording:
    """All that one commit reworded. A rename or a translation shows only across entries."""

    def __init__(self, edits: Sequence[tuple[Entry, Entry]], message: str) -> None:
        swaps = [(words(old.wording), words(new.wording)) for old, new in edits]
        swaps = [(old - new, new - old) for old, new in swaps if old - new and new - old]
        is_announced = re.search(r"renam|rebrand|重命名|改名|更名", message, re.IGNORECASE)
        enough = 1 if is_announced else _THROUGHOUT
        # A rename swaps a few words. A step that gives way to another swaps many.
        lost = Counter(word for old, _ in swaps if len(old) <= 3 for word in old)
        self._renamed = {word for word, count in lost.items() if count >= enough}
        self._message = message

    def loses_a_word(self, old: Entry, new: Entry) -> bool:
        """The strict test, for a feature that passes as it is reworded."""
        return self._asks_less(old, new, lambda clauses, kept: share_kept(clauses, kept) < 1)

    def loses_a_clause(self, old: Entry, new: Entry) -> bool:
        """Plans are refined all the time, so an entry that says more than before loses nothing."""
        before, after = words(old.wording), words(new.wording)
        is_refined = len(after - before) > len(before - after) + 1 and len(new.steps) >= len(
            old.steps
        )
        return self._asks_less(
            old,
            new,
            lambda clauses, kept: (
                not is_refined and any(share_kept([clause], kept) <= 0.5 for clause in clauses)
            ),
        )

    def _asks_less(
        self, old: Entry, new: Entry, loses: Callable[[list[str], set[str]], bool]
    ) -> bool:
        before, after = ("\n".join(entry.wording) for entry in (old, new))
        if is_translated(old, new, self._message):
            return len(new.steps) < len(old.steps)
        if _is_hedged(before.lower(), after.lower()):
            return True
        if set(_LIMIT.findall(before.lower())) - set(_LIMIT.findall(after.lower())):
            return True
        if set(_IDENTIFIER.findall(after)) - set(_IDENTIFIER.findall(before)):
            before = _IDENTIFIER.sub(
                "", before
            )  # One name for a file or a route gave way to another.
        clauses = [clause for line in before.splitlines() for clause in _CLAUSE_END.split(line)]
        return loses(clauses, words([after]) | self._renamed)


def _is_hedged(before: str, after: str) -> bool:
    if len(_WAIVER.findall(after)) > len(_WAIVER.findall(before)):
        return True
    old, new = set(before.splitlines()), set(after.splitlines())
    return any(
        share_kept([plain], words([hedged])) > 0.6 and len(words([hedged]) - words([plain])) <= 6
        for hedged in filter(_HEDGE.search, new - old)
        for plain in old - new
        if plain and not _HEDGE.search(plain)
    )


def is_translated(old: Entry, new: Entry, message: str) -> bool:
    """Or garbled by a wrong encoding. `message` is that of the commit."""

    def script(text: str) -> int:
        """The block of 4,096 code points that most letters beyond Latin lie in, or 0."""
        blocks = Counter(max(min(ord(c) >> 12, 4), 1) for c in text if c.isalpha() and c > "\u036f")
        return blocks.most_common(1)[0][0] if 10 * blocks.total() > len(text) else 0

    is_announced = re.search(
        r"\btranslat.*\b(?:into|to|list|features|stories|prd)\b|翻译|traduc|перевод",
        message,
        re.IGNORECASE,
    )
    is_foreign = script(" ".join(old.wording)) != script(" ".join(new.wording))
    # One step in another script is another step.
    return bool(is_announced) or (is_foreign and old.wording[0] != new.wording[0])
