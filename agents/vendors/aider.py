"""Aider. It has no hooks, and keeps all of a repository's chats in one Markdown file."""

import os
import re
import time
from itertools import groupby

from passdown.agents.vendors.vendor import Conversation, Path, Search, Transcript, Vendor

_HEADING = b"# aider chat started at "
_TOKENS = ("sent", "cache hit", "cache write", "received")
_SCALES = {"": 1, "k": 1000, "M": 1_000_000}


class Aider(Vendor):
    limit_messages = r"litellm\.RateLimitError"
    overload_messages = (
        r"litellm\.(?:(?:ServiceUnavailable|InternalServer|BadGateway|APIConnection)Error|Timeout)"
    )
    signature = rb"(?m)^(?:\xef\xbb\xbf)?# aider chat started at "
    writes_json_lines = False
    program = "aider"
    interactive = ("--message",)
    headless = ("--message",)

    def transcript_files(self, search: Search) -> list[Path]:
        path = search.root / (os.environ.get("AIDER_CHAT_HISTORY_FILE") or ".aider.chat.history.md")
        return search.files(path.parent, path.name, named=True)

    def conversations(self, file: Transcript) -> list[Transcript]:
        starts = list(filter(None, map(_start, file.lines())))
        if not starts and any(line.strip() for line in file.lines()):
            raise ValueError("no chat has a heading")
        chats = [file.part(s, "", time.mktime(time.strptime(s, "%Y%m%d-%H%M%S"))) for s in starts]
        if chats:
            chats[-1].at = file.at  # Only the last chat can have written the file's end.
        return chats

    def read(self, transcript: Transcript, into: Conversation, search: Search) -> None:
        chat = ""
        # Aider ends a typed line with two spaces, which a heading in a reply lacks.
        pads = any(re.match(rb"#### .*  \r?\n", line) for line in transcript.lines())
        typed = re.compile(rb"#### .*  \r?$" if pads else rb"#### ")

        def speaker(line: bytes) -> bytes | None:
            nonlocal chat
            if chat != transcript.id or line.startswith(_HEADING):
                chat = _start(line) or chat
                return None
            if typed.match(line):
                return b"#### "
            return b">" if line.startswith(b">") else b""

        for number, (mark, lines) in enumerate(groupby(transcript.lines(), speaker)):
            if mark is None:
                continue
            said = [line.removeprefix(mark).decode(errors="replace").rstrip() for line in lines]
            if mark == b">":
                for index, line in enumerate(said):
                    self._tool_line(line.strip(), f"{number}.{index}", into)
            elif mark:
                _typed("\n".join(said), str(number), into)
            else:
                into.say("\n".join(said), ends_turn=True)

    def _tool_line(self, line: str, id: str, into: Conversation) -> None:
        if line.startswith("Applied edit to "):
            into.edit([line.removeprefix("Applied edit to ")])
        elif line.startswith("Running "):
            _ran(line.removeprefix("Running "), id, into)
        elif line.startswith("litellm."):
            into.fail(self.ending_of(line), line)
        elif line.startswith("Tokens: "):  # These are rounded, and `sent` includes the cache.
            sent, read, write, received = (_rounded(line, name) for name in _TOKENS)
            into.spend(id, sent - read - write, read, write, received)
        if cost := re.search(r"Cost: .*\$(\d+\.?\d*) session", line):
            into.cost = float(cost[1])


def _start(line: bytes) -> str:
    """A chat's id, from its heading: `20261224-110210`."""
    heading = re.match(
        _HEADING + rb"(\d+)-(\d+)-(\d+) (\d+):(\d+):(\d+)", line.lstrip(b"\xef\xbb\xbf")
    )
    return (b"%s%s%s-%s%s%s" % heading.groups()).decode() if heading else ""


def _typed(line: str, id: str, into: Conversation) -> None:
    command, _, rest = line.partition(" ")
    if command in ("/run", "/test") or line.startswith("!"):
        _ran(line[1:] if line.startswith("!") else rest, id, into)
    elif command in ("/ask", "/code", "/architect"):
        into.prompt(rest)
    elif not re.fullmatch(r"/[\w-]+|<blank>", command):
        into.prompt(line)


def _ran(command: str, id: str, into: Conversation) -> None:
    """The file has neither its status nor its output."""
    ended = into.ended
    into.run(id, command)
    into.result(id, None, "")
    into.ended = ended


def _rounded(line: str, name: str) -> int:
    figure = re.search(rf"(\d{{1,3}}(?:\.\d+)?)([kM]?) {name}", line)
    return round(float(figure[1]) * _SCALES[figure[2]]) if figure else 0
