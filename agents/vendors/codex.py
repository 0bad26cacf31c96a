"""OpenAI Codex CLI. It shares Claude's events and answers, and keeps the rest in a transcript."""

import re

from passdown.agents.vendors.vendor import (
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
    number,
    objects,
    status_after,
    tail_of,
    text,
    words,
)
from passdown.store.local.presence import USAGE_LIMIT

_TAIL_BYTES = (64 * 1024, 8 * 1024 * 1024)  # A record holds its command's output, so can be long.
_SHELLS = ("exec_command", "shell", "shell_command", "container.exec")
_USAGE = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
_BOOKKEEPING = ("session_meta", "turn_context", "world_state", "compacted")
_STRING = r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)"""


class Codex(Vendor):
    chat_variables = ("CODEX_SESSION_ID", "CODEX_THREAD_ID")  # A subagent has a thread of its own.
    hooks_file = ".codex/hooks.json"
    plugin_manifest = ".codex-plugin/plugin.json"
    watched = "^(Bash|apply_patch|update_plan)$"
    todo_tools = ("update_plan",)
    trust = (
        "Trust this project in Codex, then approve the hooks with /hooks. "
        "Until then Codex skips them without a word."
    )
    events = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "Stop": "stop",
        "SessionEnd": "cut",
    }
    limit_messages = (
        r"You hit your spend cap|(?:You're|Your workspace is) out of credits"
        r"|exceeded retry limit, last status: 429"
    )
    overload_messages = (
        r"Selected model is at capacity|Policy-restricted capacity is unavailable"
        r"|We're currently experiencing high demand|exceeded retry limit, last status: 5\d\d"
        r"|server_overloaded|stream disconnected before completion|unexpected status 5\d\d"
        r"|Connection failed: error sending request"
    )
    signature = rb'"type": ?"session_meta"'
    supersedes_files = True  # A thread that is reverted gets a new one.
    program = "codex"
    interactive = ("--",)
    headless = ("exec", "--")
    may_edit = ("--sandbox=workspace-write",)
    mention = r"(?!)"  # Only its editor attaches files.

    def set_up(self, setup: Setup) -> None:
        # No allow-list: Codex's lifts the sandbox, and inside it our commands need no approval.
        setup.grouped_hooks(self.matchers(), SessionEnd=3)
        setup.toml_server(".codex/config.toml", 'default_tools_approval_mode = "approve"')

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        moment.prompt = _request(moment.prompt)
        tool = payload.get("tool_name")
        response = text(payload.get("tool_response"))
        command = text(fields(payload.get("tool_input")).get("command"))
        if tool == "apply_patch" and not status_after("Exit code:", response.partition("\n")[0]):
            moment.paths = edited_paths(command)
        elif tool == "Bash" and not command.startswith("apply_patch"):  # A patch has its own event.
            moment.command = command
            moment.output = response
            if moment.kind == "after" and moment.call:
                moment.exit = _exit_status(moment.transcript, moment.call)
        elif moment.kind == "cut" and self.sits_at_limit(moment.transcript):
            moment.why = USAGE_LIMIT
        return moment

    def sits_at_limit(self, transcript: str) -> bool:
        for record in _latest_records(transcript, '"task_', _TAIL_BYTES[0]):
            if record.get("type") in ("task_started", "task_complete"):
                return self.ending_of(str(record.get("error", ""))) == "limit"
        return False

    def transcript_files(self, search: Search) -> list[Path]:
        home = search.place("CODEX_HOME", ".codex")
        paths = search.files(home / "sessions", "**/rollout-*.jsonl*")
        paths += search.files(home / "archived_sessions", "**/rollout-*.jsonl*")
        return [path for path in paths if search.is_recent(path)]

    def conversations(self, file: Transcript) -> list[Transcript]:
        meta = _meta(file)
        if not meta and not file.head(1) and not file.is_garbled():
            return []
        folder = text(meta.get("cwd"))
        if not folder:
            raise ValueError("its first line names no folder")
        is_subagent = "subagent" in fields(meta.get("source"))
        return [] if is_subagent else [file.part(text(meta.get("id")) or file.id, folder, file.at)]

    def read(self, transcript: Transcript, into: Conversation, search: Search) -> None:
        if self.name not in search.memo:
            paths = sorted(self.transcript_files(search), key=lambda path: path.name)
            search.memo[self.name] = {path: _parents(transcript.beside(path)) for path in paths}
        parents: dict[Path, set[str]] = search.memo[self.name]
        others = [path for path in parents if path != transcript.path]
        counted = {transcript.id: self._read_thread(transcript, into, others, float("inf"))}
        family = [transcript.id]
        for thread in family:
            for path in [path for path in others if thread in parents[path]]:
                others.remove(path)
                child = transcript.beside(path)
                meta = _meta(child)
                family.append(text(meta.get("id")))
                start = count(meta.get("subagent_history_start_ordinal"))
                copied = counted.get(text(meta.get("forked_from_id")), set())
                rollout = _Rollout(self, into.subagent(), meta)
                counted[family[-1]] = rollout.read(child, start, float("inf"), copied)

    def _read_thread(
        self, file: Transcript, into: Conversation, older: list[Path], end: float
    ) -> set[int]:
        """A thread that was forked or reverted has its beginning in an older file."""
        meta = _meta(file)
        base = fields(meta.get("history_base"))
        thread = text(base.get("thread_id"))
        if path := next((path for path in older if thread and thread in path.name), None):
            until = count(base.get("end_ordinal_exclusive"))
            self._read_thread(file.beside(path), into, [p for p in older if p != path], until)
        return _Rollout(self, into, meta).read(file, 0, end, set())


class _Rollout:
    """Reads one file, in either history mode. Calls and items have the same ids."""

    def __init__(self, codex: Codex, into: Conversation, meta: Payload) -> None:
        self._codex = codex
        self._into = into
        self._has_items = meta.get("history_mode") == "paginated"
        self._patches: dict[str, list[str]] = {}
        self._processes: dict[str, str] = {}  # From a process, or a poll of it, to its call.
        self._questions: dict[str, list[Payload]] = {}
        self._limits: Payload = {}
        self._totals: Payload = {}
        self._has_responses = False

    def read(self, file: Transcript, start: int, end: float, copied: set[int]) -> set[int]:
        """Returns the running totals in it. By its parent's, `copied`, a legacy fork is told."""
        inherited: Payload = {}  # A fork begins with a copy of its parent's history.
        counted = set()
        is_copy = True
        is_part = start > 0 or end < float("inf")
        for line, record in enumerate(file.records()):
            kind = record.get("type")
            payload = fields(record.get("payload"))
            ordinal = (count(record.get("ordinal")) or line) if is_part else line
            if not start <= ordinal < end:
                if ordinal < start:
                    inherited = _totals(payload) or inherited
            elif kind == "event_msg":
                self._event(payload, record)
                if payload.get("type") == "token_count":
                    total = count(self._totals.get("input_tokens"))
                    counted.add(total)
                    is_copy = is_copy and total in copied
                    if is_copy:
                        inherited = self._totals
            elif kind == "response_item":
                self._response(payload)
            elif kind == "token_usage_record":
                told_here = [fields(payload.get(key)) for key in ("usage", "thread_token_usage")]
                if not self._has_responses and self._totals and self._totals not in told_here:
                    self._spend_totals(file, inherited)  # An older version began the thread.
                self._has_responses = True
                response = payload.get("response_id") or (file.path, line)
                self._spend(response, fields(payload.get("usage")))
            elif kind not in _BOOKKEEPING:
                self._into.pass_over(kind)
        if self._totals and not self._has_responses:
            self._spend_totals(file, inherited)
        return counted

    def _spend_totals(self, file: Transcript, inherited: Payload) -> None:
        own = {key: count(self._totals.get(key)) - count(inherited.get(key)) for key in _USAGE}
        self._spend(file.path, own if own["input_tokens"] >= 0 else self._totals)

    def _spend(self, response: object, usage: Payload) -> None:
        sent, read, write, output = map(count, map(usage.get, _USAGE))
        self._into.spend(response, sent - read - write, read, write, output)

    def _event(self, event: Payload, record: Payload) -> None:
        into = self._into
        match event.get("type"):
            case "item_completed":
                self._item(fields(event.get("item")))
            case "token_count":
                self._totals = _totals(event) or self._totals
                limits = fields(event.get("rate_limits"))
                self._limits = limits if limits.get("primary") else self._limits
            case "user_message" if not self._has_items:
                into.prompt(_request(text(event.get("message"))))
            case "agent_message":
                into.say(text(event.get("message")))
            case "patch_apply_end" if event.get("success"):
                into.edit(list(fields(event.get("changes"))))
            case "task_started":
                into.ended = "unfinished"
            case "task_complete" if event.get("error"):
                error = event["error"]
                message = text(fields(error).get("message") or error)
                ending = self._codex.ending_of(str(error))
                into.fail(ending, message, record.get("timestamp"), self._reset(str(error)))
            case "task_complete":
                into.ended = "finished"
            case "turn_aborted":
                into.ended = "interrupted"
            case "thread_rolled_back":
                into.rewind_turns(count(event.get("num_turns")))
            case "user_message" | "thread_settings_applied":
                pass
            case other:
                into.pass_over(other)

    def _item(self, item: Payload) -> None:
        into = self._into
        id = text(item.get("id"))
        match item.get("type"):
            case "CommandExecution":
                command = _shell_line(item.get("command"))
                into.commands.pop(f"script {command}", None)
                into.run(id, command)
                into.result(id, number(item.get("exit_code")), text(item.get("aggregated_output")))
            case "UserMessage" if "content" in item:
                into.prompt(_request(words(item["content"])))
            case "AgentMessage" if "content" in item:
                into.say(words(item.get("content")))
            case "FileChange":
                if item.get("status") == "completed":
                    into.edit(list(fields(item.get("changes"))))
            case other:
                into.pass_over(other)

    def _response(self, item: Payload) -> None:
        into = self._into
        id = text(item.get("call_id"))
        tool = item.get("name")
        if "output" in item:
            self._output(self._processes.pop(id, id), item["output"])
        elif tool in _SHELLS:
            arguments = fields(item.get("arguments"))
            command = _shell_line(arguments.get("cmd") or arguments.get("command"))
            if command.startswith("apply_patch"):
                self._patches[id] = edited_paths(command)
            else:
                into.run(id, command)
        elif tool == "write_stdin":
            process = fields(item.get("arguments")).get("session_id")
            self._processes[id] = self._processes.get(str(process), id)
        elif tool == "request_user_input":
            self._questions[id] = objects(fields(item.get("arguments")).get("questions"))
        elif tool == "update_plan":
            into.todos = self._codex.todos_after(into.todos, tool, item.get("arguments"), None)
        elif tool == "apply_patch" and not self._has_items:
            self._patches[id] = edited_paths(item.get("input") or item.get("arguments"))
        elif tool == "exec":
            self._script(text(item.get("input")))
        elif item.get("role") == "assistant" and not into.prompts:
            into.pass_over("response_item")  # The model answered, and no event says to what.

    def _output(self, call: str, output: object) -> None:
        known = self._into.commands.get(call)
        for asked in self._questions.pop(call, []):
            answer = fields(fields(words(output)).get("answers")).get(text(asked.get("id")))
            self._into.reply(answered(asked.get("question"), fields(answer).get("answers")))
        if call in self._patches:
            paths = self._patches.pop(call)
            if _outcome(output)[0] == 0:
                self._into.edit(paths)
        elif known and known.exit is None:
            status, printed, process = _outcome(output)
            self._into.result(call, status, known.output + printed)
            if process:
                self._processes[process] = call

    def _script(self, script: str) -> None:
        """In code mode, calls are JavaScript. A command has an item only once it has ended."""
        if not self._has_items:
            self._into.edit(re.findall(r"\*\*\* (?:Add|Update|Delete) File: ([^\n\\]+)", script))
        script = re.sub(r"(?s)\*\*\* Begin Patch.*?\*\*\* End Patch", "", script)
        if "update_plan" in script:
            plan = script.rpartition("update_plan")[2]
            steps, statuses = (_literals(key, plan) for key in ("step", "status"))
            if steps and len(steps) == len(statuses):
                self._into.todos = {
                    str(n): item for n, item in enumerate(zip(steps, statuses, strict=True))
                }
        if "exec_command" not in script:
            return
        for command in _literals("cmd", script):
            if not (self._has_items and "${" in command):  # Its item will have other words.
                self._into.commands.pop(f"script {command}", None)
                self._into.run(f"script {command}", command)

    def _reset(self, error: str) -> int | None:
        """When the window that is used up resets. If none is, the message knows better."""
        windows = objects([self._limits.get("primary"), self._limits.get("secondary")])
        used = [(amount(w.get("used_percent")) or 0, count(w.get("resets_at"))) for w in windows]
        share, at = max(((min(share, 100), at) for share, at in used), default=(0, 0))
        return at if share == 100 or ("usage_limit" in error and "ry again" not in error) else None


