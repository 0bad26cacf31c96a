"""YAML read one field at a time, since real files are often not YAML throughout."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from passdown.model.errors import BadInput
from passdown.model.text import MAX_NESTING
from passdown.plans.formats.tasks import LINE_END, LINE_START, Spot
from passdown.plans.jsonc import too_deep

_KEY = re.compile(
    rf"""{LINE_START}\ufeff?(?P<margin>[ \t]*+)"""
    r"""(?P<key>"[^"\r\n]*"|'[^'\r\n]*'|[^\s#"'-][^:#\r\n]*+):(?=\s|$)"""
)
_WORD = re.compile(
    r"""[ \t]*+(?:&\S+[ \t]+)?(?:(["'])(?P<quoted>[^"'\r\n]*)\1|(?P<bare>[^#\r\n]*))"""
)
_MOST_VALUES = 1_000_000


class YamlField(NamedTuple):
    key: str
    text: str  # The whole file's.
    start: int  # Past the colon.
    end: int

    @property
    def values(self) -> list[str]:
        """Its one value, or those of its list. What is not YAML is taken as it stands."""
        import yaml

        source = self.text[self.start : self.end]
        with suppress(yaml.YAMLError):
            events = [*_events(f"key:{source}")]
            if not any(isinstance(event, yaml.AliasEvent) for event in events):
                return [e.value for e in events if isinstance(e, yaml.ScalarEvent) and e.value][1:]
        line = re.split(LINE_END, source)[0].partition(" #")[0].strip()
        anchor = rf"&{re.escape(line[1:])} +([^\r\n]*)"
        alias = line.startswith("*") and re.search(anchor, self.text)
        return [alias[1].partition(" #")[0].strip("\"' ") if alias else line]

    @property
    def value(self) -> str:
        return " ".join(self.values).strip()

    @property
    def spot(self) -> Spot:
        """Its value, inside any quotes and before any comment."""
        word = _WORD.match(self.text, self.start)
        if word and word["quoted"] is not None:
            return Spot(*word.span("quoted"))
        bare = word["bare"].rstrip() if word else ""
        if word and bare:
            return Spot(word.start("bare"), word.start("bare") + len(bare))
        return Spot(self.start, self.start, " {}")

    @property
    def members(self) -> list["YamlField"]:
        return fields(self.text, self.start, self.end)


def fields(text: str, start: int = 0, end: int | None = None) -> list[YamlField]:
    """The fields of the map between these offsets."""
    end = len(text) if end is None else end
    keys: list[re.Match[str]] = []
    for key in _KEY.finditer(text, start, end):
        if not keys or len(key["margin"]) <= len(keys[-1]["margin"]):
            keys.append(key)
    ends = [*(key.start() for key in keys[1:]), end]
    return [
        YamlField(key["key"].strip("\"' \t"), text, key.end(), end)
        for key, end in zip(keys, ends, strict=False)
    ]


def check_limits(text: str, name: str) -> None:
    """Refuses what nests too deep or grows too large, as it would with its aliases spelled out."""
    import yaml

    if re.search(rf"(?:[\[{{]\s*+){{{MAX_NESTING + 1}}}", text):  # The parser would only give up.
        raise too_deep(name)
    anchors: dict[str | None, tuple[int, int]] = {}  # The size and the height of each.
    open_nodes: list[list[Any]] = [[None, 0, 0]]
    with suppress(yaml.YAMLError):
        for event in _events(text):
            if isinstance(event, yaml.CollectionStartEvent):
                open_nodes.append([event.anchor, 1, 0])
            size, height = 1, 0
            if isinstance(event, yaml.AliasEvent):
                size, height = anchors.get(event.anchor, (1, 0))
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, size, height = open_nodes.pop()
                height += 1
                anchors[anchor] = size, height
            holder = open_nodes[-1]
            holder[1] += size
            holder[2] = max(holder[2], height)
            if len(open_nodes) - 1 + height > MAX_NESTING:
                raise too_deep(name)
            if holder[1] > _MOST_VALUES:
                cause = f"{name} is over the limit of {_MOST_VALUES:,} values, counting aliases."
                raise BadInput(cause, "Spell out fewer of them.")


def _events(text: str) -> Iterator[Any]:
    import yaml

    events: Iterator[Any] = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    return events
