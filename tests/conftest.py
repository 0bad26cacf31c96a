import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support import Repo

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

INHERITED = (
    *("AGENT", "AI_AGENT", "ANTHROPIC", "CLAUDE", "CODEX", "COPILOT", "CURSOR", "GEMINI"),
    *("GIT_", "OPENAI", "OPENCODE", "PASSDOWN", "XDG_CONFIG", "XDG_DATA", "XDG_STATE", "AIDER"),
)


def pytest_addoption(parser):
    parser.addoption(
        "--refresh-docs", action="store_true", help="write the examples' output into the docs"
    )


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    """No agent variable, git config or home folder of whoever runs the tests leaks into them."""
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n"
        "[gc]\nauto = 0\n[maintenance]\nauto = false\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(INHERITED)]:
            patch.delenv(name)
        patch.setenv("HOME", str(home))
        patch.setenv("USER", "tester")
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("GIT_EDITOR", "true")
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def template(clean_environment, tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("template") / "library")
    repo.run("init")
    return repo


@pytest.fixture
def repo(template, tmp_path):
    """A repository with passdown set up and committed, and features F01 to F04 not passing."""
    copy = template.copy(tmp_path / "library")
    (copy.path / ".passdown/local/worktree").unlink(missing_ok=True)
    copy.git("update-index", "-q", "--refresh")
    return copy


@pytest.fixture
def plain_repo(tmp_path):
    """The same repository before `passdown init`."""
    return Repo.create(tmp_path / "plain")
