"""No report, page or packet gives away what the project's masker knows, or what was redacted."""

import gzip
import json
import zipfile

import pytest

from support import Repo

SECRET = "quincejam4471x"
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
END = ("end", "--state", "s", "--next", "n")
PACK = ("handoff", "export", "--next", "a", "--return-when", "b", "-o")
AUDITS = [
    ("audit", "--json"),
    *(("audit", "--full", "--format", form) for form in ("text", "markdown", "html", "sarif")),
]


def telling(repo, commands, text=SECRET, **options):
    """The commands that print the text."""
    results = {command: repo.run(*command, code=None, **options) for command in commands}
    assert [command for command, result in results.items() if not result.out] == []
    return [command for command, result in results.items() if text in result.out + result.err]


def reports_at(point):
    forms = ("features", "progress", "handoff", "claude-progress")
    exports = [("export", form, "--at", point) for form in forms]
    return [*AUDITS, *exports, ("status", "--at", point), ("report", "--json"), ("log", "--json")]


def with_env_file(repo):
    repo.write(".git/info/exclude", ".env\n")
    repo.write(".env", f"SHOP_DB={SECRET}\n")


def test_reports_mask_a_pattern_that_was_added_later(repo):
    repo.run("feature", "add", f"Log in as {SECRET}")
    repo.run("pass", "F05", "--manual", "--observed", f"{SECRET} works")
    repo.run("end", "--state", f"it is {SECRET}", "--next", "n")
    assert len(telling(repo, reports_at("HEAD"))) > 8
    repo.configure(mask=["quince[a-z0-9]+"])
    assert telling(repo, reports_at("HEAD")) == []
    assert json.loads(repo.run("export", "features").out)[-1]["description"] == "Log in as [masked]"
    assert repo.run("export", "events", code=1).out == ""
    assert SECRET in repo.run("export", "events", "--allow-secrets").out


def test_an_audit_with_no_project_masks_what_git_holds(plain_repo):
    listed = plain_repo.read("features.json").replace("false", "true", 1)
    plain_repo.write("features.json", listed.replace("pay a fee", f"use {TOKEN}"))
    plain_repo.write("app.txt", f"connect('{SECRET}')\n")
    plain_repo.commit_all(f"Use {TOKEN} and {SECRET}")
    assert telling(plain_repo, AUDITS, TOKEN) == []
    assert telling(plain_repo, AUDITS) != []
    assert telling(plain_repo, AUDITS, env={"SHOP_API_TOKEN": SECRET}) == []


def test_a_pattern_for_hexadecimal_keys_leaves_a_reports_ids(repo):
    repo.configure(mask=["[0-9a-f]{40}"])
    assert repo.run("audit", "--json").json["head"] == repo.git("rev-parse", "HEAD")


@pytest.fixture(scope="module")
def redacted(clean_environment, tmp_path_factory):
    """The text was in the plan, the log, the code and a commit's message. `before` has it all."""
    repo = Repo.create(tmp_path_factory.mktemp("redacted") / "library")
    repo.write("features.json", repo.read("features.json").replace("borrow a book", SECRET))
    repo.commit_all("Plan")
    repo.run("init")
    repo.run("start", "F01")
    repo.write("app.txt", f"start\nlogin {SECRET}\n")
    repo.run("check", "--", "cat", "app.txt")
    repo.run("pass", "F01", "--observed", f"{SECRET} works")
    repo.run("commit", "-m", f"Log in as {SECRET}", "app.txt")
    repo.run("end", "--state", f"it is {SECRET}", "--next", "n")
    repo.git("tag", "before")
    repo.findings = kinds(repo)
    repo.run("redact", SECRET, "--why", "a login")
    repo.commit_all("Redact")
    return repo


def kinds(repo):
    return sorted(
        found["kind"] for found in repo.run("audit", "--json", code=None).json["findings"]
    )


@pytest.mark.parametrize("make", [Repo.copy, Repo.clone])
def test_a_redacted_text_is_in_no_report_and_adds_no_finding(redacted, tmp_path, make):
    repo = make(redacted, tmp_path / "copy")
    assert kinds(repo) == sorted([*redacted.findings, "redaction"])
    others = [("log", "--all", "--json"), ("export", "events", "--at", "before")]
    others += [("status", "--json"), ("inbox", "--json"), ("feature", "show", "F01", "--json")]
    assert telling(repo, [*reports_at("before"), *others]) == []
    repo.run("rebuild", "--at", "before", "--out", tmp_path / "then")
    assert "it is [masked]" in (tmp_path / "then/progress.txt").read_text()


