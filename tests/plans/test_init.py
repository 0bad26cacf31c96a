"""`passdown init` in projects as they are found."""

import json
import os
import shutil
from pathlib import Path

import pytest

from passdown.api import Project
from support import CLAUDE, FEATURES, SAMPLES, Repo, needs_samples

SHAPES = Path(__file__).parent / "shapes"
EXPECTED = json.loads((SHAPES / "expected.json").read_text())
LIST = json.dumps(FEATURES)
SECRET = "ghp_" + "a1" * 18


def counts(repo):
    status = repo.status()
    return {"total": status["total"], "passing": status["passing"]}


def survives(repo, views, clone_path):
    """The views come back, byte for byte, from the journal of a fresh clone."""
    clone = repo.clone(clone_path)
    for name in views:
        (clone.path / name).unlink()
    clone.run("rebuild")
    return all((clone.path / name).read_bytes() == content for name, content in views.items())


def without_list(repo):
    repo.git("rm", "-q", "features.json")
    repo.git("commit", "-qm", "No list")
    return repo


@pytest.mark.parametrize("name", [name for name in EXPECTED if "total" in EXPECTED[name]])
def test_each_shape_is_read_and_survives(plain_repo, tmp_path, name):
    content = (SHAPES / name).read_bytes()
    plain_repo.write("features.json", content)
    plain_repo.git("commit", "-qam", "Shape", "--allow-empty")
    said = plain_repo.run("init").err
    assert counts(plain_repo).items() <= EXPECTED[name].items()
    if "utf16" in name:
        assert "from UTF-16 to UTF-8" in said
        content = content.decode("utf-16").encode()
    assert (plain_repo.path / "features.json").read_bytes() == content
    assert plain_repo.git("status", "--porcelain") == ""
    assert survives(plain_repo, {"features.json": content}, tmp_path / "clone")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing-comma.json", "line 26, column 5"),
        ("truncated.json", "line 22, column 5"),
        ("index-only.json", "has no entries"),
    ],
)
def test_an_unreadable_list_is_refused_and_the_last_good_one_offered(plain_repo, name, cause):
    good = plain_repo.git("rev-parse", "--short", "HEAD")
    plain_repo.write("features.json", (SHAPES / name).read_bytes())
    plain_repo.commit_all("Break it")
    said = plain_repo.run("init", code=2).err
    assert cause in said
    assert f"git restore --source {good} -- features.json" in said
    assert not (plain_repo.path / ".passdown").exists()


@needs_samples
@pytest.mark.parametrize("name", ["cashflow", "gsync", "praxis-kernel", "ralphmeter", "readmind"])
def test_each_public_history_is_adopted(tmp_path, name):
    expected = json.loads((SAMPLES / "histories/expected.json").read_text())[name]
    Repo(tmp_path).git("clone", "-q", str(SAMPLES / f"histories/{name}.bundle"), "repo")
    repo = Repo(tmp_path / "repo")
    views = {path: (repo.path / path).read_bytes() for path in (expected["list"], expected["log"])}
    done = repo.run("init", "--json").json
    assert [done["features"], done["progress"]] == list(views)
    assert counts(repo).items() <= expected.items()
    assert survives(repo, views, tmp_path / "clone")


@needs_samples
def test_each_public_file_is_adopted(tmp_path):
    for number, row in enumerate((SAMPLES / "real/SOURCES.tsv").read_text().splitlines()[1:]):
        name, *_, total, passing = row.split("\t")
        source, repo = SAMPLES / "real" / name, without_list(Repo.create(tmp_path / str(number)))
        shutil.copy(source, repo.path)
        repo.commit_all("Add it")
        if source.suffix == ".json" and not total:
            assert "line 266, column 5" in repo.run("init", code=2).err
            continue
        repo.run("init")
        if total:
            assert counts(repo) == {"total": int(total), "passing": int(passing)}
        else:
            assert source.read_text("utf-8") in [e["data"].get("text") for e in repo.events()]
        if source.suffix != ".md":
            assert survives(repo, {source.name: source.read_bytes()}, tmp_path / f"{number}c")


