"""One story in each tool's format: a task, an edit, a correction, a failing test, a limit."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

TASK = "Add a --csv flag to the report command, and keep the old output as the default"
CORRECTION = "do not touch the public API"
COMMAND = "python -m pytest -q"
FAILURE = "FAILED tests/test_report.py::test_csv_header"
CLAUDE_ID = "6513270e-269e-4d37-b2a7-4de452e6b438"
CODEX_ID = "01a2a7b7-2f50-7ec3-b922-e5988f3c4be3"


def sample(tool, folder):
    text = (Path(__file__).parent / f"samples/{tool}.jsonl").read_text()
    return [json.loads(line) for line in text.replace("@CWD@", str(folder)).splitlines()]


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def slug(folder):
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def claude(home, folder, records=None, id=CLAUDE_ID):
    path = home / f".claude/projects/{slug(folder)}/{id}.jsonl"
    return save(path, sample("claude", folder) if records is None else records)


def codex(home, folder, records=None, id=CODEX_ID):
    path = home / f".codex/sessions/2026/12/24/rollout-2026-12-24T11-02-10-{id}.jsonl"
    return save(path, sample("codex", folder) if records is None else records)


def codex_legacy(home, folder):
    """The same file as an older version wrote it: other events, and only running totals."""
    records = []
    for record in sample("codex", folder):
        payload = record["payload"]
        payload.pop("history_mode", None)
        if (item := payload.get("item", {})).get("type") in ("UserMessage", "AgentMessage"):
            kind = item["type"].replace("Message", "_message").lower()
            record["payload"] = {"type": kind, "message": item["content"][0]["text"]}
        elif item or record["type"] == "token_usage_record":
            continue
        records.append(record)
    return codex(home, folder, records)


def gemini(home, folder):
    def call(id, name, args, output=None):
        result = [{"functionResponse": {"response": {"output": output}}}]
        made = {"id": id, "name": name, "args": args}
        made |= {"status": "success", "result": result} if output else {"status": "scheduled"}
        tokens = {"input": 100, "cached": 60, "output": 7, "thoughts": 3}
        return {"id": id, "type": "gemini", "content": "", "tokens": tokens, "toolCalls": [made]}

    def user(id, text):
        return {"id": id, "type": "user", "content": [{"text": text}]}

    store = home / ".gemini/tmp/app"
    shell = ("b", "run_shell_command", {"command": COMMAND})
    records = [
        {"sessionId": "g-1", "projectHash": "0", "kind": "main"},
        user("0", "<session_context>This is the Gemini CLI.</session_context>"),
        user("1", f"<hook_context>a briefing</hook_context>\n\n{TASK}"),
        call("a", "replace", {"file_path": "report.py"}, "Done"),
        user("2", "use tabs instead"),
        {"$rewindTo": "2"},
        {"$set": {"messages": [user("3", "<state_snapshot>so far</state_snapshot>")]}},
        user("4", "a draft"),
        user("4", CORRECTION),
        user("7", "removed"),
        {"$patch": {"removeIds": ["7"]}},
        user("5", "/stats"),
        call(*shell),
        call(*shell, f"Output: {FAILURE}\nExit Code: 1\nProcess Group PGID: 7"),
        {"id": "6", "type": "error", "content": "[API Error: Quota exceeded]"},
    ]
    path = save(store / "chats/session-2026-12-24T11-02-g1.jsonl", records)
    (store / ".project_root").write_text(str(folder))
    return path


def opencode(home, folder):
    def tool(name, input, **state):
        return {
            "type": "tool",
            "tool": name,
            "state": {"status": "completed", "input": input, **state},
        }

    def text(words, **marks):
        return {"type": "text", "text": words, **marks}

    limit = {"name": "APIError", "data": {"statusCode": 429, "message": "Slow down"}}
    shell = tool("bash", {"command": COMMAND}, output=FAILURE, metadata={"exit": 1})
    messages = [
        ("ses_1", {"role": "user"}, [text("a reminder", synthetic=True), text(TASK)]),
        ("ses_2", {"role": "user"}, [text("a subagent's orders")]),
        ("ses_2", {"role": "assistant"}, [tool("edit", {"filePath": f"{folder}/report.py"})]),
        ("ses_1", {"role": "user"}, [text(f'"{CORRECTION}"')]),
        ("ses_1", {"role": "assistant"}, [shell]),
        ("ses_1", {"role": "assistant", "error": limit}, []),
    ]
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE todo (session_id, content, status, position);"
            "CREATE TABLE session (id, parent_id, directory, time_updated, cost, tokens_input,"
            " tokens_output, tokens_reasoning, tokens_cache_read, tokens_cache_write);"
            "CREATE TABLE message (id, session_id, time_created, data);"
            "CREATE TABLE part (id INTEGER PRIMARY KEY, message_id, data);"
        )
        for id, parent in (("ses_1", None), ("ses_2", "ses_1")):
            row = "INSERT INTO session VALUES (?, ?, ?, 1798110168000, 0.25, 10, 4, 1, 30, 5)"
            db.execute(row, (id, parent, str(folder)))
        for n, (session, data, parts) in enumerate(messages):
            db.execute("INSERT INTO message VALUES (?, ?, ?, ?)", (n, session, n, json.dumps(data)))
            rows = [(n, json.dumps(part)) for part in parts]
            db.executemany("INSERT INTO part VALUES (NULL, ?, ?)", rows)
    return path


def cursor(home, folder):
    def said(role, block):
        return {"role": role, "message": {"content": [block]}}

    records = [
        said("user", {"type": "text", "text": f"<user_query>\n{TASK}\n</user_query>"}),
        said(
            "assistant",
            {"type": "tool_use", "name": "StrReplace", "input": {"path": f"{folder}/report.py"}},
        ),
        said("user", {"type": "text", "text": f"<user_query>{CORRECTION}</user_query>"}),
        said("assistant", {"type": "tool_use", "name": "Shell", "input": {"command": COMMAND}}),
        {"type": "turn_ended", "status": "error", "error": "You've hit your usage limit"},
    ]
    store = home / ".cursor/projects" / slug(folder).lstrip("-")
    return save(store / "agent-transcripts/c-1/c-1.jsonl", records)


def copilot(home, folder):
    usage = {"inputTokens": 100, "cacheReadTokens": 60, "cacheWriteTokens": 10, "outputTokens": 9}
    failed = {"success": True, "shellExecution": {"exitCode": 1}, "result": {"content": FAILURE}}
    events = [
        ("session.start", {}),
        ("user.message", {"content": "how to read PDFs", "source": "skill-pdf"}),
        ("user.message", {"content": TASK, "transformedContent": "<now>"}),
        (
            "tool.execution_start",
            {"toolCallId": "a", "toolName": "edit", "arguments": {"path": "report.py"}},
        ),
        ("tool.execution_complete", {"toolCallId": "a", "success": True}),
        ("user.message", {"content": CORRECTION}),
        (
            "tool.execution_start",
            {"toolCallId": "b", "toolName": "bash", "arguments": {"command": COMMAND}},
        ),
        ("tool.execution_complete", {"toolCallId": "b", **failed}),
        ("session.error", {"errorType": "quota", "message": "No more requests"}),
        ("session.shutdown", {"modelMetrics": {"m": {"usage": usage}}}),
    ]
    store = home / ".copilot/session-state/p-1"
    path = save(store / "events.jsonl", [{"type": kind, "data": data} for kind, data in events])
    (store / "workspace.yaml").write_text(f"id: p-1\ncwd: {folder}\n")
    return path


def aider(home, folder):
    path = folder / ".aider.chat.history.md"
    path.write_text(
        "\n# aider chat started at 2026-12-23 09:00:00\n\n#### an older task  \n\nDone.\n"
        f"\n# aider chat started at 2026-12-24 11:02:10\n\n> Aider v0.86.2  \n\n#### /add a.py  \n"
        f"\n#### {TASK}  \n\n#### Step 1\nHere it is.\n\n"
        "> Tokens: 2.5k sent, 1.0k cache hit, 150 received. Cost: $0.01 message, $0.02 session.  \n"
        f"> Applied edit to report.py  \n\n#### {CORRECTION}  \n\n> Running {COMMAND}  \n"
        "> litellm.RateLimitError: slow down  \n"
    )
    return path


def opencode_files(home, folder):
    """The same records as early versions kept them, each in a file."""
    database = opencode(home, folder)
    storage, tokens = database.parent / "storage", {"input": 10, "cache": {"read": 30}}
    with closing(sqlite3.connect(database)) as db:
        for id, parent in db.execute("SELECT id, parent_id FROM session"):
            session = {"projectID": "p", "directory": str(folder), "parentID": parent}
            save(storage / f"session/p/{id}.json", [session])
        for id, session, data in db.execute("SELECT id, session_id, data FROM message"):
            spent = {"tokens": tokens, "cost": 0.25} if "assistant" in data else {}
            save(storage / f"message/{session}/{id}.json", [json.loads(data) | spent])
        for id, message, data in db.execute("SELECT * FROM part"):
            save(storage / f"part/{message}/{id}.json", [json.loads(data)])
    database.unlink()
    return storage / "session/p/ses_1.json"
