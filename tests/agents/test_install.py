import json
import shutil
import tomllib

import pytest

from passdown.agents.setup import parse_settings
from passdown.agents.vendors import TOOLS
from tests.agents.vendors import Claude

MINE = {"hooks": [{"type": "command", "command": "./lint.sh"}]}
USERS_FILES = {
    ".claude/settings.json": json.dumps(
        {"hooks": {"Stop": [MINE]}, "permissions": {"allow": ["Bash(ls:*)"]}}, indent=4
    ),
    ".codex/hooks.json": json.dumps({"hooks": {"Stop": [MINE]}}),
    ".codex/config.toml": '# mine\nmodel = "m"\n\n[mcp_servers.other]\ncommand = "x"',
    ".gemini/settings.json": '{\r\n\t// mine\r\n\t"ui": {"theme": "é"}\r\n}\r\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "./lint.sh"}]}}',
    ".mcp.json": '{\n  "mcpServers": {\n    "other": {"command": "x"}\n  }\n}\n',
    "opencode.jsonc": '{\n  "permission": {"bash": {"*": "ask"}}, // mine\n}\n',
    "AGENTS.md": "# Rules\n\nBe kind.\n",
    "CLAUDE.md": "\ufeffNo line end",
}
EMPTY_FILES = {
    ".claude/settings.json": '{"hooks": {}}',
    ".mcp.json": "{}\n",
    "AGENTS.md": "",
    ".cursor/hooks.json": "",
    "GEMINI.md": "old Mac\r",
}


def tree(repo):
    found = {path.relative_to(repo.path): path for path in repo.path.rglob("*")}
    ours = (".git", ".passdown")
    return {n: p.is_file() and p.read_bytes() for n, p in found.items() if n.parts[0] not in ours}


def write_all(repo, files):
    for name, text in files.items():
        repo.write(name, text)


@pytest.mark.parametrize("files", [{}, USERS_FILES, EMPTY_FILES], ids=["none", "own", "empty"])
@pytest.mark.parametrize("tools", [*([tool] for tool in TOOLS), [*TOOLS]], ids="+".join)
def test_install_is_safe_to_repeat_and_uninstall_leaves_the_same_bytes(repo, files, tools):
    write_all(repo, files)
    before = tree(repo)

    repo.run("install", *tools)
    repo.run("install", *tools, "--mcp")
    checks = repo.run("install", "--check", "--json").json
    assert [c["tool"] for c in checks if c["installed"] and c["rules"] and c["mcp"]] == [*tools]
    assert repo.run("install", *tools, "--mcp", "--json").json["changed"] == []

    repo.run("uninstall")
    assert tree(repo) == before


@pytest.mark.parametrize("files", [{}, USERS_FILES], ids=["none", "own"])
def test_uninstall_works_in_another_clone_and_tool_by_tool(repo, files):
    write_all(repo, files)
    before = tree(repo)
    repo.run("install", *TOOLS, "--mcp")
    shutil.rmtree(repo.path / ".passdown/local")

    for number, tool in enumerate(TOOLS):
        checks = repo.run("install", "--check", "--json").json
        assert [c["tool"] for c in checks if c["rules"] and c["mcp"]] == [*TOOLS][number:]
        repo.run("uninstall", tool)

    assert tree(repo) == before


def test_the_users_entries_stay_beside_ours(repo):
    write_all(repo, USERS_FILES)

    repo.run("install", *TOOLS, "--mcp")

    settings = json.loads(repo.read(".claude/settings.json"))
    commands = ["status", "log", "note", "decide", "pass", "fail"]
    assert settings["hooks"]["Stop"][0] == MINE
    assert settings["permissions"]["allow"][1:] == [f"Bash(passdown {c}:*)" for c in commands]
    assert [*tomllib.loads(repo.read(".codex/config.toml"))["mcp_servers"]] == ["other", "passdown"]
    assert len(parse_settings("", repo.read("opencode.jsonc"))["permission"]["bash"]) == 7
    assert repo.read("AGENTS.md").count("passdown:begin") == 1


