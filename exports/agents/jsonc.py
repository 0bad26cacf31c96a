"""Adds to and takes from a JSON text, and leaves every other byte alone.

Settings files hold comments and their owner's layout, which decoding and encoding would lose.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_TOKEN = re.compile(
    r'(?P<gap>[\s\ufeff]+|//[^\n]*|/\*.*?\*/)|"(?:[^"\\\n]|\\.)*"|[\w.+-]+|.', re.DOTALL
)


@dataclass
class Node:
    """A value and its place in the text. In an object, `start` is that of its key."""

    start: int
    end: int
    value: Any
    children: "list[Node]" = field(default_factory=list)
    key: str | None = None
    comma: int | None = None  # Where the comma after it is.

    def child(self, key: str) -> "Node | None":
        return next((child for child in reversed(self.children) if child.key == key), None)


def parse(text: str) -> Node:
    """Reads JSON with comments and trailing commas. Raises `json.JSONDecodeError`."""
    tokens = (match for match in _TOKEN.finditer(text) if not match["gap"])
    try:
        root = _value(next(tokens), tokens)
    except StopIteration:
        raise json.JSONDecodeError("The text ends early", text, len(text)) from None
    except RecursionError:
        raise json.JSONDecodeError("The nesting is too deep", text, 0) from None
    if extra := next(tokens, None):
        raise _unexpected(extra)
    return root


def append(text: str, parent: Node, key: str | None, value: object) -> str:
    """The text with one more member in an object, or with no key, in an array."""
    newline = "\r\n" if "\r\n" in text else "\n"
    step = match[1] if (match := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    outer = _indent(text, parent.start)
    last = parent.children[-1] if parent.children else None
    label = "" if key is None else f"{json.dumps(key)}: "
    close = parent.end - 1
    at = len(text[:close].rstrip())
    if last and "\n" not in text[parent.start : close]:
        member = f" {label}{json.dumps(value)}"
    else:
        lines = f"\n{label}{json.dumps(value, indent=step)}"
        member = lines.replace("\n", newline + outer + step)
        if not last and "\n" not in text[at:close]:
            member += newline + outer
    if last is None:
        return text[:at] + member + text[at:]
    if last.comma is not None:
        return f"{text[:at]}{member},{text[at:]}"
    return f"{text[: last.end]},{text[last.end : at]}{member}{text[at:]}"


def delete(text: str, parent: Node, child: Node) -> str:
    """The text without one member: the inverse of `append`."""
    before, after = text[: child.start].rstrip(), text[child.end :]
    if child.comma is not None:
        after = text[child.end : child.comma] + text[child.comma + 1 :]
    elif len(parent.children) > 1 and (comma := parent.children[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    if len(parent.children) == 1 and before[-1] + after.lstrip()[0] in ("{}", "[]"):
        after = after.lstrip()
    elif "//" in before.rpartition("\n")[2] and not after.startswith(("\n", "\r")):
        before += text[len(text[: child.start].rstrip()) : child.start]  # It may end a comment.
    return before + after


def _value(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    if token[0] not in ("{", "["):
        return Node(token.start(), token.end(), _scalar(token))
    is_object, children = token[0] == "{", list[Node]()
    while (ahead := next(tokens))[0] != ("}" if is_object else "]"):
        needs_comma = bool(children) and children[-1].comma is None
        if needs_comma != (ahead[0] == ","):
            raise _unexpected(ahead)
        if needs_comma:
            children[-1].comma = ahead.start()
        else:
            children.append(_member(ahead, tokens) if is_object else _value(ahead, tokens))
    value = {c.key: c.value for c in children} if is_object else [c.value for c in children]
    return Node(token.start(), ahead.end(), value, children)


def _member(key: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    if not key[0].startswith('"') or next(tokens)[0] != ":":
        raise _unexpected(key)
    node = _value(next(tokens), tokens)
    node.start, node.key = key.start(), _scalar(key)
    return node


def _scalar(token: re.Match[str]) -> Any:
    try:
        return json.loads(token[0])
    except ValueError:
        raise _unexpected(token) from None


def _unexpected(token: re.Match[str]) -> json.JSONDecodeError:
    return json.JSONDecodeError(f"Unexpected {token[0][:20]!r}", token.string, token.start())


def _indent(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
