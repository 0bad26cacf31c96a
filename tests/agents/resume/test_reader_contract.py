"""What every vendor's transcript reader promises."""

import json
import random

import pytest

from passdown.agents.vendors import VENDORS
from support import Repo
from tests.agents.resume import transcripts
from tests.agents.resume.transcripts import COMMAND, CORRECTION, FAILURE, TASK

TOKENS = {
    "claude": (20, 38390, 10220, 780, 49410),
    "codex": (9516, 25984, 0, 570, 36070),
    "codex_legacy": (9516, 25984, 0, 570, 36070),
    "gemini": (80, 120, 0, 20, 220),
    "opencode": (20, 60, 10, 10, 100),
    "cursor": None,
    "copilot": (30, 60, 10, 9, 109),
    "aider": (1500, 1000, 0, 150, 2650),
}
every_format = pytest.mark.parametrize("format", [*VENDORS, "codex_legacy"])
json_lines = pytest.mark.parametrize(
    "format", [f for f in TOKENS if f not in ("opencode", "aider")]
)


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@every_format
def test_it_tells_the_story_and_writes_nothing(home, app, tmp_path, format):
    path = getattr(transcripts, format)(home, app.path)
    before = tree(tmp_path)

    told = app.run("resume", "--json").json

    assert (told["tool"], told["warnings"]) == (format.partition("_")[0], [])
    assert (told["task"], told["amendments"]) == (TASK, [CORRECTION])
    assert (told["last_command"], told["files"], told["ended"]) == (COMMAND, ["report.py"], "limit")
    assert (told["tokens"] and tuple(told["tokens"].values())) == TOKENS[format]
    has_results = format not in ("cursor", "aider")
    assert f"`{COMMAND}` {'exit 1' if has_results else 'status unknown'}" in told["briefing"]
    assert (FAILURE in told["briefing"]) == has_results
    for source in (told["tool"], told["id"], path):
        assert app.run("resume", "--from", source).out == told["briefing"] + "\n"
    assert tree(tmp_path) == before


@every_format
def test_a_folder_whose_name_begins_with_ours_is_not_ours(home, app, tmp_path, format):
    (tmp_path / "app-old").mkdir()
    getattr(transcripts, format)(home, tmp_path / "app-old")

    assert app.refusal("resume") == "no-conversation"


@json_lines
def test_an_agent_may_have_started_in_a_subfolder(home, app, format):
    (app.path / "src").mkdir()
    getattr(transcripts, format)(home, app.path / "src")

    told = app.run("resume", "--json").json

    assert told["task"] == TASK
    assert told["files"] == ["src/report.py"]


@json_lines
def test_a_byte_order_mark_other_line_ends_and_a_torn_line_change_nothing(home, app, format):
    path = getattr(transcripts, format)(home, app.path)
    clean = app.run("resume", "--json").json

    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n") + b'{"ty\xff')

    told = app.run("resume", "--json").json
    assert {key for key in clean if clean[key] != told[key]} <= {"updated", "briefing"}


@every_format
def test_a_format_that_has_changed_is_named(home, app, format):
    path = getattr(transcripts, format)(home, app.path)
    path.write_text(f'{{"type": "turn.v9", "cwd": "{app.path}", "said": "{TASK}"}}\n' * 3)

    error = app.run("resume", code=1).err

    assert f"does not understand the format of the {format.partition('_')[0]} transcript" in error


@json_lines
def test_no_value_of_the_wrong_type_upsets_it(home, app, format):
    path = getattr(transcripts, format)(home, app.path)
    first, *records = map(json.loads, path.read_text().splitlines())
    dice = random.Random(format)

    def spoiled(value):
        if dice.random() < 0.08:
            return dice.choice([None, -1, 10**30, 1.5, True, "", "\ud800\0", [], [1], {}, [{}]])
        if isinstance(value, dict):
            return {key: spoiled(item) for key, item in value.items()}
        return list(map(spoiled, value)) if isinstance(value, list) else value

    for _ in range(25):
        transcripts.save(path, [first, *map(spoiled, records)])
        assert Repo(app.path).run("resume", "--json", code=None).code in (0, 1)
