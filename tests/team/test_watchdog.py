"""The alarm outside the agents."""

import subprocess
import sys
import time

import pytest
from team_support import changed, fall_silent, sql

from passdown.store.local.presence import Loop
from passdown.system.disk import locked
from support import Repo


def watch(repo, inbox, *options, code):
    return repo.run("watchdog", "--exec", inbox.command, *options, code=code)


@pytest.fixture
def outside(tmp_path):
    """A folder with no project in it."""
    (tmp_path / "cron").mkdir()
    return Repo(tmp_path / "cron")


def test_an_idle_or_busy_project_is_silent(hub, repo, one, inbox):
    one.session("F01")
    fall_silent(one)
    repo.run("start")
    result = watch(repo, inbox, code=0)
    assert (result.out, result.err, inbox.alerts) == ("", "", [])


def test_a_heartbeat_opens_no_session(repo):
    assert repo.run("heartbeat", "--json").json == {"session": None}
    assert repo.status()["session"] is None


def test_a_session_is_named_after_twice_the_interval(repo):
    session = repo.run("start", "--json").json["session"]
    repo.run("note", "the form is written")
    fall_silent(repo, 400)
    repo.run("watchdog")
    said = repo.run("watchdog", "--interval", "190", code=1).out
    assert session in said and "F01" in said and "the form is written" in said


def test_one_alert_for_an_incident_and_one_for_its_end(hub, repo, one, two, inbox):
    for tree in (one, two):
        tree.run("start")
    for tree in (one, two):
        fall_silent(tree)
    for _ in range(2):
        watch(repo, inbox, code=1)
    one.run("heartbeat")
    watch(repo, inbox, code=1)
    repo.run("start")
    for _ in range(2):
        watch(repo, inbox, code=0)
    assert inbox.statuses == ["alarm", "recovered"]
    assert [problem["feature"] for problem in inbox.alerts[0]["problems"]] == ["F01", "F02"]


@pytest.mark.parametrize(("second_silence", "alerts"), [(500, 1), (0, 2)])
def test_only_a_later_death_is_a_new_incident(
    repo, one, two, inbox, monkeypatch, second_silence, alerts
):
    for tree in (one, two):
        tree.run("start")
    fall_silent(one, 700)
    fall_silent(two, second_silence)
    watch(repo, inbox, code=1)
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 700)
    assert "F02" in watch(repo, inbox, code=1).out
    assert inbox.statuses == ["alarm"] * alerts


def test_a_failed_delivery_is_tried_again(repo, inbox):
    repo.run("start")
    for change, codes in ((fall_silent, (1, 1)), (lambda r: r.run("heartbeat"), (3, 0))):
        change(repo)
        inbox.broken.touch()
        assert "tries again" in watch(repo, inbox, code=codes[0]).err
        inbox.broken.unlink()
        watch(repo, inbox, code=codes[1])
    assert inbox.statuses == ["alarm", "recovered"]


def test_an_incident_that_ended_undelivered_is_still_told(repo, inbox):
    repo.run("start")
    fall_silent(repo)
    inbox.broken.touch()
    watch(repo, inbox, code=1)
    inbox.broken.unlink()
    repo.run("heartbeat")
    watch(repo, inbox, code=0)
    assert inbox.statuses == ["alarm", "recovered"]


def test_an_agents_words_never_meet_the_shell(repo, inbox):
    step = "'; touch marker; echo '$(touch marker)"
    repo.run("note", step)
    fall_silent(repo)
    watch(repo, inbox, code=1)
    assert inbox.alerts[0]["problems"][0]["last_step"] == step
    assert not (repo.path / "marker").exists()


def test_loops_that_wait_or_died_are_named(hub, repo, one, inbox):
    one.run("status")
    loop = Loop(str(one.path / ".passdown/local"), "loop-1")
    loop.report("working", "session 1")
    watch(repo, inbox, code=0)
    loop.report("waiting", "until 17:00")
    assert "waiting on a limit" in watch(repo, inbox, code=1).out
    with subprocess.Popen([sys.executable, "-c", ""]) as gone:
        loop.pid = gone.pid
    loop.report("working", "session 2")
    assert "died" in watch(repo, inbox, code=1).out
    watch(repo, inbox, "--dismiss", "loop-1", code=0)


