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
from passdown.api import BadInput, Caller, PassdownError, Project
from passdown.cli.declaration import Command, Flag, Group, Parameter, Tool
from passdown.cli.terminal import Call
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
    def __init__(self, folder: str, sections: Iterable[Group]) -> None:
        self._folder = folder
        self._tools = {
            name: _Tool(command, command.tool)
            for section in sections
            for name, command in section.members.items()
            if isinstance(command, Command) and command.tool
        }
        self._client = Caller.from_environment().tool or "mcp"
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
        self._identify_client(meta.get(f"{_META}clientInfo") or params.get("clientInfo"))
        answer = self._answer(method, params)
        if "result" in answer and (revision == STATELESS or method == "server/discover"):
            answer["result"] |= {
                "resultType": "complete",
                "_meta": {f"{_META}serverInfo": _server_info()},
            }
            if method in ("server/discover", "tools/list"):
                answer["result"] |= _CACHEABLE
        return answer

    def _identify_client(self, client: object) -> None:
        name = str(fields(client).get("name")).lower()
        self._client = next((vendor for vendor in VENDORS if vendor in name), self._client)

    def _answer(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                return {"result": self._initialize(params)}
            case "server/discover":
                return {"result": {"supportedVersions": [STATELESS, *PROTOCOLS], **_OFFER}}
            case "ping":
                return {"result": {}}
            case "tools/list":
                tools = [{"name": name, **tool.describe()} for name, tool in self._tools.items()]
                return {"result": {"tools": tools}}
            case "tools/call" if str(params.get("name")) in self._tools:
                return {"result": self._call(params)}
            case "tools/call":
                return _error(_BAD_PARAMS, f"There is no tool {params.get('name')!r}.")
        return _error(_NO_METHOD, f"There is no method {method!r}.")

    def _initialize(self, params: Json) -> Json:
        asked = params.get("protocolVersion")
        revision = asked if asked in PROTOCOLS else PROTOCOLS[0]
        self._takes_batches = revision == "2025-03-26"  # The one revision that has them.
        return {"protocolVersion": revision, "serverInfo": _server_info(), **_OFFER}

    def _call(self, params: Json) -> Json:
        # A chat id in our environment would be stale after a clear, so only the call's own counts.
        caller = Caller(
            tool=self._client,
            conversation=label(fields(params.get("_meta")).get("sessionId")),
            pid=os.getppid(),
            session=Caller.from_environment().session,
        )
        call = _ToolCall(self._folder, caller)
        try:
            self._tools[params["name"]].run(call, params.get("arguments") or {})
        except (PassdownError, OSError) as error:
            call.fail(error)
        return call.answer()


class _ToolCall(Call):
    """Gathers what a command would print in a terminal."""

    def __init__(self, folder: str, caller: Caller) -> None:
        super().__init__(folder=folder)
        self.caller = caller
        self.texts: list[str] = []
        self.notices: list[str] = []
        self.failure: Json | None = None

    def project(self, *, must_exist: bool = True) -> Project:
        return Project.open(self.folder, caller=self.caller, tell=self.notices.append)

    def report(self, data: object, text: str) -> None:
        if text:
            self.texts.append(text.rstrip("\n"))

    def _report_failure(self, data: Json, text: str) -> None:
        self.failure = data
        self.report(data, text)
        self.texts.append(data["error"])

    def answer(self) -> Json:
        text = harmless("\n".join([*self.texts, *self.notices]))
        answer: Json = {"content": [{"type": "text", "text": text}], "isError": bool(self.failure)}
        if self.failure:
            answer["structuredContent"] = self.failure
        return answer


class _Tool:
    """A command, as the server offers it."""

    def __init__(self, command: Command, declared: Tool) -> None:
        self._command = command
        self._declared = declared
        parameters = (*command.parameters, *declared.extra)
        self._takes = {p.name: p for p in parameters if p.required or p.mcp}

    def describe(self) -> Json:
        types = {
            name: {"type": "boolean" if isinstance(parameter, Flag) else "string"}
            for name, parameter in self._takes.items()
        }
        required = [name for name, parameter in self._takes.items() if parameter.required]
        return {
            "description": self._declared.description or self._command.help,
            "inputSchema": {"type": "object", "properties": types, "required": required},
            "annotations": {
                "readOnlyHint": self._declared.read_only,
                "destructiveHint": False,
                "openWorldHint": False,
            },
        }

    def run(self, call: _ToolCall, arguments: object) -> None:
        values = {parameter.name: parameter.when_absent for parameter in self._command.parameters}
        self._command.function(call, **values | self._given(arguments) | self._declared.fixed)
        if not call.failure:
            call.report(None, self._declared.footnote)

    def _given(self, arguments: object) -> Json:
        """The checked arguments. An optional one that is empty or null counts as left out."""
        shape = [_field(parameter) for parameter in self._takes.values()]
        schema = msgspec.defstruct("Arguments", shape, kw_only=True, forbid_unknown_fields=True)
        try:
            given = msgspec.structs.asdict(msgspec.convert(arguments, schema))
        except msgspec.ValidationError as error:
            raise BadInput(f"{error}.", code="usage") from None
        return {name: value for name, value in given.items() if value or self._takes[name].required}


def _field(parameter: Parameter) -> tuple[str, Any] | tuple[str, Any, None]:
    kind = bool if isinstance(parameter, Flag) else str
    return (parameter.name, kind) if parameter.required else (parameter.name, kind | None, None)


def _server_info() -> Json:
    return {"name": "passdown", "version": version("passdown")}


def _error(code: int, message: str, **more: object) -> Json:
    return {"error": {"code": code, "message": message, **more}}
