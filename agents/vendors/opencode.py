"""OpenCode. Our plugin (agents/templates/opencode.js) sends these payloads and reads answers."""

import os
import re
from itertools import groupby

from passdown.agents.vendors.vendor import (
    AGENT_FAILED,
    Conversation,
    Moment,
    Path,
    Payload,
    Search,
    Setup,
    Transcript,
    Vendor,
    amount,
    answered,
    count,
    edited_paths,
    fields,
    label,
    number,
    objects,
    text,
    words,
)
from passdown.store.local.presence import USAGE_LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_Message = tuple[str, object, Payload, list[Payload]]  # With its id and role, and its parts.

_EDITORS = ("write", "edit", "multiedit", "patch", "apply_patch")
_MESSAGES = {  # By the table of sessions, of versions 1 and 2: each message, with one part a row.
    "session": "SELECT m.id, json_extract(m.data, '$.role'),"
    " json_remove(m.data, '$.summary.diffs'), p.data"
    " FROM message m LEFT JOIN part p ON p.message_id = m.id WHERE m.session_id = ?"
    " ORDER BY m.time_created, m.id, p.id",
    "session_v2": "SELECT id, type, data, NULL FROM session_message WHERE session_id = ?"
    " ORDER BY seq",
}


class OpenCode(Vendor):
    mark_variable = "OPENCODE"
    pid_variable = "OPENCODE_PID"
    chat_variables = ("OPENCODE_SESSION_ID",)
    hooks_file = ".opencode/plugins/passdown.js"
    chat_keys = ("session",)
    subagents_have_own_ids = True
    trust = "Restart OpenCode. It needs no trust step."
    events = {
        "start": "start",
        "prompt": "prompt",
        "before": "before",
        "after": "after",
        "stop": "stop",
        "idle": "stop",  # Version 1, where a turn that has ended cannot be taken up again.
        "error": "cut",
        "failed": "cut",  # An error that it does not retry.
        "end": "cut",
    }
    todo_tools = ("todowrite",)
    signature = rb'^SQLite format 3|"projectID": ?"'
    writes_json_lines = False
    program = "opencode"
    interactive = ("--prompt",)
    headless = ("run",)
    refusal = r"(?:Error: )?The user rejected permission[^\n]*? following feedback:"

    def set_up(self, setup: Setup) -> None:
        setup.plugin("opencode.js")
        path = "opencode.jsonc" if setup.read("opencode.jsonc") else "opencode.json"
        setup.json_server(path, "mcp", {"type": "local", "command": ["passdown", "mcp"]})
        # OpenCode allows every command, unless the user keeps a list.
        if isinstance(setup.setting(path, "permission", "bash"), dict):
            setup.allow_by_key(path, ("permission", "bash"), "passdown {} *")

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        moment.pid = number(payload.get("pid"))
        moment.call = label(payload.get("call"))
        moment.prompt = _unquoted(moment.prompt)
        if event == "idle":
            moment.listens = False
        moment.tool_call = [payload.get("tool"), payload.get("args"), None]
        if payload.get("tool") in ("bash", "shell"):
            moment.command = text(fields(payload.get("args")).get("command"))
            moment.exit = number(payload.get("exit"))
            moment.output = text(payload.get("output"))
        elif event in ("error", "failed"):
            is_limit = self.ending_of(text(payload.get("error"))) == "limit"
            if event == "error" and not is_limit:
                return None
            moment.why = USAGE_LIMIT if is_limit else AGENT_FAILED
        else:
            moment.paths = edited_paths(payload.get("args"))
        return moment

    def answer(self, moment: Moment, message: str) -> Payload:
        return {{"before": "deny", "stop": "ask"}.get(moment.kind, "context"): message}

    def transcript_files(self, search: Search) -> list[Path]:
        data = search.place("XDG_DATA_HOME", ".local/share") / "opencode"
        if named := os.environ.get("OPENCODE_DB"):
            return search.files(data, named, named=True)
        # Early versions kept a file for each record. Later ones copy those into the database.
        return (
            search.files(data, "opencode*.db")
            or search.files(data, "storage/session/*/*.json")
            or search.files(data, "project/*/storage/session/info/*.json")
        )

    def conversations(self, file: Transcript) -> list[Transcript]:
        if file.path.suffix == ".json":
            session = file.whole()
            folder = text(session.get("directory"))
            if file.path.parent.name == "info" or not folder:
                raise ValueError("it is damaged, or from a version before 1.0")
            return [] if session.get("parentID") else [file.part(file.id, folder, file.at)]
        tables = _tables(file)
        if not tables:
            raise ValueError("it has no table of sessions")
        query = "SELECT id, directory, time_updated / 1000.0 FROM {} WHERE parent_id IS NULL"
        rows = {row[0]: row for table in tables for row in file.rows(query.format(table))}
        return [
            file.part(str(id), text(folder) or "unknown", at or 0)
            for id, folder, at in rows.values()
        ]

    def read(self, transcript: Transcript, into: Conversation, search: Search) -> None:
        if transcript.path.suffix == ".json":
            self._read_files(transcript, into)
            return
        has_it = "SELECT 1 FROM {} WHERE id = ?"
        tables = [
            t for t in _tables(transcript) if any(transcript.rows(has_it.format(t), transcript.id))
        ]
        family = [transcript.id]
        for session in family:
            children = f"SELECT id FROM {tables[-1]} WHERE parent_id = ?"
            family += [id for (id,) in transcript.rows(children, session) if id not in family]
            whose = into if session == transcript.id else into.subagent()
            self._messages(_from_rows(transcript.rows(_MESSAGES[tables[-1]], session)), whose)
            # The session's row also covers requests that have no message, such as for a title.
            totals = (
                "SELECT cost, tokens_input, tokens_cache_read, tokens_cache_write,"
                f" tokens_output + tokens_reasoning FROM {tables[-1]} WHERE id = ?"
            )
            for cost, *tokens in transcript.rows(totals, session):
                into.spend(session, *map(count, tokens))
                into.cost = amount((into.cost or 0) + (amount(cost) or 0))
        if tables[-1] == "session":
            listed = "SELECT content, status FROM todo WHERE session_id = ? ORDER BY position"
            rows = enumerate(transcript.rows(listed, transcript.id))
            into.todos = {str(n): (text(a), text(b)) for n, (a, b) in rows} or into.todos

    def _read_files(self, file: Transcript, into: Conversation) -> None:
        parents = {p.stem: file.beside(p).whole().get("parentID") for p in _json(file.path.parent)}
        family = [file.id]
        for session in family:
            family += [id for id, parent in parents.items() if parent == session and id != file.id]
            whose = into if session == file.id else into.subagent()
            self._messages(_from_files(file, session, into), whose)

    def _messages(self, messages: "Iterable[_Message]", into: Conversation) -> None:
        for id, role, message, parts in messages:
            own = [
                p
                for p in parts
                if p.get("type") == "text" and not (p.get("synthetic") or p.get("ignored"))
            ]
            if role == "user":
                into.prompt(_unquoted(words(own) or text(message.get("text"))))
            elif role == "assistant" and message.get("summary") is not True:
                into.ended = "unfinished"
                into.say(words(own), ends_turn=message.get("finish") == "stop")
                for index, part in enumerate(parts):
                    self._call(f"{id}.{index}", part, into)
                if error := fields(message.get("error")):
                    self._error(error, into)
            elif role not in ("assistant", "synthetic", "compaction", "system"):
                into.pass_over(role)

    def _error(self, error: Payload, into: Conversation) -> None:
        details = fields(error.get("data", error))
        said = text(details.get("message"))
        name = str(error.get("name", error.get("type")))
        if "abort" in name.lower():
            into.fail("interrupted", said)
        else:
            into.fail(self.ending_of(f"{name} {details.get('statusCode')} {said}"), said)

    def _call(self, id: str, part: Payload, into: Conversation) -> None:
        tool = part.get("tool") or part.get("name")
        state = fields(part.get("state"))
        arguments = state.get("input")
        status = state.get("status")
        error = state.get("error")
        into.reply(self.reason_for_refusal(text(fields(error).get("message") or error)))
        answers = fields(state.get("metadata")).get("answers")
        if tool == "question" and isinstance(answers, list):
            questions = objects(fields(arguments).get("questions"))
            for asked, answer in zip(questions, answers, strict=False):
                into.reply(answered(asked.get("question"), answer))
        elif tool in ("bash", "shell"):
            into.run(id, text(fields(arguments).get("command")))
            if status in ("completed", "error"):
                output = words(state.get("output") or state.get("content") or state.get("error"))
                into.result(id, number(fields(state.get("metadata")).get("exit")), output)
        elif status == "completed" and tool in _EDITORS:
            into.edit(edited_paths(arguments))
        elif status == "completed" and tool in self.todo_tools:
            into.todos = self.todos_after(into.todos, tool, arguments, None)


