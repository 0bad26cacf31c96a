import subprocess
import sys

import pytest

from passdown.store.local import activity


@pytest.fixture
def local(tmp_path):
    return str(tmp_path)


def test_entries_come_back_oldest_first_and_by_session(local):
    for number in range(5):
        activity.record(local, f"{number % 2}-a", "edited", path=f"f{number}")

    assert [e["path"] for e in activity.read(local, last=2)] == ["f3", "f4"]
    assert [e["path"] for e in activity.read(local, "0-a")] == ["f0", "f2", "f4"]


def test_a_session_owns_what_its_chat_did_before_it_opened(local):
    activity.record(local, None, "started", command="of an earlier session", conversation="c")
    activity.record(local, "1-a", "edited", path="old", conversation="c")
    activity.record(local, None, "started", command="ours", conversation="c")
    activity.record(local, None, "started", command="of another chat", conversation="d")
    activity.record(local, "2-a", "edited", path="new", conversation="c")

    assert [e.get("command") for e in activity.read(local, "2-a")] == ["ours", None]


def test_a_secret_is_masked_even_where_the_tail_would_cut_it(local):
    secret = "ghp_" + "q" * 36
    output = secret + " " + "x" * (activity.MAX_FIELD_CHARS - 20)
    activity.record(local, None, "finished", command=f"GH={secret} gh", exit=0, output=output)

    assert "qqq" not in str(activity.read(local))


def test_the_summary_keeps_a_failure_until_that_command_succeeds(local):
    def finish(command, status):
        activity.record(local, "1-a", "finished", command=command, exit=status, output="out")

    finish("make test", 2)
    finish("ls", 0)
    finish("passdown note done", 0)
    found = activity.summary(local, "1-a")
    assert (found.last.command, found.failed.command) == ("ls", "make test")

    finish("make test", 0)
    activity.record(local, "1-a", "started", command="make deploy")
    found = activity.summary(local, "1-a")
    assert (found.last.outcome, found.failed) == ("did not finish", None)


def test_the_size_is_capped_and_the_latest_entries_stay(local, tmp_path):
    for number in range(1700):
        activity.record(local, None, "finished", command=str(number), output="x" * 5000)

    assert sum(f.stat().st_size for f in tmp_path.iterdir()) < 2.01 * activity.MAX_FILE_BYTES
    numbers = [int(entry["command"]) for entry in activity.read(local)]
    assert numbers == list(range(numbers[0], 1700))
    assert len(numbers) > 400


def test_a_torn_line_spoils_no_other(local, tmp_path):
    (tmp_path / "activity.jsonl").write_bytes(b'\n[1]\n\xff\n{"at": "20')
    activity.record(local, None, "edited", path="a\ud800")

    assert [entry["path"] for entry in activity.read(local)] == ["a?"]


def test_parallel_writers_lose_nothing_across_a_rotation(local):
    script = (
        "import sys; from passdown.store.local import activity\n"
        "for n in range(200): activity.record(sys.argv[1], None, 'finished', output='x' * 2000)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, local]) for _ in range(4)]

    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(activity.read(local)) == 800
