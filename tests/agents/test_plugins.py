import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from passdown.agents import plugins
from passdown.agents.setup import template
from passdown.agents.vendors import TOOLS, vendor_named
from support import ROOT
from tests.agents import vendors

HOOKS = {
    vendors.Claude: "plugin/hooks/claude.json",
    vendors.Codex: "plugin/hooks/codex.json",
    vendors.Copilot: "plugin/hooks/copilot.json",
    vendors.Gemini: "hooks/hooks.json",
}


def fire(tool, folder, **environment):
    """Runs each of the plugin's hooks as its tool would, and returns what they print by event."""
    printed = {}
    environment["COPILOT_PROJECT_DIR"] = str(folder)
    for event, entries in json.loads((ROOT / HOOKS[type(tool)]).read_text())["hooks"].items():
        payload = json.dumps(tool.common(event) | {"cwd": str(folder)})
        for handler in [handler for entry in entries for handler in entry.get("hooks", [entry])]:
            command = ["/bin/sh", "-c", handler.get("command") or handler["bash"]]
            how = {"cwd": folder, "env": os.environ | environment, "input": payload}
            done = subprocess.run(command, **how, capture_output=True, text=True)
            assert (done.returncode, done.stderr) == (0, "")
            if done.stdout:
                printed.setdefault(event.lower(), []).append(json.loads(done.stdout))
    return printed


def test_the_files_in_the_repository_are_current():
    stale = [name for name, text in plugins.files().items() if (ROOT / name).read_text() != text]
    assert stale == [], "Run `make docs`."


def test_gemini_and_the_plugin_share_one_skill_with_the_projects_rules():
    skill = (ROOT / "skills/passdown/SKILL.md").resolve()
    assert skill == ROOT / "plugin/skills/passdown/SKILL.md"
    assert template("rules.md") in skill.read_text()


def test_no_recipe_installs_by_the_bare_name():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *map(ROOT.joinpath, plugins.files())]
    recipe = re.compile(
        r"""(?:(?:pip[x3]?|tool) (?:install|run)|uv add|uvx)(?: -\S+)* ["']?passdown"""
    )
    assert [page.name for page in pages if recipe.search(page.read_text())] == []


@pytest.mark.parametrize("tool", HOOKS)
def test_the_hooks_are_silent_outside_a_project(plain_repo, tool):
    assert fire(tool(plain_repo), plain_repo.path) == {}
    assert fire(tool(plain_repo), plain_repo.path.parent, PATH="/nowhere") == {}
    assert plain_repo.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("tool", HOOKS)
def test_a_chat_is_told_once_how_to_install_a_missing_passdown(repo, tool):
    (repo.path / "src").mkdir()

    printed = fire(tool(repo), repo.path / "src", PATH="/nowhere")

    assert [(event, len(answers)) for event, answers in printed.items()] == [("sessionstart", 1)]
    assert "pipx install git+URL" in str(printed)


def test_the_plugin_briefs_where_the_projects_hooks_are_not_trusted_yet(repo):
    repo.run("install", "codex")

    [briefing] = fire(vendors.Codex(repo), repo.path)["sessionstart"]

    assert "F01" in str(briefing)


def test_a_moment_counts_once_from_plugin_and_project_at_the_same_time(repo):
    def briefed(*source):
        payload = json.dumps(vendors.Claude(repo).common("SessionStart")).encode()
        return bool(repo.spawn("hook", "claude", *source, stdin=payload).out)

    with ThreadPoolExecutor() as pool:
        both = [pool.submit(briefed), pool.submit(briefed, "--plugin")]
    assert sorted(call.result() for call in both) == [False, True]

    for memory in (repo.path / ".passdown/local/hooks/chats").iterdir():
        os.utime(memory, (0, 0))
    silent = ["--plugin"] * both[0].result()
    assert briefed(*silent)  # The other one may have been removed since.


@pytest.fixture
def bare_machine(tmp_path):
    """An environment with git, and with no agent tool."""
    (tmp_path / "bin").mkdir()
    for program in ("git", "sh"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    return {"PATH": str(tmp_path / "bin")}


def test_init_installs_for_the_tools_that_it_finds(plain_repo, bare_machine, tmp_path):
    assert "`passdown init --install`" in plain_repo.run("init", env=bare_machine).out
    assert "no agent tool" in plain_repo.run("init", "--install", env=bare_machine).out
    (tmp_path / "bin/codex").touch(0o755)
    plain_repo.write(".cursor/rules/style.md", "Be brief.\n")

    told = plain_repo.run("init", "--install", env=bare_machine).out

    hooked = [t for t in TOOLS if (plain_repo.path / vendor_named(t).hooks_file).exists()]
    assert hooked == ["codex", "cursor"]
    assert "approve the hooks with /hooks" in told
    assert "--install" not in plain_repo.run("init", env=bare_machine).out


def test_a_local_project_gets_no_files_that_git_would_see(plain_repo):
    assert "plugin" in plain_repo.run("init", "--local", "--install", code=2).err
    assert "--install" not in plain_repo.run("init", "--local").out
    assert plain_repo.git("status", "--porcelain") == ""
