"""Gemini CLI."""

import re

from passdown.agents.vendors.vendor import (
    OURS,
    Conversation,
    Moment,
    Path,
    Payload,
    Search,
    Setup,
    Transcript,
    Vendor,
    answered,
    count,
    edited_paths,
    fields,
    objects,
    status_after,
    tail_of,
    text,
    words,
)

_MADE_UP = "Got it. Thanks for the additional context!"
_AFTER_SUMMARY = f'"content":[{{"text":"{_MADE_UP}"}}]'
_EDITORS = ("write_file", "replace")
_TAIL_BYTES = 512 * 1024
_TRAILERS = ("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")


class Gemini(Vendor):
    mark_variable = "GEMINI_CLI"
    chat_variables = ("GEMINI_SESSION_ID",)
    hooks_file = ".gemini/settings.json"
    extension_manifest = "gemini-extension.json"
    watched = "^(run_shell_command|write_file|replace|write_todos)$"
    todo_tools = ("write_todos",)
    trust = (
        "Trust this folder in Gemini CLI; headless, set GEMINI_CLI_TRUST_WORKSPACE=true. "
        "With --skip-trust the hooks do not run."
    )
    events = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before",
        "AfterTool": "after",
        "PreCompress": "compact",
        "AfterAgent": "stop",
        "SessionEnd": "cut",
    }
    limit_messages = (
        r"(?:An unexpected critical error occurred|\w*QuotaError): ?"
        r".*(?i:quota|status: 429|exhausted)"
        r"|You have (?:exhausted|reached) your (?:daily|capacity)|RESOURCE_EXHAUSTED"
        r"|Resource has been exhausted"
    )
    overload_messages = (
        r"(?:An unexpected critical error occurred: ?)?(?:The model is overloaded"
        r"|This model is currently experiencing high demand|No capacity available for model)"
        r"|(?:An unexpected critical error occurred: ?)?(?:Error: )?"
        r"exception TypeError: fetch failed"
    )
    signature = rb'"projectHash":'
    mention = r"(?<!\\)@"
    program = "gemini"
    interactive = ("-i",)
    may_edit = ("--approval-mode=auto_edit",)

    def set_up(self, setup: Setup) -> None:
        milliseconds = dict.fromkeys(self.events, setup.SECONDS * 1000)
        setup.grouped_hooks(self.matchers() | {"PreCompress": "manual"}, **milliseconds)
        setup.json_server(self.hooks_file)
        # One shell entry in this list makes Gemini deny all other commands, so we never begin one.
        if "run_shell_command(" in str(setup.setting(self.hooks_file, "tools", "allowed")):
            setup.allow(("tools", "allowed"), "run_shell_command(passdown {})")
        names = setup.setting(self.hooks_file, "context", "fileName") or "GEMINI.md"
        names = names if isinstance(names, list) else [names]
        rules = "GEMINI.md" if "GEMINI.md" in names else str(names[0])
        if rules != "AGENTS.md":
            setup.rules_in(rules)

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        if payload.get("trigger") == "auto":
            return None  # That PreCompress comes before every request, compressed or not.
        if moment.kind in ("start", "prompt", "after"):
            moment.listens = payload.get("source") != "clear"  # There, Gemini drops the answer.
            moment.compaction = _latest_compression(moment.transcript)
            moment.prompt = _typed(moment.prompt)
        tool = payload.get("tool_name")
        response = fields(payload.get("tool_response"))
        if tool == "run_shell_command":
            moment.command = text(fields(payload.get("tool_input")).get("command"))
            moment.exit, moment.output = _result(text(response.get("llmContent")))
        elif tool in _EDITORS and not response.get("error"):
            moment.paths = edited_paths(payload.get("tool_input"))
        return moment

    def answer(self, moment: Moment, message: str) -> Payload:
        denial = {"decision": "deny", "reason": message}
        return denial if moment.kind == "before" else super().answer(moment, message)

    def transcript_files(self, search: Search) -> list[Path]:
        homes = (search.place("GEMINI_CLI_HOME", "") / ".gemini", search.home / ".cache/.gemini")
        paths = [p for home in homes for p in search.files(home / "tmp", "*/chats/session-*.json*")]
        hashes = {_hash(str(folder)) for folder in (search.root, search.folder)} if paths else set()
        return [
            path
            for path in paths
            if search.is_recent(path) and (path.parents[1].name in hashes or _folder(path))
        ]

    def conversations(self, file: Transcript) -> list[Transcript]:
        head = file.whole() if file.path.suffix == ".json" else next(iter(file.head(1)), {})
        id = text(head.get("sessionId")) or file.id.rpartition("-")[2]
        if head.get("kind") == "subagent":
            return []
        return [file.part(id, _folder(file.path), file.at)]

    def read(self, transcript: Transcript, into: Conversation, search: Search) -> None:
        self._read(transcript, into)
        for path in (transcript.path.parent / transcript.id).glob("*.json*"):
            self._read(transcript.beside(path), into.subagent())

    def _read(self, transcript: Transcript, into: Conversation) -> None:
        """The file is a log of changes. A later line with the same id replaces the earlier."""
        seen: dict[int, int] = {}  # For each message, the number of prompts before it.
        is_one_object = transcript.path.suffix == ".json"
        for record in [transcript.whole()] if is_one_object else transcript.records():
            removed = fields(record.get("$patch")).get("removeIds")
            if "type" in record:
                self._message(record, into, seen)
            elif "$rewindTo" in record:
                into.rewind(seen.get(hash(str(record["$rewindTo"]))))
            elif isinstance(removed, list):
                # What takes out the task itself is a compaction, and undoes nothing.
                if 0 not in map(into.prompt_number, removed):
                    for id in removed:
                        into.reword(id, "")
            elif not record.keys() & {"$set", "$patch", "sessionId"}:
                into.pass_over(next(iter(record), None))
            # A compaction sets the whole list anew. What it leaves out has still happened.
            for message in objects(fields(record.get("$set", record)).get("messages")):
                if hash(str(message.get("id"))) not in seen:
                    self._message(message, into, seen)

    def _message(self, message: Payload, into: Conversation, seen: dict[int, int]) -> None:
        id = message.get("id")
        kind = message.get("type")
        said = words(message.get("content"))
        is_new = hash(str(id)) not in seen
        seen.setdefault(hash(str(id)), into.prompt_count)
        if kind == "user":
            shown = words(message.get("displayContent"))
            is_expanded = shown.startswith("/") and _typed(said)  # A slash command for the model.
            typed = shown if is_expanded else _typed(shown or said)
            if is_new:
                into.prompt(typed, id)
            elif typed:
                into.reword(id, typed)
        elif kind == "info" and said.startswith("Request cancelled"):
            into.ended = "interrupted"
        elif kind == "error":
            into.fail(self.ending_of(said), said, message.get("timestamp"))
        elif kind == "gemini":
            if tokens := fields(message.get("tokens")):
                cached = count(tokens.get("cached"))
                output = count(tokens.get("output"))
                sent = count(tokens.get("input")) + count(tokens.get("tool"))
                into.spend(id, sent - cached, cached, 0, output + count(tokens.get("thoughts")))
            if said != _MADE_UP:
                into.say(said, ends_turn=True)
            for call in objects(message.get("toolCalls")):
                self._call(call, into)
                if call.get("name") == "ask_user":
                    _answers(call, into)
        elif kind not in ("info", "warning"):
            into.pass_over(kind)

    def _call(self, call: Payload, into: Conversation) -> None:
        id = text(call.get("id"))
        tool = call.get("name")
        arguments = call.get("args")
        into.ended = "unfinished"
        if tool == "run_shell_command":
            into.run(id, text(fields(arguments).get("command")))
            if objects(call.get("result")):
                into.result(id, *_result(_output(call)))
        elif call.get("status") == "success" and tool in _EDITORS:
            into.edit(edited_paths(arguments))
        elif call.get("status") == "success" and tool in self.todo_tools:
            into.todos = self.todos_after(into.todos, tool, arguments, None)


