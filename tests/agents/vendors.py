"""Each vendor's payloads and answers, as its documented contract gives them."""

import json
from itertools import count

_calls = count()


class Claude:
    name = "claude"

    def __init__(self, repo, chat="chat-1", through=None):
        self.repo, self.chat, self.through = repo, chat, through

    def common(self, event):
        return {"session_id": self.chat, "cwd": str(self.repo.path), "hook_event_name": event}

    def send(self, event, **fields):
        """The hook's answer, or None."""
        payload = json.dumps(self.common(event) | fields).encode()
        out = self.repo.run("hook", self.through or self.name, event, stdin=payload).out
        return json.loads(out) if out else None

    def call(self, tool, **arguments):
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call-{next(_calls)}"}

    def start(self, source="startup"):
        return self.context(self.send("SessionStart", source=source), "SessionStart")

    def context(self, answer, event):
        if answer:
            text = answer["hookSpecificOutput"]["additionalContext"]
            assert answer == {
                "hookSpecificOutput": {"hookEventName": event, "additionalContext": text}
            }
            return text
        return None

    def shell(self, command, status=0, output=""):
        call = self.call("Bash", command=command)
        self.send("PreToolUse", **call)
        if status:
            self.send("PostToolUseFailure", **call, error=f"Exit code {status}\n{output}")
        else:
            self.send("PostToolUse", **call, tool_response={"stdout": output, "stderr": ""})

    def edit(self, path):
        """Edits a file, or returns why that was denied."""
        before, after, call = self.edit_events(path)
        if answer := self.send(before, **call):
            return self.denial(answer)
        self.repo.write(path, "edited\n")
        self.send(after, **call)
        return None

    def edit_events(self, path):
        return "PreToolUse", "PostToolUse", self.call("Write", file_path=f"{self.repo.path}/{path}")

    def denial(self, answer):
        assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
        return answer["hookSpecificOutput"]["permissionDecisionReason"]

    def stop(self, again=False, event="Stop"):
        answer = self.send(event, stop_hook_active=again)
        assert answer is None or answer["decision"] == "block"
        return answer and answer["reason"]

    def end(self):
        self.send("SessionEnd", reason="other")


class Codex(Claude):
    name = "codex"

    def common(self, event):
        return super().common(event) | {"transcript_path": str(self.repo.path.parent / "rollout")}

    def log(self, **payload):
        with open(self.repo.path.parent / "rollout", "a") as transcript:
            print(json.dumps({"type": "event_msg", "payload": payload}), file=transcript)

    def shell(self, command, status=0, output=""):
        call = self.call("Bash", command=command)
        self.send("PreToolUse", **call)
        item = {"id": call["tool_use_id"], "exit_code": status, "aggregated_output": output}
        self.log(type="item_completed", item=item)
        self.send("PostToolUse", **call, tool_response=output)

    def edit_events(self, path):
        patch = f"*** Begin Patch\n*** Update File: {path}\n+x\n*** End Patch"
        return "PreToolUse", "PostToolUse", self.call("apply_patch", command=patch)


class Gemini(Claude):
    name = "gemini"

    def call(self, tool, **arguments):
        return {"tool_name": tool, "tool_input": arguments}

    def shell(self, command, status=0, output=""):
        call = self.call("run_shell_command", command=command)
        self.send("BeforeTool", **call)
        lines = [f"Output: {output}", *[f"Exit Code: {status}"] * bool(status)]
        text = "\n".join(["<untrusted_context>", *lines, "Process Group PGID: 7"])
        self.send(
            "AfterTool", **call, tool_response={"llmContent": f"{text}\n</untrusted_context>"}
        )

    def edit_events(self, path):
        return "BeforeTool", "AfterTool", self.call("write_file", file_path=path)

    def denial(self, answer):
        assert answer["decision"] == "deny"
        return answer["reason"]

    def stop(self, again=False):
        return super().stop(again, "AfterAgent")


class Cursor(Claude):
    name = "cursor"

    def common(self, event):
        return {
            "conversation_id": self.chat,
            "hook_event_name": event,
            "cursor_version": "2.0",
            "workspace_roots": [str(self.repo.path)],
            "user_email": "someone@example.com",
        }

    def start(self):
        return self.send("sessionStart")["additional_context"]

    def shell(self, command, status=0, output=""):
        call = self.call("Shell", command=command)
        self.send("preToolUse", **call)
        result = json.dumps({"exitCode": status, "stdout": output})
        return self.send("postToolUse", **call, tool_output=result)

    def edit_events(self, path):
        call = self.call("Write", file_path=f"{self.repo.path}/{path}")
        return "preToolUse", "afterFileEdit", call | call["tool_input"]

    def denial(self, answer):
        assert answer["permission"] == "deny"
        return answer["agent_message"]

    def stop(self, again=False):
        answer = self.send("stop", status="completed", loop_count=int(again))
        return answer and answer["followup_message"]

    def end(self):
        self.send("sessionEnd", reason="user_close")


class Copilot(Claude):
    name = "copilot"

    def common(self, event):
        return {"sessionId": self.chat, "timestamp": 1, "cwd": str(self.repo.path)}

    def call(self, tool, **arguments):
        return {"toolName": tool, "toolArgs": json.dumps(arguments)}

    def start(self):
        return self.send("sessionStart", source="new")["additionalContext"]

    def shell(self, command, status=0, output=""):
        call = self.call("bash", command=command)
        self.send("preToolUse", **call)
        text = f"{output}\n<shellId: 2 completed with exit code {status}>"
        return self.send("postToolUse", **call, toolResult={"textResultForLlm": text})

    def edit_events(self, path):
        return "preToolUse", "postToolUse", self.call("edit", path=f"{self.repo.path}/{path}")

    def denial(self, answer):
        assert answer["permissionDecision"] == "deny"
        return answer["permissionDecisionReason"]

    def stop(self, again=False):
        return super().stop(again, "agentStop")

    def end(self):
        self.send("sessionEnd", reason="user_exit")


VENDORS = [Claude, Codex, Gemini, Cursor, Copilot]
