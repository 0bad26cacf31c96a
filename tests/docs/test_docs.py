"""The manual stays true: its examples run, its links lead somewhere, and its tables are whole."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from passdown.model.catalog import TYPES
from passdown.model.config import Config
from passdown.model.state import GRADES
from passdown.store.recovery.problem import Kind
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(
    r'^```(console|python|(?:sh|html) title="[\w.]+")\n(.*?)^```', re.MULTILINE | re.DOTALL
)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, plain_repo):
    """In order, in one repository. A command must exit 0, or as its `# exit N` comment says."""
    plain_repo.write("check.sh", "#!/bin/sh\ntest -f app.txt\n").chmod(0o755)
    plain_repo.commit_all("Add a check")
    if "chromium --headless" in page.read_text() and not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    script = ""
    for language, text in EXAMPLE.findall(page.read_text()):
        if "title=" in language:
            script += f"cat > {language.partition('=')[2]} <<'END_OF_FILE'\n{text}END_OF_FILE\n"
            continue
        if language == "python":
            script += f"{sys.executable} - <<'END_OF_EXAMPLE' || exit 1\n{text}END_OF_EXAMPLE\n"
            continue
        for command in re.findall(r"^\$ ((?:.*\\\n)*.*)", text, re.MULTILINE):
            wanted = match[1] if (match := re.search(r"# exit (\d+)$", command)) else 0
            script += f"{command}\n[ $? = {wanted} ] || exit 1\n"
    done = subprocess.run(
        ["bash", "-xc", script], cwd=plain_repo.path, stdin=subprocess.DEVNULL, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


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
