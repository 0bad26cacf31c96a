"""GitHub Copilot CLI. Through Claude's file, the same fields come in snake case."""

import re

from passdown.agents.vendors.vendor import (
    AGENT_FAILED,
    OURS,
    Conversation,
    Moment,
    Path,
    Payload,
    Search,
    Setup,
    Todos,
    Transcript,
    Vendor,
    answered,
    count,
    edited_paths,
    fields,
    label,
    number,
    status_after,
    tail_of,
    text,
)
from passdown.store.local.presence import USAGE_LIMIT

_USAGE = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
_JOB_READERS = ("read_bash", "read_powershell")
_EDITORS = ("create", "edit", "write", "apply_patch", "str_replace_editor")


class Copilot(Vendor):
    mark_variable = "COPILOT_CLI"
    chat_variables = ("COPILOT_AGENT_SESSION_ID",)
    hooks_file = ".github/hooks/passdown.json"
    plugin_manifest = ".plugin/plugin.json"
    folder_variable = "COPILOT_PROJECT_DIR"
    chat_keys = ("sessionId", "session_id")
    subagents_have_own_ids = True
    watched = "bash|powershell|read_bash|read_powershell|create|edit|apply_patch|str_replace_editor"
    trust = (
        "Trust this folder in Copilot CLI; for -p, set GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true."
    )
    events = {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "userPromptSubmit": "prompt",  # This one and `stop` come through Claude's file.
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "preCompact": "compact",
        "agentStop": "stop",
        "stop": "stop",
        "errorOccurred": "cut",
        "sessionEnd": "cut",
    }
    limit_messages = (
        r"Sorry, you(?:'ve| have) (?:hit a rate limit|exceeded your|been rate-limited)"
        r"|You have no quota|You've run out of your (?:included )?AI credits"
        r"|You've used all your Copilot|You've hit the rate limit for this model"
        r"|402 .*(?i:quota|credit|balance|billing|payment)"  # From a custom provider.
    )
    overload_messages = r"Failed to get response from the AI model; retried"
    signature = rb'"type": ?"(?:session\.start|user\.message)"'
    program = "copilot"
    interactive = ("-i",)
    may_edit = ("--allow-tool=write",)
    refusal = r"The user rejected this tool call\. User feedback:"

    def set_up(self, setup: Setup) -> None:
        def handler(event: str) -> Payload:
            shells = {"bash": setup.command(event), "powershell": setup.powershell_command(event)}
            return {"type": "command", **shells, "timeoutSec": setup.SECONDS}

        own = {e: m for e, m in self.matchers().items() if e not in ("userPromptSubmit", "stop")}
        setup.flat_hooks(own, handler)

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        if parent := label(payload.get("parentAgentId") or payload.get("parent_agent_id")):
            moment.conversation, moment.is_subagent, moment.model = parent, True, None
        if moment.kind == "after":
            moment.listens = True
        tool = text(payload.get("toolName", payload.get("tool_name"))).lower()
        arguments = payload.get("toolArgs", payload.get("tool_input"))
        if tool in ("bash", "powershell"):
            moment.command = text(fields(arguments).get("command"))
            moment.exit, moment.output = _result(payload)
            moment.failed = event == "postToolUseFailure"
            moment.job = _job_begun(moment.exit, moment.output)
        elif tool in _JOB_READERS:
            moment.job = _job_read(arguments)
            moment.exit, moment.output = _result(payload)
        elif event == "sessionStart":
            moment.prompt = text(payload.get("initialPrompt"))
        elif tool in _EDITORS and event != "postToolUseFailure":
            moment.paths = _edited(arguments)
        elif event == "errorOccurred":
            error = fields(payload.get("error"))
            if self.ending_of(f"{error.get('name')} {error.get('message')}") == "limit":
                moment.why = USAGE_LIMIT
            elif payload.get("recoverable"):
                return None
            else:
                moment.why = AGENT_FAILED
        return moment

    def answer(self, moment: Moment, message: str) -> Payload:
        if moment.kind == "before":
            return {"permissionDecision": "deny", "permissionDecisionReason": message}
        if moment.kind == "stop":
            return {"decision": "block", "reason": message}
        return {"additionalContext": message}

    def transcript_files(self, search: Search) -> list[Path]:
        sessions = search.place("COPILOT_HOME", ".copilot") / "session-state"
        return [path for path in search.files(sessions, "*/events.jsonl") if search.is_recent(path)]

    def conversations(self, file: Transcript) -> list[Transcript]:
        workspace = tail_of(f"{file.path.parent}/workspace.yaml", 1 << 16)
        named = re.search(r"""(?m)^cwd: *(["']?)(.+?)\1\s*$""", workspace)
        start = next((fields(record.get("data")) for record in file.head(1)), {})
        folder = named[2] if named else text(fields(start.get("context")).get("cwd"))
        return [file.part(file.path.parent.name, folder or "unknown", file.at)]

    def read(self, transcript: Transcript, into: Conversation, search: Search) -> None:
        main = into
        side = into.subagent()
        edits: dict[str, list[str]] = {}
        reads: dict[str, str | None] = {}
        questions: dict[str, object] = {}
        has_requests = False  # Older versions tell what was spent only when they shut down.
        for record in transcript.records():
            data = fields(record.get("data"))
            into = side if record.get("agentId") or data.get("parentToolCallId") else main
            id = text(data.get("toolCallId"))
            said = text(data.get("content"))
            match record.get("type"):
                case "user.message":
                    injected = data.get("source") not in (None, "user") or said.startswith(OURS)
                    if not injected and not data.get("isAutopilotContinuation"):
                        into.prompt(said)
                case "assistant.message":
                    into.say(said, ends_turn=not data.get("toolRequests"))
                case "tool.execution_start":
                    into.ended = "unfinished"
                    if data.get("toolName") in ("bash", "powershell"):
                        into.run(id, text(fields(data.get("arguments")).get("command")))
                    elif data.get("toolName") in _JOB_READERS:
                        reads[id] = _job_read(data.get("arguments"))
                    elif data.get("toolName") in _EDITORS:
                        edits[id] = _edited(data.get("arguments"))
                    elif data.get("toolName") == "ask_user":
                        asked = fields(data.get("arguments"))
                        questions[id] = asked.get("question") or asked.get("message")
                case "tool.execution_complete":
                    into.reply(self._reply(data, questions.pop(id, None)))
                    paths = edits.pop(id, [])
                    if data.get("success"):
                        into.edit(paths)
                    status, output = _completion(data)
                    into.result(id, status, output, failed=data.get("success") is False)
                    into.send_to_background(id, _job_begun(status, output))
                    into.job_result(reads.pop(id, None), status, output)
                case "session.error":
                    error = text(data.get("message"))
                    ending = self.ending_of(f"{data.get('errorType')} {error}")
                    into.fail(ending, error, record.get("timestamp"))
                case "abort":
                    into.ended = "interrupted"
                case "session.usage_record":
                    has_requests = True
                    usage = fields(data.get("usage"))
                    request = fields(usage.get("accounting")).get("usageId")
                    _spend(into, request or record.get("id") or record, usage)
                case "session.shutdown" if not has_requests:
                    for model, metric in fields(data.get("modelMetrics")).items():
                        run = (data.get("sessionStartTime"), model)
                        _spend(into, run, fields(fields(metric).get("usage")))
                case other if not text(other).startswith(("session.", "system.", "hook.")):
                    into.pass_over(other)
        main.todos = _todos(transcript.beside(transcript.path.with_name("session.db")))

    def _reply(self, completion: Payload, question: object) -> str:
        shown = text(fields(completion.get("result")).get("content"))
        answer = re.match(r"(?s)User (?:selected|responded): (.*)", shown)
        if question and answer:
            return answered(question, answer[1])
        return self.reason_for_refusal(text(fields(completion.get("error")).get("message")))