def _from_rows(rows: "Iterable[tuple[str, str, str, str | None]]") -> "Iterator[_Message]":
    for (id, role, data), group in groupby(rows, lambda row: row[:3]):
        message = fields(data)
        parts = [fields(row[3]) for row in group if row[3]]
        yield id, role, message, parts or objects(message.get("content"))


def _from_files(file: Transcript, session: str, payer: Conversation) -> "Iterator[_Message]":
    """Here only the messages say what was spent."""
    storage = file.path.parent.parent.parent
    for path in _json(storage / "message" / session):
        message = file.beside(path).whole()
        if tokens := fields(message.get("tokens")):
            read, write = (count(fields(tokens.get("cache")).get(key)) for key in ("read", "write"))
            output = count(tokens.get("output")) + count(tokens.get("reasoning"))
            payer.spend(path.stem, count(tokens.get("input")), read, write, output)
            payer.cost = amount((payer.cost or 0) + (amount(message.get("cost")) or 0))
        parts = [file.beside(part).whole() for part in _json(storage / "part" / path.stem)]
        yield path.stem, message.get("role"), message, parts


def _json(folder: Path) -> list[Path]:
    """Their names are ids, which ascend with time."""
    return sorted(folder.glob("*.json"))


def _unquoted(prompt: str) -> str:
    """`opencode run` puts quotes around an argument that has a space."""
    is_quoted = " " in prompt and re.fullmatch(r'"(?:\\"|[^"])*+"', prompt)
    return prompt[1:-1].replace('\\"', '"') if is_quoted else prompt


def _tables(file: Transcript) -> list[str]:
    names = {name for (name,) in file.rows("SELECT name FROM sqlite_master")}
    return [table for table in _MESSAGES if table in names]
