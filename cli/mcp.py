"""`passdown mcp`: the session loop as a Model Context Protocol server, over stdio.

The server lives outside the agent's sandbox, so it runs no check and makes no commit.
Three methods are all that it needs, which spares every user the SDK's 28 packages.
"""

import os
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any

import msgspec

from passdown.api import Caller, PassdownError, Project
from passdown.api.vendors import TOOLS as VENDORS
from passdown.cli.mcp_tools import TOOLS, describe
from passdown.store.model.text import harmless, one_line

PROTOCOLS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
INSTRUCTIONS = (
    "passdown is this project's journal of agent work. Call start first, note after each step, and"
    " end last. Run checks and commits in the shell: `passdown check -- COMMAND` before pass, and"
    " `passdown commit -m MSG PATH...`."
)
_PARSE_ERROR, _BAD_REQUEST, _NO_METHOD, _BAD_PARAMS = -32700, -32600, -32601, -32602

Json = dict[str, Any]


class Request(msgspec.Struct):
    method: str = ""  # A response has none.
    id: int | str | None = None  # A notification has none.
    params: Json | None = None


class Server:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._tool = Caller.from_environment().tool or "mcp"

    def serve(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        for line in lines:
            if line.strip() and (response := self._respond(line)):
                yield msgspec.json.encode({"jsonrpc": "2.0", **response}) + b"\n"

    def _respond(self, line: bytes) -> Json | None:
        try:
            request = msgspec.json.decode(line, type=Request)
        except msgspec.ValidationError as error:
            return {"id": None, **_error(_BAD_REQUEST, str(error))}
        except (ValueError, RecursionError) as error:
            return {"id": None, **_error(_PARSE_ERROR, str(error))}
        if request.id is None or not request.method:
            return None
        return {"id": request.id, **self._answer(request.method, request.params or {})}

    def _answer(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                return {"result": self._initialize(params)}
            case "ping":
                return {"result": {}}
            case "tools/list":
                return {"result": {"tools": [describe(name) for name in TOOLS]}}
            case "tools/call" if str(params.get("name")) in TOOLS:
                return {"result": self._call(params)}
            case "tools/call":
                return _error(_BAD_PARAMS, f"There is no tool {params.get('name')!r}.")
        return _error(_NO_METHOD, f"There is no method {method!r}.")

    def _initialize(self, params: Json) -> Json:
        client = _text(params, "clientInfo", "name").lower()
        self._tool = next((vendor for vendor in VENDORS if vendor in client), self._tool)
        asked = params.get("protocolVersion")
        return {
            "protocolVersion": asked if asked in PROTOCOLS else PROTOCOLS[0],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "passdown", "version": version("passdown")},
            "instructions": INSTRUCTIONS,
        }

    def _call(self, params: Json) -> Json:
        # A chat id in our environment would be stale after a clear, so only the call's own counts.
        caller = Caller(
            tool=self._tool,
            conversation=_text(params, "_meta", "sessionId") or None,
            pid=os.getppid(),
            session=Caller.from_environment().session,
        )
        notices: list[str] = []
        try:
            call = msgspec.convert(params.get("arguments") or {}, TOOLS[params["name"]])
            project = Project.open(self._folder, caller=caller, tell=notices.append)
            text, failed = call.run(project), False
        except (PassdownError, msgspec.ValidationError, OSError) as error:
            text, failed = f"{getattr(error, 'briefing', '')}\n{error}".strip(), True
        content = {"type": "text", "text": harmless("\n".join([text, *notices]))}
        return {"content": [content], "isError": failed}


def _text(params: Json, section: str, key: str) -> str:
    values = params.get(section)
    return one_line(str(values.get(key) or ""), 200) if isinstance(values, dict) else ""


def _error(code: int, message: str) -> Json:
    return {"error": {"code": code, "message": message}}