def _exit_status(transcript: str, call: str) -> int | None:
    for size in _TAIL_BYTES:
        for record in _latest_records(transcript, call, size):
            item = fields(record.get("item"))
            if item.get("id") == call:
                return number(item.get("exit_code"))
            if record.get("call_id") == call and "output" in record:  # A legacy history.
                return _outcome(record["output"])[0]
    return None


def _latest_records(transcript: str, cue: str, size: int) -> list[Payload]:
    """The records that hold the cue, newest first."""
    lines = tail_of(transcript, size).split("\n")
    return [fields(fields(line).get("payload")) for line in reversed(lines) if cue in line]


def _meta(file: Transcript) -> Payload:
    return next((fields(record.get("payload")) or record for record in file.head(1)), {})


def _parents(file: Transcript) -> set[str]:
    """For a subagent, the thread that started it and the root of them all."""
    try:
        meta = _meta(file)
    except OSError:
        return set()  # The search has told of that.
    subagent = fields(meta.get("source")).get("subagent")
    if not subagent:
        return set()
    parent = fields(fields(subagent).get("thread_spawn")).get("parent_thread_id")
    return {text(parent), text(meta.get("session_id"))} - {""}


def _request(prompt: str) -> str:
    """In an editor, the open tabs come before what the user typed."""
    _, found, request = prompt.partition("## My request for Codex:")
    return request.strip() if found and prompt.startswith("# ") else prompt


def _totals(event: Payload) -> Payload:
    return fields(fields(event.get("info")).get("total_token_usage"))


def _shell_line(command: object) -> str:
    if not isinstance(command, list):
        return text(command)
    if len(command) > 2 and command[1] in ("-lc", "-c"):
        return text(command[2])
    return " ".join(map(text, command))


def _outcome(output: object) -> tuple[int | None, str, str]:
    """A call's status, what it printed, and its process if that is still running."""
    if wrapped := fields(output):
        return (
            number(fields(wrapped.get("metadata")).get("exit_code")),
            text(wrapped.get("output")),
            "",
        )
    header, found, printed = f"\n{words(output)}".partition("\nOutput:")
    status = re.search(r"\n(?:Process exited with code|Exit code:) (-?\d{1,9})", header)
    process = re.search(r"\nProcess running with session ID (\d+)", header)
    return (
        int(status[1]) if status else None,
        (printed if found else header)[1:],
        process[1] if process else "",
    )


def _literals(key: str, script: str) -> list[str]:
    found = re.findall(rf"""\b{key}["']?\s*:\s*{_STRING}""", script)
    return [text(fields(f'{{"": {each}}}').get("")) or each[1:-1] for each in found]
