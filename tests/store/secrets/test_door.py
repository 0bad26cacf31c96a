"""Nothing secret or ignored gets in: not into the journal, and not into git through passdown."""

import json

import pytest

from passdown.model.errors import Refused
from passdown.model.files import ListAdopted
from passdown.model.masking import MASK, Masker
from passdown.model.screen import Door
from support import Repo

TOKEN = "ghp_" + "aB3dE5fG7hJ9" * 3
LINE = f"café started\nAuthorization: Bearer {TOKEN}\ndone\n"
END = ("end", "--state", "s", "--next", "n")
AGENT = {"PASSDOWN_AGENT": "codex"}


def in_git(repo, text):
    """Whether any commit, or the index, holds the text."""
    return text in repo.git("log", "--all", "-p", "--text") + repo.git("diff", "--cached", "--text")


def in_journal(repo, text):
    return text in repo.stored()


@pytest.fixture
def bare(tmp_path):
    repo = Repo.create(tmp_path / "bare")
    repo.git("rm", "-q", "features.json")
    repo.write(".gitignore", "/private\n.env\n")
    repo.commit_all("No plan")
    return repo


@pytest.fixture
def followed(bare):
    bare.write("TODO.md", "- [ ] Lend a book\n- [ ] Renew a loan\n")
    bare.commit_all("Plan")
    bare.run("init")
    return bare


def append(repo, name, text):
    repo.write(name, repo.read(name) + text)


def test_a_field_that_is_kept_whole_is_refused_and_never_masked():
    door = Door(Masker(["acme-[0-9]+"]))
    with pytest.raises(Refused) as refusal:
        door.screened(ListAdopted("features.json", '["acme-4471"]', []))
    assert refusal.value.code == "secret-found"
    honest = ListAdopted("features.json", "\x1b[1mEnter password: Example123!" * 3000, [])
    assert door.screened(honest) == honest


def test_a_pattern_for_hexadecimal_secrets_leaves_ids_alone(repo):
    repo.configure(mask=["[0-9a-f]{32}"])
    repo.session("F01")
    assert repo.passing() == ["F01"]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("cut", [b"", b"\xe2"])
def test_text_is_masked_in_any_encoding(encoding, cut):
    masked = Masker().mask_bytes(LINE.encode(encoding) + cut).decode(encoding, "replace")
    assert masked.replace("*", "").startswith(LINE.replace(TOKEN, MASK))


def test_binary_data_keeps_its_layout():
    noise = bytes(range(256)) + b"\x1b7\x1b[1m\0"
    assert Masker().mask_bytes(noise) == noise
    masked = Masker().mask_bytes(noise + TOKEN.encode() + noise)
    assert masked == noise + MASK.ljust(len(TOKEN), "*").encode() + noise


def test_an_attachment_passes_the_projects_masker(repo):
    repo.configure(mask=["acme-[0-9]+"])
    repo.write(".git/info/exclude", "*.log\n")
    (repo.path / "acme-4471.log").write_bytes(b"\xe9 saw acme-4471")
    repo.run("check", "--attach", "acme-4471.log", "--", "test", "-d", ".git")
    repo.run(*END)
    [kept] = (repo.path / ".passdown/journal/attachments").iterdir()
    assert kept.read_bytes() == b"\xe9 saw [masked]"
    assert not in_journal(repo, "acme-4471")


def test_a_token_in_a_files_name_is_masked_and_the_file_stays_explained(repo):
    repo.run("start")
    repo.write(f"export.csv?access_token={TOKEN}", "x")
    repo.run(*END)
    assert not in_git(repo, TOKEN)
    repo.write("later.txt", "x")
    assert "export.csv" not in repo.run("start", code=1).err


def test_a_token_in_a_branchs_name_is_masked_and_its_marks_count(repo):
    repo.git("checkout", "-q", "-b", f"rotate/{TOKEN}")
    repo.session("F01")
    assert repo.passing() == ["F01"]
    assert not in_journal(repo, TOKEN)


def test_redact_reaches_a_files_name(repo):
    repo.run("start")
    repo.write("quincejam4471x.csv", "x")
    repo.run(*END)
    repo.run("redact", "quincejam4471x", "--why", "a login")
    assert not in_journal(repo, "quincejam4471x")
    repo.run("verify")


