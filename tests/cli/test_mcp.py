import asyncio
import json
import os

from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp_types._v2026_07_28 import CallToolResult, DiscoverResult, ListToolsResult

from support import PASSDOWN


def exchange(repo, *messages):
    lines = [m if isinstance(m, bytes) else json.dumps(m).encode() for m in messages]
    return [json.loads(x) for x in repo.run("mcp", stdin=b"\n".join(lines)).out.splitlines()]


def call(name, **arguments):
    return {"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}


def test_the_official_client_runs_a_session_in_which_no_command_runs(repo):
    repo.configure(base_check="touch ran")
    head = repo.git("rev-parse", "HEAD")

    async def session():
        server = StdioServerParameters(
            command=PASSDOWN, args=["mcp"], cwd=repo.path, env=dict(os.environ)
        )
        async with stdio_client(server) as streams, ClientSession(*streams) as client:
            await client.initialize()
            listed = await client.list_tools()
            calls = [
                ("start", {}),
                ("note", {"text": "written", "next": "try it"}),
                ("decide", {"choice": "21 days", "why": "policy"}),
                ("pass", {"feature": "F01", "observed": "works"}),
                ("pass", {"feature": "F01", "observed": "works", "manual": True}),
                ("fail", {"feature": "F02", "why": "500"}),
                ("status", {"feature": "F01"}),
                ("end", {"state": "F01 works", "next": "F02"}),
            ]
            return listed, [await client.call_tool(*each) for each in calls]

    listed, results = asyncio.run(session())

    texts = [result.content[0].text for result in results]
    assert len(listed.model_dump_json(exclude_none=True)) < 5000
    assert [number for number, result in enumerate(results) if result.is_error] == [3]
    assert "Feature F01" in texts[0]
    assert "Skipped the base check" in texts[0]
    assert "Skipped the base check and the commit" in texts[-1]
    assert "attested" in repo.read("progress.txt")
    assert not (repo.path / "ran").exists()
    assert repo.git("rev-parse", "HEAD") == head
    assert repo.events()[-1]["actor"]["agent"]


def test_why_is_a_tool_that_only_reads(repo):
    repo.session("F01")
    repo.configure(base_check="touch ran")
    before = repo.stored()

    found, missing = exchange(repo, call("why", file="F01.txt:1"), call("why", file="no\0file"))

    assert "F01: A member can borrow a book" in found["result"]["content"][0]["text"]
    assert missing["result"]["structuredContent"]["code"] == "no-such-path"
    assert (repo.stored(), repo.git("status", "--porcelain")) == (before, "")


def test_a_take_over_reruns_nothing(repo):
    repo.run("start", env={"PASSDOWN_AGENT": "codex"})
    repo.run("check", "--", "mkdir", "ran")
    (repo.path / "ran").rmdir()

    [response] = exchange(repo, call("start", take_over=True))

    assert "took over session 1" in response["result"]["content"][0]["text"]
    assert not (repo.path / "ran").exists()


def test_the_client_is_known_by_its_name(repo):
    hello = {"clientInfo": {"name": "codex-mcp-client"}, "protocolVersion": "2025-06-18"}

    first, _ = exchange(
        repo, {"id": 0, "method": "initialize", "params": hello}, call("note", text="hi")
    )

    assert first["result"]["protocolVersion"] == "2025-06-18"
    assert repo.events()[-1]["actor"] == {"name": "codex", "agent": True}


def test_bad_messages_get_errors_and_the_server_goes_on(repo):
    responses = exchange(
        repo,
        b"\xff{",
        b"[1]",
        {"method": "notifications/initialized"},
        {"id": 1, "method": "resources/list"},
        call("check"),
        call("note", text=5),
        call("note", text=""),
        {"id": "last", "method": "ping"},
    )

    assert [r["error"]["code"] for r in responses[:4]] == [-32700, -32600, -32601, -32602]
    assert [r["result"]["isError"] for r in responses[4:6]] == [True, True]
    assert responses[6:] == [{"jsonrpc": "2.0", "id": "last", "result": {}}]


def stateless(message, revision="2026-07-28"):
    meta = {"protocolVersion": revision, "clientInfo": {"name": "codex"}, "clientCapabilities": {}}
    meta = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
    return {"id": 1, **message, "params": {**message.get("params", {}), "_meta": meta}}


def test_a_client_of_the_stateless_revision_needs_no_initialize(repo):
    requests = [{"method": "server/discover"}, {"method": "tools/list"}, call("note", text="hi")]

    *answers, refusal = exchange(repo, *map(stateless, requests), stateless(requests[1], "2099"))

    for kind, answer in zip(
        (DiscoverResult, ListToolsResult, CallToolResult), answers, strict=True
    ):
        assert kind.model_validate(answer["result"]).result_type == "complete"
    assert "2026-07-28" in answers[0]["result"]["supportedVersions"]
    assert repo.events()[-1]["actor"] == {"name": "codex", "agent": True}
    assert (refusal["error"]["code"], refusal["error"]["data"]["requested"]) == (-32022, "2099")


def test_a_batch_is_answered_in_the_revision_that_has_them(repo):
    hello = {"id": 0, "method": "initialize", "params": {"protocolVersion": "2025-03-26"}}
    silent = {"method": "notifications/initialized"}

    _, batch, empty = exchange(repo, hello, [{"id": 3, "method": "ping"}, silent], [silent], [])

    assert batch == [{"jsonrpc": "2.0", "id": 3, "result": {}}]
    assert empty["error"]["code"] == -32600


def test_an_id_is_never_null(repo):
    unreadable, null, wrong = exchange(
        repo, b"x", {"id": None, "method": "ping"}, {"id": 7, "method": "ping", "params": 1}
    )

    assert ("id" in unreadable, "id" in null, wrong["id"]) == (False, False, 7)
    assert null["error"]["code"] == -32600


def test_no_tool_is_said_to_deal_with_the_outside(repo):
    [listed] = exchange(repo, {"id": 1, "method": "tools/list"})

    assert {tool["annotations"]["openWorldHint"] for tool in listed["result"]["tools"]} == {False}


def test_a_failed_call_gives_its_code(repo):
    responses = exchange(
        repo, call("pass", feature="F01", observed="works"), call("end", state="s", no_commit=False)
    )

    assert [r["result"]["structuredContent"]["code"] for r in responses] == ["no-check", "usage"]


def test_a_pass_shows_its_doubts(repo):
    repo.run("check", "-f", "F01", "--", "grep", "works", "app.txt", code=1)

    [response] = exchange(repo, call("pass", feature="F01", observed="works", manual=True))

    assert "Doubt, red-check-ignored" in response["result"]["content"][0]["text"]


def test_a_dash_is_a_text_and_an_empty_option_is_left_out(repo):
    responses = exchange(repo, call("start", feature=""), call("note", text="-", next=None))

    assert [response["result"]["isError"] for response in responses] == [False, False]
    assert repo.events()[-1]["data"]["text"] == "-"