def test_init_commits_its_own_files_only_and_is_safe_to_repeat(plain_repo):
    plain_repo.write(".gitignore", "mine\n")
    plain_repo.write("app.txt", "staged\n")
    plain_repo.git("add", "app.txt")
    plain_repo.run("init")
    assert plain_repo.git("status", "--porcelain") == "M  app.txt\n?? .gitignore"
    before = plain_repo.git("rev-parse", "HEAD"), plain_repo.events()
    assert "already" in plain_repo.run("init", "--features", "features.json").out
    assert (plain_repo.git("rev-parse", "HEAD"), plain_repo.events()) == before


def test_the_first_briefing_carries_the_next_steps_and_numbers_go_on(plain_repo):
    log = (SHAPES / "log-markdown-newest-first.txt").read_text()
    plain_repo.write("claude-progress.txt", log)
    plain_repo.run("init")
    assert "Step 4" in plain_repo.run("status").out
    plain_repo.session("F01")
    assert plain_repo.read("claude-progress.txt").startswith(f"{log}SESSION: 4 |")


def test_a_choice_of_list_is_explained_and_can_be_made_again(plain_repo):
    plain_repo.write("docs/prd.json", json.dumps(FEATURES[:1]))
    plain_repo.commit_all("Another")
    assert "Chose features.json over docs/prd.json" in plain_repo.run("init").err
    plain_repo.run("init", "--features", "docs/prd.json")
    assert counts(plain_repo)["total"] == 1
    assert plain_repo.git("status", "--porcelain") == ""
    plain_repo.run("verify")
    plain_repo.session("F01")
    assert "passdown import" in plain_repo.run("init", "--features", "features.json", code=1).err


def test_files_that_only_have_the_name_are_passed_over(plain_repo):
    repo = without_list(plain_repo)
    repo.write("site/features.json", '[{"title": "Fast", "description": "Very"}]')
    repo.write("templates/feature_list.json", LIST)
    repo.write("docs/progress.md", "# The progress bar\n")
    done = repo.run("init")
    assert "passdown feature add" in done.out
    assert "Log: progress.txt" in done.out
    assert "--features" in done.err


def test_the_real_log_wins_over_a_small_one_at_the_root(plain_repo):
    plain_repo.write("progress.txt", "See docs.\n")
    plain_repo.write("docs/progress.md", (SHAPES / "log-key-value.txt").read_text())
    assert plain_repo.run("init", "--json").json["progress"] == "docs/progress.md"


def test_an_ignored_list_is_found_and_stays_ignored(plain_repo):
    repo = without_list(plain_repo)
    repo.write(".gitignore", ".claude/\n")
    repo.write(".claude/prd.json", LIST)
    repo.commit_all("Ignore")
    repo.run("init")
    repo.session("F01")
    assert '"passes": true' in repo.read(".claude/prd.json")
    assert repo.git("ls-files", ".claude") == ""


def test_a_file_from_outside_is_copied_in(plain_repo):
    plain_repo.run("init", "--features", SHAPES / "user-stories.json")
    assert plain_repo.read("user-stories.json") == (SHAPES / "user-stories.json").read_text("utf-8")
    assert plain_repo.git("status", "--porcelain") == ""


def test_ids_are_made_up_and_kept_out_of_the_file(plain_repo):
    entries = [{"name": "a"}, {"id": "F01", "name": "b"}, {"id": "F01", "name": "b"}, {"name": "c"}]
    plain_repo.write("features.json", json.dumps(entries))
    plain_repo.run("init")
    cards = plain_repo.run("feature", "list", "--json").json
    assert [card["id"] for card in cards] == ["F01-2", "F01", "F01-3", "F04"]
    assert json.loads(plain_repo.read("features.json")) == entries