def test_a_followed_task_passes_the_projects_masker_and_stays_masked(followed):
    followed.configure(mask=["acme-[0-9]+"])
    append(followed, "TODO.md", "- [ ] Call acme-4471 with quincejam4471x\n")
    followed.run("note", "a", env={"SHOP_API_TOKEN": "quincejam4471x"})
    followed.run("pass", "F03", "--manual", "--observed", "seen")  # The variable is gone.
    assert "- [x] Call acme-4471 with quincejam4471x\n" in followed.read("TODO.md")
    followed.run(*END)
    assert followed.passing() == ["F03"]
    assert not in_git(followed, "quincejam4471x")
    assert not in_git(followed, "acme-4471")


def test_end_commits_no_plan_with_a_new_secret_even_if_it_was_staged_before(followed):
    followed.run("pass", "F01", "--manual", "--observed", "seen")
    append(followed, "TODO.md", f"\nscratch: {TOKEN}\n")
    assert "TODO.md, line 4" in followed.run(*END).err
    assert not in_git(followed, TOKEN)
    assert "log: session 1" in followed.git("log", "-1")


def test_commit_refuses_a_new_secret_unless_it_is_staged(repo):
    repo.write("keys/live.txt", TOKEN)
    assert TOKEN not in repo.run("commit", "-m", "Keys", "keys", code=1).err
    assert not in_git(repo, TOKEN)
    repo.git("add", "keys")
    repo.run("commit", "-m", "Keys", "keys")


def test_a_base_check_with_a_secret_is_refused(plain_repo):
    plain_repo.run("init", "--base-check", f"./deploy {TOKEN}", code=2)
    assert not (plain_repo.path / "init.sh").exists()


def test_a_list_keeps_the_words_that_git_has_already(bare):
    text = json.dumps([{"description": f"Use {TOKEN}", "passes": False}], indent=2)
    bare.write("features.json", text)
    bare.commit_all("Plan")
    assert "git tracks it already" in bare.run("init").err
    bare.run("pass", "F01", "--manual", "--observed", f"saw {TOKEN}")
    assert bare.read("features.json") == text.replace("false", "true")
    assert not in_journal(bare, f"saw {TOKEN}")


def test_a_setting_in_an_env_file_refuses_no_plan(bare):
    bare.write(".env", "MODEL=gpt-4o-mini\n")
    text = json.dumps([{"description": "Ask gpt-4o-mini", "passes": False}], indent=2)
    bare.write("features.json", text)
    bare.run("init")
    assert bare.read("features.json") == text


def test_a_first_list_with_a_secret_stops_no_command(bare):
    bare.run("init")
    bare.write("features.json", json.dumps([{"description": TOKEN, "passes": False}]))
    assert "features.json, line 1" in bare.run("note", "a").err
    bare.run(*END)
    assert not in_git(bare, TOKEN)
    assert TOKEN in bare.read("features.json")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("TODO.md", "- [ ] Bill Examplecorp\n"),
        ("features.json", '[{"description": "Bill Examplecorp", "passes": false}]'),
        ("progress.txt", "Billed Examplecorp.\n"),
        ("HANDOFF.md", "# Handoff\n\n## Next step\nBill Examplecorp\n"),
    ],
)
def test_init_on_an_ignored_file_is_local_and_stays_so(bare, name, text):
    append(bare, ".gitignore", f"{name}\n")
    bare.commit_all("Ignore")
    bare.write(name, text)
    for _ in range(2):
        assert "stays local" in bare.run("init").err
        bare.run("note", "a")
        bare.run(*END)
    assert in_journal(bare, "Examplecorp")
    assert bare.git("ls-files", ".passdown") + bare.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        (("plan", "add"), "TODO.md", "- [ ] Bill Examplecorp\n"),
        (("import",), "TODO.md", "- [ ] Bill Examplecorp\n"),
        (("import",), "list.json", '[{"description": "Bill Examplecorp", "passes": false}]'),
        (("import",), "progress.txt", "Billed Examplecorp.\n"),
    ],
)
def test_a_shared_project_takes_no_ignored_file(followed, command, name, text):
    followed.write(f"private/{name}", text)
    assert "git ignores" in followed.run(*command, f"private/{name}", code=1).err
    assert not in_journal(followed, "Examplecorp")


def test_a_local_project_that_has_imported_an_ignored_file_is_not_shared(bare):
    bare.run("init", "--local")
    bare.write("private/progress.txt", "Billed Examplecorp.\n")
    bare.run("import", "private/progress.txt")
    assert "stays local" in bare.run("init").err
    assert not in_git(bare, "Examplecorp")


