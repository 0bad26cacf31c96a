"""Finds secrets in text, and masks them.

Hooks run this on every tool call, and compiling a pattern costs more than all their other work.
So each pattern has cue words, and is compiled only for text that holds one.
"""

import re

from passdown.store.model import credentials, secret_forms

TYPE_CHECKING = False  # Hooks import this module, and no more than they must.
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

MASK = "[masked]"

Span = tuple[int, int]

_TERMINAL_CODE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][A-Z0-9]|[=>78M])"
_SHORTEST_TOKEN = 20


def mask(text: str) -> str:
    """The text without terminal codes, and with each secret replaced."""
    text = without_terminal_codes(text)
    return masked_at(text, (span for span, _ in secrets_in(text)))


def find_secret(text: str) -> tuple[int, str] | None:
    """The line number and kind of something that seems to be a secret."""
    text = without_terminal_codes(text)
    found = ((text.count("\n", 0, start) + 1, kind) for (start, _), kind in secrets_in(text))
    return next(found, None)


def without_terminal_codes(text: str) -> str:
    """A colour can part a secret from its name, or split it in two."""
    return re.sub(_TERMINAL_CODE, "", text) if "\x1b" in text else text


def masked_at(text: str, spans: "Iterable[Span]") -> str:
    """Spans that overlap become one mask."""
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def secrets_in(text: str) -> "Iterator[tuple[Span, str]]":
    """Where each secret is, and its kind. The surest come first."""
    lowered = text.lower()
    if any(len(word) >= _SHORTEST_TOKEN for word in text.split()):
        yield from _tokens(text)
    for table in (secret_forms.SHAPES, secret_forms.PLACES):
        for kind, cues, pattern in table:
            for match in re.finditer(pattern, text) if _holds(lowered, cues) else ():
                secret = match.lastindex or 0
                if table is secret_forms.SHAPES or not credentials.is_stand_in(match[secret]):
                    yield match.span(secret), kind
    if _holds(lowered, credentials.CUES) and _holds(lowered, ("=", ":", "--", "_", " is ")):
        yield from ((span, "a secret setting") for span in credentials.settings_in(text))


def _holds(text: str, cues: tuple[str, ...]) -> bool:
    return any(cue in text for cue in cues)


def _tokens(text: str) -> "Iterator[tuple[Span, str]]":
    for kind, prefixes in secret_forms.PREFIXES.items():
        for prefix in filter(text.__contains__, prefixes.split()):
            start = (
                rf"{re.escape(prefix)}(?:(?<![\w-].{{{len(prefix)}}})|(?<=\\n.{{{len(prefix)}}}))"
            )
            for match in re.finditer(start + r"([\w.+/=-]{12,}(?<!\.))", text):
                if _is_token(prefix, match[1]):
                    yield match.span(), kind
    if any(len(word) > 33 for word in text.split()):
        for match in re.finditer(rf"(?<![\w-])(?:{secret_forms.WORDS})(?![\w-])", text):
            if credentials.is_generated(match[0]):
                yield match.span(), "an API key"


def _is_token(prefix: str, body: str) -> bool:
    """Names begin with `re_`, `sk-` and `key-` too, but go on in words."""
    first = body.partition("/")[0] if re.search(r"/[a-z_]{3,}\b", body) else body
    is_unbroken = len(prefix) > 3 and re.search(r"(?<![A-Za-z0-9])(?=\w*\d)[A-Za-z0-9]{16}", first)
    is_one_run = re.fullmatch(r"(?:[a-z]+\d*-){0,2}(?:[a-z]{20,}|[A-Z]{20,}|\w*\d\w{19,})", first)
    return bool(is_unbroken or is_one_run) or credentials.is_generated(first)