def _output(call: Payload) -> str:
    part = next(iter(objects(call.get("result"))), {})
    response = fields(fields(part.get("functionResponse")).get("response"))
    return text(response.get("output") or response.get("error"))


def _answers(call: Payload, into: Conversation) -> None:
    answers = fields(fields(_output(call)).get("answers"))
    for index, asked in enumerate(objects(fields(call.get("args")).get("questions"))):
        answer = answered(asked.get("question"), answers.get(str(index)))
        if answer not in into.prompts:  # The message is written again at each change.
            into.reply(answer)


def _latest_compression(transcript: str) -> str:
    """The id of the reply that Gemini makes up after a summary, which is its only trace."""
    before, found, _ = tail_of(transcript, _TAIL_BYTES).rpartition(_AFTER_SUMMARY)
    return before[before.rfind("\n") + 1 :][:44] if found else ""


def _result(content: str) -> tuple[int | None, str]:
    """The status is among the last lines, and only when it is not 0."""
    body = content.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    if not body.startswith("Output: "):
        return None, body  # It was cancelled, or sent to the background.
    lines = body.removeprefix("Output: ").split("\n")
    status: int | None = 0
    for trailer in reversed(_TRAILERS):
        if lines and lines[-1].startswith(trailer):
            line = lines.pop()
            if trailer in ("Exit Code: ", "Signal: "):
                status = status_after("Exit Code: ", line)
    return status, "\n".join(lines)


def _typed(prompt: str) -> str:
    """Headless, what a hook said comes before the user's words."""
    prompt = re.sub(r"(?s)<hook_context>.*?(?:</hook_context>|\Z)", "", prompt).strip()
    is_injected = prompt.startswith(("?", "<session_context>", "<state_snapshot>", OURS))
    return "" if is_injected or re.match(r"/[\w:-]*(?:\s|$)", prompt) else prompt


def _folder(transcript: Path) -> str:
    store = transcript.parent.parent
    if folder := tail_of(f"{store}/.project_root", 4096).strip():
        return folder
    names = fields(fields(tail_of(f"{store}/../../projects.json", 1 << 20)).get("projects"))
    return next((folder for folder, name in names.items() if name == store.name), "")


def _hash(folder: str) -> str:
    """What older versions named a folder's store."""
    from hashlib import sha256

    return sha256(folder.encode(errors="replace")).hexdigest()