@pytest.mark.parametrize("before_init", [True, False])
def test_config_maps_a_status_word_before_or_after_init(plain_repo, before_init):
    plain_repo.write("features.json", (SHAPES / "unknown-status-word.json").read_bytes())
    if before_init:
        plain_repo.write(".passdown/config.toml", 'passing_words = ["active"]\n')
        plain_repo.run("init")
    else:
        assert 'passing_words = ["active"]' in plain_repo.run("init").err
        plain_repo.configure(passing_words=["active"])
        plain_repo.run("import")
    assert counts(plain_repo)["passing"] == 4
    assert plain_repo.git("diff", "HEAD", "features.json") == ""


def test_a_secret_stops_init_unless_git_has_it(plain_repo):
    plain_repo.write("progress.txt", "Fine.\n")
    plain_repo.commit_all("Log")
    plain_repo.write("progress.txt", f"Fine.\nUsed {SECRET}\n")
    said = plain_repo.run("init", code=1).err
    assert "line 2" in said
    assert SECRET not in said
    assert not (plain_repo.path / ".passdown").exists()
    plain_repo.commit_all("Leak")
    assert "git tracks it already" in plain_repo.run("init").err


def test_a_tracked_handoff_is_read_and_left_alone(plain_repo):
    note = "# Handoff\n\n## Next step\n- Mend the fee table\n"
    plain_repo.write("HANDOFF.md", note)
    plain_repo.commit_all("Note")
    plain_repo.run("init")
    assert plain_repo.read("HANDOFF.md") == note
    assert "Mend the fee table" in plain_repo.read(".passdown/HANDOFF.md")
    assert plain_repo.git("status", "--porcelain") == ""


def test_orders_to_edit_by_hand_are_pointed_out(plain_repo):
    plain_repo.write("AGENTS.md", "Be brief.\nWhen done, update features.json.\n")
    assert "AGENTS.md:2" in plain_repo.run("init").out


def test_the_base_check_is_written_and_a_users_script_stays_off(plain_repo, repo):
    repo.run("init", "--base-check", "test -f app.txt")
    assert os.access(repo.path / "init.sh", os.X_OK)
    assert repo.git("status", "--porcelain") == ""
    repo.run("check", "--base")

    plain_repo.write("init.sh", "dropdb\n")
    assert "stays off" in plain_repo.run("init").err
    assert plain_repo.run("init", "--json", "--base-check", "make").json["base_check"] == "make"
    assert plain_repo.read("init.sh") == "dropdb\n"


@pytest.mark.parametrize(("name", "command"), [("features.json", "import"), ("prd.json", "init")])
def test_a_list_written_later_is_adopted_whole_even_from_an_agent(plain_repo, name, command):
    repo = without_list(plain_repo)
    repo.run("init")
    repo.run("note", "Planning", env=CLAUDE)
    repo.write(name, LIST)
    repo.run(command, env=CLAUDE)
    assert counts(repo)["total"] == 4
    assert repo.read(name) == LIST


def test_init_needs_neither_git_nor_a_commit(tmp_path):
    Repo(tmp_path).write("bare/spec/features.json", LIST)
    assert Project.init(tmp_path / "bare").status().total == 4
    fresh = Repo(tmp_path / "fresh")
    fresh.write("features.json", LIST)
    fresh.git("init", "-q")
    fresh.run("init")
    assert fresh.git("status", "--porcelain") == ""


def test_a_second_init_takes_a_committed_note_out_of_git(repo):
    repo.git("add", "-f", "HANDOFF.md")
    repo.commit_all("Everything")

    repo.run("init")
    repo.run("note", "A step")

    assert repo.git("ls-tree", "HEAD", "HANDOFF.md") + repo.git("status", "--porcelain") == ""
    assert "A step" in repo.read("HANDOFF.md")
