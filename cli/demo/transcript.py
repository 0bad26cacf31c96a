"""What Claude Code would have left on disk of the demo's second session."""

import json
from pathlib import Path


def leave(folder: Path) -> dict[str, str]:
    """Writes it beside the folder. Returns the variables that keep `resume` from the viewer's."""
    home = folder.parent / "claude"
    file = home / "projects" / folder.name / "demo.jsonl"
    file.parent.mkdir(parents=True)
    failure = "Exit code 1\ngot {'atlas': 42}, wanted {'atlas': 31}"
    records = [
        _said("user", "Let a member renew a loan. Count from today, not from the due date."),
        *_used("Edit", {"file_path": str(folder / "library.py")}, content="Edited."),
        *_used("Bash", {"command": "passdown check"}, content=failure, is_error=True),
        _said("assistant", "You've hit your session limit") | {"isApiErrorMessage": True},
    ]
    file.write_text("".join(json.dumps(r | {"cwd": str(folder)}) + "\n" for r in records), "utf-8")
    return {"CLAUDE_CONFIG_DIR": str(home), "CLAUDE_CODE_PROJECT_DIR_NAME": folder.name}


def _said(role: str, content: object) -> dict[str, object]:
    return {"type": role, "message": {"content": content}}


def _used(tool: str, arguments: dict[str, str], **result: object) -> list[dict[str, object]]:
    return [
        _said("assistant", [{"type": "tool_use", "id": tool, "name": tool, "input": arguments}]),
        _said("user", [{"type": "tool_result", "tool_use_id": tool, **result}]),
    ]
