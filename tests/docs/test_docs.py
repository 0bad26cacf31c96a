"""The manual stays true: its examples print what it shows, and what it names exists."""

import json
import pkgutil
import re
import shutil
import subprocess
import sys
from difflib import unified_diff
from pathlib import Path
from typing import get_args

import pytest

from passdown.model.catalog import TYPES
from passdown.model.config import Config
from passdown.model.state import GRADES
from passdown.store.recovery.problem import Kind
from support import ROOT, Repo
from tests.docs.examples import mended, refreshed, steps_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if steps_of(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_print_what_the_page_shows(page, tmp_path, pytestconfig):
    text = page.read_text()
    if "chromium --headless" in text and not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    repo = Repo.create(tmp_path / "library")
    repo.write("check.sh", "#!/bin/sh\ntest -f app.txt\n").chmod(0o755)
    repo.commit_all("Add a check")

    true_text = refreshed(text, repo.path)

    if pytestconfig.getoption("--refresh-docs"):
        page.write_text(true_text)
    changes = unified_diff(page.read_text().splitlines(), true_text.splitlines(), lineterm="")
    assert page.read_text() == true_text, "\n".join(["Stale output: run `make docs`.", *changes])


@pytest.mark.parametrize(
    ("shown", "printed", "wanted"),
    [
        ("1-0cebbe at 0f76c12, 2026-12-25", "1-9914c7 at 3069aeb, 2027-01-02", None),
        ("...|two|...", "one|two|three|four", None),
        ("one|...|two", "one|two", None),
        ("1 of 4 passing", "2 of 4 passing", "2 of 4 passing"),
        ("session 1-0cebbe", "session 2-0cebbe", "session 2-0cebbe"),
        ("at 0f76c12", "at 3069aeb|a new line", "at 0f76c12|a new line"),
        ("one|gone", "one", "one"),
        ("...|9 events|last", "first|12 events|last", "...|12 events|last"),
        ("two|...|one", "one|two", "one|two|..."),
    ],
)
def test_only_stale_lines_are_mended(shown, printed, wanted):
    assert mended(shown.split("|"), printed.split("|")) == (wanted or shown).split("|")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_paths_and_tests_that_a_page_names_exist(page):
    """A path counts as ours if it is a Python file, or begins with one of our folders."""
    folders = {"tests", "docs", "benchmarks", *(m.parent.name for m in ROOT.glob("*/py.typed"))}
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    names = re.findall(r"`([\w./-]+)`", prose)
    paths = [name for name in names if "/" in name]
    ours = [path for path in paths if path.split("/")[0] in folders or path.endswith(".py")]
    assert [path for path in ours if not (ROOT / path).exists()] == []

    tests = [name.removesuffix(".py") for name in names if name.startswith("test_")]
    assert [name for name in tests if not any(ROOT.glob(f"tests/**/{name}.py"))] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_modules_that_a_page_names_exist(page):
    for name in re.findall(r"`(passdown\.\w[\w.]*)`", page.read_text()):
        pkgutil.resolve_name(name)


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("docs/config.md", [f"`{key}`" for key in Config.__struct_fields__]),
        ("docs/journal-format.md", [f"`{name}`" for name in TYPES]),
        ("docs/recovery.md", [f"`{kind}`" for kind in get_args(Kind)]),
        ("docs/glossary.md", [f"`{grade}`" for grade in GRADES]),
        ("README.md", [f"(docs/{page.name})" for page in PAGES[1:]]),
    ],
)
def test_nothing_is_left_out(page, names):
    assert [name for name in names if name not in (ROOT / page).read_text()] == []


def agreed_grades(repo):
    reader = [sys.executable, "-I", "-S", Path(__file__).with_name("reader.py"), repo.path]
    grades = json.loads(subprocess.check_output(reader))
    assert grades == {c["id"]: c["grade"] for c in repo.run("feature", "list", "--json").json}
    return grades


def test_the_format_page_covers_several_plans(repo):
    for name, box in (("shop", "x"), ("bank", " "), ("old", "x")):
        repo.write(f"{name}.md", f"- [{box}] T001 Open the {name}\n")
        repo.run("plan", "add", f"{name}.md")
    repo.run("plan", "close", "old")
    grades = agreed_grades(repo)
    assert (grades["shop/T001"], grades["bank/T001"], len(grades)) == ("claimed", None, 6)


def test_the_format_page_covers_a_pass_that_was_proved_later(repo):
    repo.run("feature", "edit", "F01", "--verify", "grep -q works F01.txt")
    repo.configure(prove=False)
    repo.session("F01")
    assert agreed_grades(repo)["F01"] == "checked"
    repo.configure(prove=True)
    repo.run("recheck")
    assert agreed_grades(repo)["F01"] == "verified"


def test_a_reader_written_from_the_format_page_gets_the_same_passes(repo):
    def on_branch(name, *commands):
        repo.git("switch", "-q", "-c", name, "main")
        for command in commands:
            repo.run(*command.split())
        repo.run("end", "--state", "done", "--next", "merge")

    passes = [f"pass F0{number} --manual --observed seen" for number in range(1, 7)]
    on_branch("a", "feature add Search", "feature add Export", *passes)
    repo.session("F01")
    on_branch(
        "b",
        "feature add Search",
        "feature add Import",
        passes[0],
        "fail F02 --why broken",
        "feature edit F03 --description Harder",
        "feature retire F04 --why dropped",
    )
    repo.git("merge", "-q", "--no-edit", "a")

    grades = agreed_grades(repo)
    assert [grades[name] for name in ("F01", "F02", "F03", "F05")] == [
        *("checked", None, None, "attested")
    ]
    assert len(grades) == 6