def test_a_removed_work_tree_is_missed_until_it_is_dismissed(hub, repo, one, monkeypatch):
    session = one.run("start", "--json").json["session"]
    one.run("note", "its last words")
    repo.git("worktree", "remove", "--force", str(one.path))
    assert "its last words" in repo.run("watchdog", "--interval", "0.000001", code=1).out
    repo.run("watchdog", "--dismiss", "7", code=2)
    repo.run("watchdog", "--interval", "0.000001", "--dismiss", session)
    assert repo.run("start", "--json").json["feature"] == "F01"


@pytest.mark.parametrize("damage", ["local/journal.db", "config.toml", "journal/*/*.jsonl"])
def test_what_cannot_be_read_is_an_alarm(repo, inbox, damage):
    next(repo.path.glob(f".passdown/{damage}")).write_bytes(b"rubbish " * 200)
    for _ in range(2):
        watch(repo, inbox, code=1)
    assert [p["kind"] for alert in inbox.alerts for p in alert["problems"]] == [
        "journal-unreadable"
    ]


def test_a_missing_project_or_hub_is_an_alarm(outside, repo, dead_hub, tmp_path):
    assert "no passdown project" in outside.run("watchdog", code=1).out
    for folder in (outside, repo):
        for url in (dead_hub, f"sqlite:///{tmp_path}/typo.db"):
            [problem] = folder.run("watchdog", "--hub", url, "--json", code=1).json["problems"]
            assert problem["kind"] == "hub-unreadable"
    assert not (tmp_path / "typo.db").exists()


def test_a_worker_that_hangs_with_the_lock_cannot_hang_the_watchdog(repo):
    repo.run("start")
    fall_silent(repo)
    with locked(repo.path / ".passdown/local/lock"):
        repo.spawn("watchdog", code=1, timeout=60)


def test_a_hub_alone_is_enough(named_hub, no_sender, repo, outside, inbox, monkeypatch):
    repo.run("start")
    Loop(str(repo.path / ".passdown/local"), "loop-1").report("waiting", "until 17:00")
    fall_silent(repo)
    repo.run("sync")
    monkeypatch.delenv("PASSDOWN_HUB")
    for _ in range(2):
        watch(outside, inbox, "--hub", named_hub, code=1)
    [alert] = inbox.alerts
    assert [p["kind"] for p in alert["problems"]] == ["quiet", "loop-waiting"]
    assert list(outside.path.iterdir()) == []


def test_the_right_to_read_is_enough(postgres, no_sender, repo, outside, tmp_path):
    viewer = repo.clone(tmp_path / "viewer")
    repo.run("start")
    fall_silent(repo)
    repo.run("sync", env={"PASSDOWN_HUB": postgres})
    role = postgres.rpartition("/")[2]
    grant = f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}"
    sql(postgres, f"CREATE ROLE {role} LOGIN PASSWORD 'reader'", grant)
    url = changed(postgres, username=role, password="reader")
    for folder in (outside, viewer):
        assert "F01" in folder.run("watchdog", "--hub", url, code=1).out
    shown = viewer.run("status", "--all", env={"PASSDOWN_HUB": url})
    assert "F01" in shown.out and shown.err == ""
    sql(postgres, f"DROP OWNED BY {role}", f"DROP ROLE {role}")


def test_a_project_folder_that_has_vanished_is_an_alarm(tmp_path):
    alert = tmp_path / "alert.json"
    Repo(tmp_path / "unmounted").run("watchdog", "--exec", f"cat > {alert}", code=1)
    assert "journal-unreadable" in alert.read_text()
    assert not (tmp_path / "unmounted").exists()


def test_a_hub_that_stays_silent_is_an_alarm(postgres, no_sender, repo, monkeypatch):
    import psycopg

    monkeypatch.setenv("PASSDOWN_HUB", postgres)
    repo.run("sync")
    monkeypatch.setattr("passdown.team.hub.database.ANSWER_SECONDS", 2)
    with psycopg.connect(postgres) as blocker:
        blocker.execute("LOCK TABLE hub_workers")
        assert "gave no answer in 2 s" in repo.run("watchdog", code=1).out