def test_a_local_project_whose_second_list_is_ignored_is_not_shared(bare):
    bare.write("features.json", '[{"description": "Lend a book", "passes": false}]')
    bare.run("init", "--local")
    bare.write("private/list.json", '[{"description": "Bill Examplecorp", "passes": false}]')
    bare.run("import", "private/list.json")
    assert "list.json: imported" not in bare.run("audit", "--json", code=None).out
    assert "stays local" in bare.run("init").err
    assert not in_git(bare, "Examplecorp")


def test_a_plan_that_becomes_ignored_is_no_longer_read(followed):
    followed.git("rm", "-q", "--cached", "TODO.md")
    append(followed, ".gitignore", "TODO.md\n")
    followed.commit_all("Hide the plan")
    append(followed, "TODO.md", "- [ ] Bill Examplecorp\n")
    assert "git ignores TODO.md" in followed.run("note", "a").err
    followed.run(*END)
    assert not in_journal(followed, "Examplecorp")
    assert "Examplecorp" in followed.read("TODO.md")


def test_of_ignored_views_only_ticks_are_adopted(repo):
    repo.git("rm", "-q", "--cached", "features.json", "progress.txt")
    append(repo, ".gitignore", "features.json\nprogress.txt\n")
    repo.commit_all("Hide the views")
    entries = json.loads(repo.read("features.json"))
    entries[0]["passes"] = True
    entries.append({"id": "F09", "description": "Bill Examplecorp", "passes": False})
    repo.write("features.json", json.dumps(entries))
    append(repo, "progress.txt", "Billed Examplecorp.\n")
    repo.run("note", "a")
    assert repo.passing() == ["F01"]
    assert not in_journal(repo, "Examplecorp")
    saved = [f for f in (repo.path / ".passdown/local/saved").rglob("*") if f.is_file()]
    assert sum("Examplecorp" in file.read_text() for file in saved) == 2


@pytest.mark.parametrize("way", ["import", "handoff"])
def test_arriving_events_keep_their_bytes_and_are_reported(repo, tmp_path, way):
    repo.session("F01")
    other, file = (
        repo.clone(tmp_path / "other"),
        tmp_path / ("sent.zip" if way == "handoff" else "sent"),
    )
    other.run("fail", "F01", "--why", "It broke", env=AGENT)
    other.run("note", "called acme-4471", env=AGENT)
    repo.configure(allow_set_back=False, mask=["acme-[0-9]+"])
    if way == "import":
        file.write_text(other.run("export", "events").out)
        said = repo.run("import", file, env=AGENT).err
    else:
        words = ("--next", "Go on", "--return-when", "Done")
        other.run("handoff", "export", *words, "-o", file, env=AGENT)
        said = repo.run("handoff", "accept", file, env=AGENT).err
    assert "`allow_set_back` forbids setting F01 back" in said
    assert "seems to hold a secret" in said
    assert in_journal(repo, "acme-4471")
    assert said.count("would not have been recorded") == 2


@pytest.mark.parametrize("line", ["DB_PASSWORD=loan", "mysql -ploan", "pg://app:Renew@db"])
def test_a_password_is_not_spared_because_the_plan_has_the_same_letters(followed, line):
    append(followed, "TODO.md", f"- [ ] Connect with {line}\n")
    followed.run("note", "a")
    followed.run(*END)
    assert in_journal(followed, "Connect with")
    assert not in_journal(followed, line)
    assert not in_git(followed, line)


def test_a_tracked_list_keeps_its_own_short_passwords(bare):
    extra = {"token": "loan", "secret": ["book", "shelf"]}
    entry = {"description": 'Set DB_PASSWORD="café"\nPASSWORD=\tlend', "passes": False} | extra
    text = json.dumps([entry], indent=2)
    bare.write("features.json", text)
    bare.commit_all("Plan")
    bare.run("init")
    bare.run("pass", "F01", "--manual", "--observed", "seen")
    assert bare.read("features.json") == text.replace("false", "true")
    assert not in_journal(bare, MASK)


def test_a_short_password_from_an_env_file_is_masked_as_a_whole_word(followed):
    followed.write("lock.txt", "sha512-Ahunter2Zq")
    followed.commit_all("Lock")
    followed.write(".env", "DB_PASSWORD=hunter2\nAUTH_METHOD=oauth2\nADMIN_PASSWORD=member\n")
    followed.run("note", "a member came in by oauth2 with hunter2, not hunter22")
    assert in_journal(followed, f"a member came in by oauth2 with {MASK}, not hunter22")
