"""The successor gets the user's words in every form, and the checkout that has the work."""

import json
import os
import sqlite3
from contextlib import closing

from support import Repo
from tests.agents.resume import transcripts

QUESTIONS = {"questions": [{"id": "q", "question": "Which separator?"}]}
ANSWER = "semicolons (asked: Which separator?)"
REFUSAL = "it is frozen (refusing a tool call)"


def user(content, **more):
    return {"type": "user", "message": {"content": content}, **more}


def call(id, name, **input):
    block = {"type": "tool_use", "id": id, "name": name, "input": input}
    return {"type": "assistant", "message": {"content": [block]}}


def result(id, said, failed=False, **more):
    block = {"type": "tool_result", "tool_use_id": id, "content": said, "is_error": failed}
    return user([block], **more)


def slash(name, arguments):
    return user(f"<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>")


def edit_in(home, folder, file, id="one"):
    edit = call("e", "Edit", file_path=str(file))
    transcripts.claude(home, folder, [user("Export", cwd=str(folder)), edit, result("e", "")], id)


def resumed(repo, *options):
    return repo.run("resume", "--json", *options).json


def test_claudes_slash_commands_answers_and_refusals(home, app):
    refused = (
        "The user doesn't want to proceed with this tool use. Then the user said:\nit is frozen"
    )
    records = [
        user("Look around", cwd=str(app.path)),
        slash("/model", "large"),
        user("<local-command-stdout>Set</local-command-stdout>"),
        call("a", "Bash", command="cat log; false"),
        result("a", f"Exit code 1\n{refused}", failed=True),
        slash("/build", "a <table> export"),
        call("b", "AskUserQuestion", **QUESTIONS),
        result("b", "", toolUseResult={"answers": {"Which separator?": "semicolons"}}),
        user("A subagent's prompt", isSidechain=True),
        result("c", refused, failed=True, isSidechain=True),
    ]
    transcripts.claude(home, app.path, records)
    assert resumed(app)["amendments"] == ["/build a <table> export", ANSWER, REFUSAL]


def test_codex_answers_and_the_tokens_of_legacy_forks(home, app):
    def record(kind, **payload):
        return {"type": kind, "payload": payload}

    def total(tokens):
        info = {"total_token_usage": {"input_tokens": tokens}}
        return record("event_msg", type="token_count", info=info)

    answers = json.dumps({"answers": {"q": {"answers": ["semicolons"]}}})
    history = [
        record("session_meta", id="main", cwd=str(app.path)),
        record("event_msg", type="user_message", message="Export"),
        total(1000),
    ]
    asked = record("response_item", call_id="c", name="request_user_input", arguments=QUESTIONS)
    told = record("response_item", call_id="c", output=answers)
    transcripts.codex(home, app.path, [*history, asked, told], "main")
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "main"}}}
    for id in "ab":
        meta = record(
            "session_meta", id=id, cwd=str(app.path), forked_from_id="main", source=source
        )
        transcripts.codex(home, app.path, [meta, *history, total(1050)], id)
    found = resumed(app)
    assert (found["amendments"], found["tokens"]["total"]) == ([ANSWER], 1100)


def test_copilots_words_todos_and_tokens_before_it_shuts_down(home, app):
    asked = {"toolCallId": "q", "toolName": "ask_user", "arguments": QUESTIONS["questions"][0]}
    refused = {"message": "The user rejected this tool call. User feedback: it is frozen"}
    answer = {"content": "User selected: semicolons"}
    events = [
        ("session.start", {"context": {"cwd": str(app.path)}}),
        ("user.message", {"content": "Export"}),
        ("tool.execution_start", asked),
        ("tool.execution_complete", {"toolCallId": "q", "result": answer}),
        ("tool.execution_complete", {"toolCallId": "e", "error": refused}),
    ]
    for id in "aab":
        usage = {"inputTokens": 100, "outputTokens": 5, "accounting": {"usageId": id}}
        events.append(("session.usage_record", {"usage": usage}))
    folder = home / ".copilot/session-state/one"
    transcripts.save(folder / "events.jsonl", [{"type": t, "data": data} for t, data in events])
    with closing(sqlite3.connect(folder / "session.db")) as db:
        db.execute("CREATE TABLE todos AS SELECT 'a' id, 'Write it' title, 'done' status")
    found = resumed(app)
    assert (found["amendments"], found["tokens"]["total"]) == ([ANSWER, REFUSAL], 210)
    assert found["todos"] == [{"text": "Write it", "status": "completed"}]