def _spend(into: Conversation, request: object, usage: Payload) -> None:
    sent, read, write, output = (count(usage.get(key)) for key in _USAGE)
    into.spend(request, sent - read - write, read, write, output)


def _todos(database: Transcript) -> Todos:
    """The agent keeps them with its `sql` tool. Until then there is no table."""
    query = "SELECT id, title, replace(status, 'done', 'completed') FROM todos ORDER BY rowid"
    try:
        rows = list(database.rows(query)) if database.path.is_file() else []
    except OSError:
        return {}
    return {str(id): (text(title), text(status) or "pending") for id, title, status in rows}


def _result(payload: Payload) -> tuple[int | None, str]:
    result = fields(payload.get("toolResult", payload.get("tool_result")))
    shown = result.get("textResultForLlm", result.get("text_result_for_llm"))
    return _status(text(shown or payload.get("error")))


def _job_begun(status: int | None, output: str) -> str | None:
    if status is not None or "shellId: " not in output:
        return None
    return output.rpartition("shellId: ")[2].split(" ")[0].strip(">.,\n")


def _job_read(arguments: object) -> str | None:
    return label(str(fields(arguments).get("shellId")))


def _status(output: str) -> tuple[int | None, str]:
    output = output.rstrip()
    before, _, last = output.rpartition("<")
    status = status_after("exit code", last)
    return status, output if status is None else before or output


def _completion(data: Payload) -> tuple[int | None, str]:
    shown = fields(data.get("result")).get("content") or fields(data.get("error")).get("message")
    status, output = _status(text(shown))
    stated = number(fields(data.get("shellExecution")).get("exitCode"))
    return status if stated is None else stated, output


def _edited(arguments: object) -> list[str]:
    return [] if fields(arguments).get("command") == "view" else edited_paths(arguments)
