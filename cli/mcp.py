"""`passdown mcp`: the session loop as a Model Context Protocol server, over stdio.

The server lives outside the agent's sandbox, so it runs no check and makes no commit.
A few methods are all that it needs, which spares every user the SDK's 28 packages.
"""

import os
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any

import msgspec

from passdown.agents.vendors import TOOLS as VENDORS
from passdown.agents.vendors.vendor import fields, label
from passdown.api import Caller, PassdownError, Project
from passdown.cli.mcp_tools import TOOLS, describe
from passdown.model.text import harmless

STATELESS = "2026-07-28"  # It has no `initialize`: each request names its revision and its client.
PROTOCOLS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
INSTRUCTIONS = (
    "passdown is this project's journal of agent work. Call start first, note after each step, and"
    " end last. Run checks and commits in the shell: `passdown check -- COMMAND` before pass, and"
    " `passdown commit -m MSG PATH...`."
)
_OFFER = {"capabilities": {"tools": {}}, "instructions": INSTRUCTIONS}
_PARSE_ERROR, _BAD_REQUEST, _NO_METHOD, _BAD_PARAMS = -32700, -32600, -32601, -32602
_NO_SUCH_REVISION = -32022
_META = "io.modelcontextprotocol/"
_CACHEABLE = {"ttlMs": 3_600_000, "cacheScope": "public"}

Json = dict[str, Any]


class Request(msgspec.Struct):
    method: str = ""  # A response has none.
    id: int | str | msgspec.UnsetType = msgspec.UNSET  # A notification has none.
    params: Json | None = None


class Server:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._tool = Caller.from_environment().tool or "mcp"
        self._takes_batches = False

    def serve(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        for line in lines:
            if line.strip() and (response := self._respond_to_line(line)):
                yield msgspec.json.encode(response) + b"\n"

    def _respond_to_line(self, line: bytes) -> Json | list[Json] | None:
        try:
            message = msgspec.json.decode(line)
        except (ValueError, RecursionError) as error:
            return {"jsonrpc": "2.0", **_error(_PARSE_ERROR, str(error))}
        if isinstance(message, list) and message and self._takes_batches:
            return list(filter(None, map(self._respond, message)))
        return self._respond(message)

    def _respond(self, message: object) -> Json | None:
        try:
            request = msgspec.convert(message, Request)
        except msgspec.ValidationError as error:
            id = message.get("id") if isinstance(message, dict) else None
            known = {"id": id} if type(id) in (int, str) else {}
            return {"jsonrpc": "2.0", **known, **_error(_BAD_REQUEST, str(error))}
        if request.id is msgspec.UNSET or not request.method:
            return None
        answer = self._answer_in_revision(request.method, request.params or {})
        return {"jsonrpc": "2.0", "id": request.id, **answer}

    def _answer_in_revision(self, method: str, params: Json) -> Json:
        meta = fields(params.get("_meta"))
        revision = meta.get(f"{_META}protocolVersion")
        if revision not in (None, STATELESS, *PROTOCOLS):
            versions = {"supported": [STATELESS, *PROTOCOLS], "requested": revision}
            return _error(_NO_SUCH_REVISION, "Unsupported protocol version.", data=versions)
        self._meet(meta.get(f"{_META}clientInfo") or params.get("clientInfo"))
        answer = self._answer(method, params)
        if "result" in answer and (revision == STATELESS or method == "server/discover"):
            answer["result"] |= {"resultType": "complete", "_meta": {f"{_META}serverInfo": _us()}}
            answer["result"] |= _CACHEABLE if method in ("server/discover", "tools/list") else {}
        return answer

    def _meet(self, client: object) -> None:
        name = str(fields(client).get("name")).lower()
        self._tool = next((vendor for vendor in VENDORS if vendor in name), self._tool)

    def _answer(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                return {"result": self._initialize(params)}
            case "server/discover":
                return {"result": {"supportedVersions": [STATELESS, *PROTOCOLS], **_OFFER}}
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
        asked = params.get("protocolVersion")
        revision = asked if asked in PROTOCOLS else PROTOCOLS[0]
        self._takes_batches = revision == "2025-03-26"  # The one revision that has them.
        return {"protocolVersion": revision, "serverInfo": _us(), **_OFFER}

    def _call(self, params: Json) -> Json:
        # A chat id in our environment would be stale after a clear, so only the call's own counts.
        caller = Caller(
            tool=self._tool,
            conversation=label(fields(params.get("_meta")).get("sessionId")),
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


def _us() -> Json:
    return {"name": "passdown", "version": version("passdown")}


def _error(code: int, message: str, **more: object) -> Json:
    return {"error": {"code": code, "message": message, **more}}
