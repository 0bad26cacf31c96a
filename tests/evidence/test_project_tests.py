"""Which command runs a project's tests, where its plan names none."""

import pytest

from passdown.evidence.project_tests import is_project_test_command, project_test_command

SCRIPT = '\ufeff{"scripts": {"test": "vitest run"}}'
PYTEST = {"tests/unit/test_a.py": "", ".venv/bin/pytest": ""}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({}, None),
        (PYTEST, ".venv/bin/python -m pytest"),
        ({"package.json": SCRIPT}, "npm test"),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, None),
        ({"package.json": "{"}, None),
        ({"Cargo.toml": ""}, "cargo test"),
        ({"go.mod": "", "Makefile": "test:\n"}, "go test ./..."),
        ({"go.mod": "", "package.json": SCRIPT}, None),
        ({"go.mod": "", "package.json": SCRIPT, "Makefile": "test: build\n"}, "make test"),
        ({"Makefile": "test := 1\n"}, None),
    ],
)
def test_the_command_is_found_only_where_it_is_plain(tmp_path, files, command):
    write(tmp_path, files)

    assert project_test_command(tmp_path) == command


def test_other_spellings_count_but_a_part_of_the_tests_does_not(tmp_path):
    write(tmp_path, PYTEST)

    for line in ("pytest -q", "uv run pytest", "python3 -m pytest"):
        assert is_project_test_command(line, tmp_path)
    for line in ("pytest -k a", "pytest tests/unit", "./check.sh"):
        assert not is_project_test_command(line, tmp_path)


def test_it_proves_a_feature_that_has_no_verify(repo):
    repo.write("Makefile", "test:\n\tsh tests/app.sh\n")
    repo.write("tests/app.sh", "grep -q lend app.txt\n")
    repo.git("add", "-A")
    repo.git("commit", "-m", "Add tests")
    repo.run("start", "F01")
    repo.write("app.txt", "start\nlend\n")

    assert "No tests were counted" in repo.run("check").err
    passed = repo.run("pass", "F01", "--observed", "seen", "--json").json
    assert (passed["grade"], passed["doubts"]) == ("verified", []), passed["proof"]
    repo.run("pass", "F02", "--observed", "seen", "--manual")