def test_what_the_user_added_since_stays_after_uninstall(repo):
    repo.write(".claude/settings.json", '{"permissions": {"allow": ["Bash(passdown log:*)"]}}')
    repo.run("install", "claude")
    settings = json.loads(repo.read(".claude/settings.json"))
    settings["hooks"]["Stop"][0]["hooks"] += MINE["hooks"]
    settings["hooks"]["SessionStart"][0]["hooks"][0]["timeout"] = 5
    repo.write(".claude/settings.json", json.dumps(settings))
    repo.write("CLAUDE.md", repo.read("CLAUDE.md") + "Mine.\n")
    assert repo.run("install", "claude", "--json").json["changed"] == []

    repo.run("uninstall")

    assert json.loads(repo.read(".claude/settings.json")) == {
        "permissions": {"allow": ["Bash(passdown log:*)"]},
        "hooks": {"Stop": [MINE]},
    }
    assert repo.read("CLAUDE.md") == "Mine.\n"


@pytest.mark.parametrize(("mine", "count"), [([], 0), (["run_shell_command(git)"], 7)])
def test_geminis_allow_list_is_never_begun_since_it_denies_all_else(repo, mine, count):
    repo.write(".gemini/settings.json", json.dumps({"tools": {"allowed": mine}}))

    repo.run("install", "gemini")

    assert len(json.loads(repo.read(".gemini/settings.json"))["tools"]["allowed"]) == count


def test_a_new_rules_file_does_not_hide_the_users(repo):
    repo.write("AGENTS.md", "Be kind.\n")

    repo.run("install", "claude")

    assert "\n@AGENTS.md\n" in repo.read("CLAUDE.md")


def test_a_linked_rules_file_gets_one_block_and_keeps_it_while_a_tool_needs_it(repo):
    repo.write("AGENTS.md", "Be kind.\n")
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")

    repo.run("install", "claude", "codex")
    repo.run("uninstall", "claude")

    assert (repo.path / "CLAUDE.md").is_symlink()
    assert repo.read("AGENTS.md").count("passdown:begin") == 1


def test_a_link_out_of_the_project_is_not_followed(repo, tmp_path):
    (tmp_path / "global").mkdir()
    (repo.path / ".claude").symlink_to(tmp_path / "global")

    assert "out of the project" in repo.run("install", "claude", code=2).err
    assert not any((tmp_path / "global").iterdir())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".codex/hooks.json", '{\n"hooks": }', "line 2"),
        (".codex/hooks.json", "[]", "JSON object"),
        (".codex/hooks.json", '{"hooks": {"Stop": 1}}', "`Stop` must be an array"),
        (".codex/hooks.json", "{}".encode("utf-16"), "not UTF-8"),
        (".codex/config.toml", "mcp_servers = {}", "cannot take our server"),
        (".codex/config.toml", "mcp_servers = 1", "cannot take our server"),
        ("AGENTS.md", "<!-- passdown:begin -->", "passdown:end"),
    ],
)
def test_a_file_that_cannot_be_merged_stops_everything_before_any_change(
    repo, name, content, cause
):
    repo.write(name, content)
    before = tree(repo)

    error = repo.run("install", "gemini", "codex", "--mcp", code=2).err

    assert name in error
    assert cause in error
    assert tree(repo) == before


def test_the_check_tells_missing_from_never_fired_from_fired(repo):
    assert "No hooks" in repo.run("install", "--check", code=1).out
    assert "folder-trust" in repo.run("install", "claude").out
    assert "never fired" in repo.run("install", "--check").out

    Claude(repo).start()
    assert "session start: last fired 20" in repo.run("install", "--check").out

    settings = json.loads(repo.read(".claude/settings.json"))
    del settings["hooks"]["Stop"]
    repo.write(".claude/settings.json", json.dumps(settings))
    assert "hooks missing (Stop)" in repo.run("install", "--check", code=1).out


def test_the_check_fails_where_hooks_would_not_find_passdown(repo):
    repo.run("install", "claude")

    assert "not on PATH" in repo.run("install", "--check", env={"PATH": "/nowhere"}, code=1).out


def test_a_wrong_or_missing_tool_is_answered_with_the_choices(repo):
    assert "opencode" in repo.run("install", "vim", code=2).err
    assert "opencode" in repo.run("install", code=2).err
