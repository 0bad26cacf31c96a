"""Cursor, in the editor and on the command line."""

import os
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
    Transcript,
    Vendor,
    edited_paths,
    fields,
    number,
    objects,
    printed,
    status_after,
    text,
    words,
)


class Cursor(Vendor):
    mark_variable = "CURSOR_AGENT"
    chat_variables = ("CURSOR_CONVERSATION_ID",)
    hooks_file = ".cursor/hooks.json"
    chat_keys = ("conversation_id",)
    subagents_have_own_ids = True
    trust = "Trust this workspace in Cursor."
    events = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "afterFileEdit": "after",
        "preCompact": "compact",
        "stop": "stop",
        "sessionEnd": "cut",
    }
    todo_tools = ("TodoWrite",)
    signature = rb'(?m)^\W*\{"role": ?"(?:user|assistant)", ?"message"'
    program = "cursor-agent"

    def set_up(self, setup: Setup) -> None:
        # No allow-list: Cursor's goes by a command's first word, so would allow all of passdown.
        calls = {"preToolUse": "Shell|Write|Delete", "postToolUse": "Shell|Delete|TodoWrite"}
        handler = {"command": setup.command(), "timeout": setup.SECONDS}
        setup.flat_hooks(
            self.matchers() | calls | {"postToolUseFailure": "Shell"}, lambda _: handler
        )
        setup.json_server(".cursor/mcp.json", server={"type": "stdio", **setup.SERVER})

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        roots = payload.get("workspace_roots")
        if not moment.cwd and isinstance(roots, list) and roots:
            moment.cwd = text(roots[0])
        moment.listens = event in ("sessionStart", "postToolUse")
        tool = payload.get("tool_name")
        if tool in ("Shell", "Bash"):
            moment.command = text(fields(payload.get("tool_input")).get("command"))
            moment.exit, moment.output = _result(payload)
            moment.failed = event == "postToolUseFailure" and not payload.get("is_interrupt")
        elif tool in ("Write", "Edit", "Delete") and event != "postToolUseFailure":
            moment.paths = edited_paths(payload.get("tool_input"))
        elif event == "afterFileEdit":
            moment.paths = edited_paths(payload)
        elif event == "stop" and payload.get("status") == "error":
            moment.kind = "cut"
            moment.why = AGENT_FAILED
        elif event == "stop":
            moment.is_interrupted = payload.get("status") == "aborted"
            moment.listens = not moment.is_interrupted and not payload.get("loop_count")
        return moment

    def answer(self, moment: Moment, message: str) -> Payload:
        if moment.kind == "before":
            return {"permission": "deny", "agent_message": message, "user_message": message}
        return {"followup_message" if moment.kind == "stop" else "additional_context": message}

    def transcript_files(self, search: Search) -> list[Path]:
        pattern = f"{_slug(str(search.root)).replace('-', '*')}*/agent-transcripts/**/*.jsonl"
        projects = search.home / ".cursor/projects"
        if search.id:
            return search.files(projects, "*/agent-transcripts/*/*.jsonl")
        own = []
        for path in search.files(projects, pattern):
            parts = path.relative_to(projects).parts
            if "subagents" not in parts and search.owns(_folder_named(parts[0], str(search.root))):
                own.append(path)
        return own

    def read(self, transcript: Transcript, into: Conversation, search: Search) -> None:
        """The file has no results, so every status is unknown and an edit may have failed."""
        for line, record in enumerate(transcript.records()):
            content = fields(record.get("message")).get("content")
            if record.get("role") == "user" and content:
                into.prompt(_typed(words(content)))
            elif record.get("role") == "assistant":
                into.say(words(content), ends_turn=True)
                for index, block in enumerate(objects(content)):
                    self._call(f"{line}.{index}", block, into)
            elif record.get("type") != "turn_ended":
                into.pass_over(record.get("type") or record.get("role"))
            elif record.get("status") == "aborted":
                into.ended = "interrupted"
            elif record.get("error") or record.get("status") == "error":
                error = record.get("error")
                into.fail(self.ending_of(str(error)), text(fields(error).get("message") or error))
            else:
                into.ended = "finished"

    def _call(self, id: str, block: Payload, into: Conversation) -> None:
        tool = block.get("name")
        arguments = block.get("input")
        if tool:
            into.ended = "unfinished"
        if tool == "Shell":
            into.run(id, text(fields(arguments).get("command")))
            into.result(id, None, "")
        elif tool in ("Write", "Edit", "StrReplace", "MultiEdit", "Delete", "ApplyPatch"):
            into.edit(edited_paths(arguments))
        elif tool in self.todo_tools:
            into.todos = self.todos_after(into.todos, tool, arguments, None)


def _typed(said: str) -> str:
    """What a person typed, of all that has the user's role."""
    if query := re.search(r"(?s)<user_query>(.*)</user_query>", said):
        said = query[1].strip()
    elif said.startswith("<"):
        return ""
    return "" if said.startswith(OURS) else said


def _result(payload: Payload) -> tuple[int | None, str]:
    if error := text(payload.get("error_message")):
        return status_after("exit code", error.partition("\n")[0]), error
    result = fields(payload.get("tool_output"))
    output = text(result.get("output")) or printed(result)
    return number(result.get("exitCode")), output if result else text(payload.get("tool_output"))


def _slug(folder: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", folder).strip("-")


def _folder_named(slug: str, folder: str) -> str:
    """The slug is the only tie to a folder, and `app-old` may be beside `app` or inside it."""
    if _slug(slug) == _slug(folder):
        return folder
    inside = [f"{folder}/{name}" for name in next(os.walk(folder), ("", [], []))[1] if _slug(name)]
    nearer = [path for path in inside if f"{_slug(slug)}-".startswith(f"{_slug(path)}-")]
    return next(filter(None, (_folder_named(slug, path) for path in nearer)), "")