def test_copilots_background_command_gets_its_result_from_a_later_call(home, app):
    def exchange(id, tool, said, **arguments):
        yield "tool.execution_start", {"toolCallId": id, "toolName": tool, "arguments": arguments}
        yield "tool.execution_complete", {"toolCallId": id, "result": {"content": said}}

    events = [
        ("session.start", {"context": {"cwd": str(app.path)}}),
        ("user.message", {"content": "Export"}),
        *exchange("a", "bash", "<command started in background with shellId: 7>", command="tox"),
        *exchange("b", "read_bash", "<shellId: 8 completed with exit code 0>", shellId="8"),
        *exchange("c", "read_bash", "Red\n<shellId: 7 completed with exit code 5>", shellId="7"),
    ]
    records = [{"type": kind, "data": data} for kind, data in events]
    transcripts.save(home / ".copilot/session-state/one/events.jsonl", records)
    assert [(each["command"], each["exit"]) for each in resumed(app)["commands"]] == [("tox", 5)]


def test_claudes_background_command_gets_its_result_from_a_later_call(home, app):
    records = [
        user("Export", cwd=str(app.path)),
        call("a", "Bash", command="tox"),
        result("a", "Running", toolUseResult={"backgroundTaskId": "7"}),
        call("b", "TaskOutput", task_id="7"),
        result("b", "", toolUseResult={"task": {"exitCode": 5, "output": "Red"}}),
    ]
    transcripts.claude(home, app.path, records)
    assert [(each["command"], each["exit"]) for each in resumed(app)["commands"]] == [("tox", 5)]


def test_geminis_slash_commands_and_answers(home, app):
    output = {"output": json.dumps({"answers": {"0": "semicolons"}})}
    asked = {"id": "q", "name": "ask_user", "args": QUESTIONS}
    asked["result"] = [{"functionResponse": {"response": output}}]
    records = [
        {"sessionId": "one", "projectHash": "h"},
        {"id": "a", "type": "user", "content": "/stats"},
        {"id": "b", "type": "user", "content": "Follow these steps", "displayContent": "/build it"},
        *[{"id": "c", "type": "gemini", "content": "Asking", "toolCalls": [asked]}] * 2,
    ]
    found = resumed(app, "--from", transcripts.save(home / "chat.jsonl", records))
    assert (found["task"], found["amendments"]) == ("/build it", [ANSWER])


def test_opencodes_answers_and_refusals(home, app):
    error = (
        "The user rejected permission to use this tool with the following feedback: it is frozen"
    )
    answers = {"input": QUESTIONS, "metadata": {"answers": [["semicolons"]]}}
    files = {
        "session/p/s": {"directory": str(app.path)},
        "message/s/1": {"role": "user", "text": "Export"},
        "message/s/2": {"role": "assistant"},
        "part/2/a": {"tool": "question", "state": answers},
        "part/2/b": {"tool": "edit", "state": {"status": "error", "error": error}},
    }
    for name, record in files.items():
        transcripts.save(home / f".local/share/opencode/storage/{name}.json", [record])
    assert resumed(app)["amendments"] == [ANSWER, REFUSAL]


def test_a_headless_successor_may_edit_and_starts_where_the_work_is(home, app, tmp_path):
    other = Repo.create(tmp_path / "other")
    edit_in(home, other.path, other.path / "app.txt")
    app.write("bin/copilot", '#!/bin/sh\necho "$(pwd -P) $1"\n').chmod(0o755)
    path = {"PATH": f"{app.path}/bin:{os.environ['PATH']}"}
    started = app.spawn("resume", "--from", "one", "--with", "copilot", env=path)
    assert started.out == f"{other.path} --allow-tool=write\n"


def test_the_work_tree_that_has_the_work_is_described(home, tmp_path):
    repo = Repo.create(tmp_path / "shop")
    tree = tmp_path / "export"
    repo.git("worktree", "add", "-q", "-b", "csv", str(tree))
    edit_in(home, repo.path, tree / "app.txt")
    found = resumed(repo)
    assert (found["checkout"], found["git"]["branch"]) == (str(tree), "csv")


def test_a_containers_path_counts_if_its_files_are_here_and_an_id_anywhere(home, app):
    edit_in(home, "/workspaces/app", "/workspaces/app/report.py")
    app.run("resume", code=1)
    assert resumed(app, "--from", "one")["task"] == "Export"
    app.write("report.py", "")
    found = resumed(app)
    assert found["files"] == ["report.py"]
    assert "/workspaces/app" in found["briefing"]