def test_a_text_that_no_commit_of_the_journal_held_is_known_too(repo):
    repo.run("start", "F01")
    repo.write("app.txt", f"login {SECRET}\n")
    repo.git("commit", "-qm", f"Log in as {SECRET}", "app.txt")
    repo.run("note", f"it is {SECRET}")
    repo.run("redact", SECRET, "--why", "a login")
    repo.run(*END)
    assert telling(repo, [*AUDITS, ("log", "--json")]) == []


def test_a_packet_carries_no_old_commit_with_a_redacted_text(redacted, tmp_path):
    repo, packet = redacted.copy(tmp_path / "copy"), tmp_path / "packet.zip"
    said = repo.run(*PACK, packet, "--allow-secret", "app.txt", code=1).err
    assert SECRET not in said
    assert not packet.exists()
    repo.run(*PACK, packet, "--base", "HEAD")
    assert holders(packet) == []


def holders(packet):
    with zipfile.ZipFile(packet) as archive:
        return [name for name in archive.namelist() if SECRET.encode() in archive.read(name)]


PLACES = {
    "a new file": lambda repo: repo.write("db.py", f"connect(user, key={SECRET}, port)\n"),
    "a binary file": lambda repo: repo.write("db.bin", b"\0\1\2" + SECRET.encode() + b"\0"),
    "a UTF-16 file": lambda repo: repo.write("db.txt", f"use {SECRET}".encode("utf-16")),
    "a gzip file": lambda repo: repo.write("db.gz", gzip.compress(SECRET.encode() * 9)),
    "a file's name": lambda repo: repo.write(f"dump-{SECRET}.sql", "select 1\n"),
    "a commit": lambda repo: (repo.write("db.py", f"'{SECRET}'\n"), repo.commit_all("Connect")),
    "a message": lambda repo: repo.git("commit", "-q", "--allow-empty", "-m", f"a\n\n{SECRET}"),
    "a published entry": lambda repo: repo.run("end", "--state", f"it is {SECRET}", "--next", "n"),
}


@pytest.mark.parametrize("place", PLACES)
def test_a_known_value_stops_a_packet(repo, tmp_path, place):
    PLACES[place](repo)
    with_env_file(repo)
    assert SECRET not in repo.run(*PACK, tmp_path / "packet.zip", code=1).err
    assert not (tmp_path / "packet.zip").exists()


def test_a_setting_that_the_receiver_has_stops_no_packet(repo, tmp_path):
    repo.write("db.py", f"'{SECRET}'\n")
    repo.commit_all("Connect")
    repo.write("other.py", f"'{SECRET}'\n")
    with_env_file(repo)
    repo.run(*PACK, tmp_path / "packet.zip", "--base", "HEAD")


def test_a_packets_text_is_masked(repo, tmp_path):
    with_env_file(repo)
    repo.write(f"dump-{SECRET}.sql", "select 1\n")
    packet = tmp_path / "packet.zip"
    said = repo.run(*PACK, packet, "--goal", f"use {SECRET}", "--leave-out", "dump-*").out
    assert SECRET not in said
    assert holders(packet) == []


@pytest.mark.parametrize("learn", [with_env_file, lambda repo: repo.configure(mask=["quince\\w+"])])
def test_a_secret_that_becomes_known_while_it_is_pending_never_reaches_git(repo, learn):
    repo.run("start", "F01")
    repo.write("out.txt", f"{SECRET}\n")
    repo.run("check", "--attach", "out.txt", "--", "cat", "out.txt")
    repo.write("out.txt", "")
    repo.run("note", f"it is {SECRET}")
    learn(repo)
    assert telling(repo, [("status",), ("status", "--json")]) == []
    assert SECRET not in repo.run(*END).out
    history = repo.git("log", "-p", "--text")
    assert "it is [masked]" in history
    assert SECRET not in history
    assert "gap" not in repo.run("verify").out
    assert not [kind for kind in kinds(repo) if "journal" in kind or "redact" in kind]


def test_a_pattern_that_is_tied_to_a_texts_start_is_found_among_many(repo):
    repo.run("note", SECRET)
    repo.configure(mask=["^quince.*x$"])
    assert telling(repo, [("log", "--json")]) == []
    assert repo.run("export", "events", code=1).out == ""


def test_a_pending_text_can_be_redacted_once_it_is_known(repo):
    repo.run("note", f"it is {SECRET}")
    with_env_file(repo)
    repo.run("redact", SECRET, "--why", "a login")
    assert repo.events("--type", "text.redacted")
