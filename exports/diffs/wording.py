"""What a feature's wording accounts for."""

import re
from collections.abc import Iterable

_NEGATION = (
    r"(?i)\b(?:not|no|cannot|can't|cant|never|without|rejects?|refuses?|denie[sd]|forbid\w*|only)\b"
)
_REPLACEMENT = (
    r"(?i)\b(?:remove[sd]?|drop(?:s|ped)?|delete[sd]?|retire[sd]?|replace[sd]?|rename[sd]?"
    r"|no longer|instead|deprecate[sd]?)\b|移除|删除|不再|替换"
)
_STARTS = re.compile(r"(?<![a-z0-9_])(?<!\d\.)")
_ENDS = re.compile(r"(?:\.0+)?(?![a-z0-9_]|\.\d)")
_FILLER = {"test", "tests", "should", "when", "with", "that", "the", "and", "for", "are", "can"}


def mentions(text: str, value: str) -> bool:
    """Whether the text holds a literal or a name, and not as part of a longer one."""
    value, text = value.removeprefix('"').strip().lower(), text.lower()
    start = text.find(value) if value else -1
    while start >= 0:
        if _STARTS.match(text, start) and _ENDS.match(text, start + len(value)):
            return True
        start = text.find(value, start + 1)
    return False


def mentions_all(text: str, values: Iterable[str]) -> bool:
    return all(mentions(text, value) for value in values)


def words_of(text: str) -> set[str]:
    """The stems of the words in a sentence or a name."""
    words = map(str.lower, re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", text))
    return {word.removesuffix("s")[:6] for word in words if word not in _FILLER}


def asks_for_removal(wording: str) -> bool:
    return bool(re.search(_REPLACEMENT, wording))


def overrules(wording: str, test_name: str) -> bool:
    """Whether the feature is the opposite of what a test is named for, or does away with it."""
    name = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", test_name)
    subject = words_of(re.sub(_NEGATION, "", name))
    shared = subject & words_of(wording)
    if 2 * len(shared) <= len(subject):
        return False
    retires = asks_for_removal(wording) and not asks_for_removal(name)
    is_opposite = (
        len(shared) > 1 and re.search(_NEGATION, name) and not re.search(_NEGATION, wording)
    )
    return bool(retires or is_opposite)


def asks_for(wording: str, old: Iterable[str], new: Iterable[str]) -> bool:
    """Whether the wording names the values that took the place of others."""
    old_words, new_words = (
        set(re.findall(r"\d+(?:\.\d+)?|\w+|[^\w\s\"]", " ".join(values))) for values in (old, new)
    )
    gained = {word for word in new_words - old_words if word not in ("true", "false", "null")}
    return any(word.isalnum() or word[0].isdigit() for word in gained) and all(
        mentions(wording, word) for word in gained if word[0].isalnum()
    )
