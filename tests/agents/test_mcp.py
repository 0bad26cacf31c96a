import asyncio
import json
import os

from mcp import ClientSession, StdioServerParameters, stdio_client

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
        {"id": 1, "method": "server/discover"},
        call("check"),
        call("note", text=5),
        call("note", text=""),
        {"id": "last", "method": "ping"},
    )

    assert [r["error"]["code"] for r in responses[:4]] == [-32700, -32600, -32601, -32602]
    assert [r["result"]["isError"] for r in responses[4:6]] == [True, True]
    assert responses[6:] == [{"jsonrpc": "2.0", "id": "last", "result": {}}]
