from base64 import b64encode

import pytest

from passdown.model.masking import MASK
from passdown.store.local import activity
from passdown.store.secrets.known import KnownSecrets


def masked(repo, text):
    return KnownSecrets(str(repo.path)).mask(text)


@pytest.mark.parametrize(
    ("name", "value", "is_masked"),
    [
        ("SHOP_API_TOKEN", "quincejam", True),
        ("DB_PASS", "two words.*", True),
        ("STRIPE_KEY_TEST", "quincejam", True),
        ("SHOP_API_TOKEN", "quin7", False),  # Too short to tell from a word.
        ("SHOP_API_TOKEN", "borrow a book", False),  # A tracked file holds it.
        ("GIT_AUTHOR_NAME", "Ada Lovelace", False),
        ("TOKEN_URL", "example.com/token", False),
        ("KEYBOARD_LAYOUT", "us-international", False),
    ],
)
def test_the_value_of_a_secret_variable_is_masked(repo, monkeypatch, name, value, is_masked):
    monkeypatch.setenv(name, value)
    assert masked(repo, f"saw {value} here") == f"saw {MASK if is_masked else value} here"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_values_of_an_ignored_env_file_are_masked(repo, newline):
    lines = [
        "\ufeffSHOP=quince4471x  # the till",
        'export MAIL_PASSWORD="first line',
        'plum tree jam"',
        "DATABASE_URL=postgres://app:damsonjam@db/shop",
        "NODE_ENV=development",
        "API=http://localhost:3000/v1",
    ]
    repo.write(".env.local", newline.join(lines))
    text = "quince4471x, plum tree jam, damsonjam, development, http://localhost:3000/v1"
    assert masked(repo, text) == text  # git would commit this file.
    repo.write(".git/info/exclude", ".env*\n")
    assert masked(repo, text) == f"{MASK}, {MASK}, {MASK}, development, http://localhost:3000/v1"


def test_no_known_secret_is_stored_by_any_way_in(repo, monkeypatch):
    monkeypatch.setenv("SHOP_API_TOKEN", "quincejam1")
    repo.write(".git/info/exclude", ".env\n")
    repo.write("apps/web/.env", "TILL=quincejam2\n")
    repo.configure(mask=[r"quincejam3\b"])
    script = "echo $SHOP_API_TOKEN quincejam3 $A_TOKEN; cut -d= -f2 apps/web/.env"
    checked = repo.run("check", "-f", "F01", "--json", "--", f"export A_TOKEN=quincejam4; {script}")
    assert checked.json["output_tail"].split() == [MASK] * 4
    repo.run("check", "-f", "F01", "--", "test", "quincejam1")
    assert repo.events("--type", "check")[-1]["data"]["masked"]
    repo.run("note", "tried quincejam1 and quincejam3", env={"PASSDOWN_MODEL": "quincejam1"})
    repo.write("a.txt", "a")
    repo.run("commit", "-m", "Use quincejam1", "a.txt")
    activity.record(str(repo.path / ".passdown/local"), None, "finished", output="quincejam1")
    repo.run("end", "--state", "quincejam1", "--next", "n")
    assert "quincejam" not in repo.stored() + repo.git("log", "--format=%B")
    assert "quincejam" not in repo.read(".passdown/local/activity.jsonl")


def test_a_development_password_that_is_a_stock_word_masks_nothing(repo, tmp_path):
    repo.write(".git/info/exclude", ".env\n")
    repo.write(".env", "POSTGRES_PASSWORD=postgres\nDB_PASSWORD=password\n")
    text = "Set up postgres, with a password reset"
    assert masked(repo, text) == text
    repo.write("auth.py", "def login(user, password): ...\n")
    packet = ("--to", "codex", "--next", "n", "--return-when", "done", "-o", tmp_path / "p.zip")
    repo.run("handoff", "export", *packet)
    assert (tmp_path / "p.zip").exists()


def test_a_test_may_pass_test_data_as_a_password(repo):
    calls = 'login(password="wrong-password")\nadd_user("ada", password="testpass123")\n'
    repo.write("test_auth.py", calls)
    repo.run("commit", "-m", "Test the login", "test_auth.py")
    assert repo.git("ls-files", "test_auth.py").strip()
    assert masked(repo, 'connect(password="plumtree99")') == f'connect(password="{MASK}")'
    assert masked(repo, "DB_PASSWORD=admin123") == f"DB_PASSWORD={MASK}"


def test_a_pattern_that_does_not_compile_is_named(repo):
    repo.configure(mask=["acme-("])
    assert "`mask`" in repo.run("note", "hello", code=2).err


@pytest.mark.parametrize("user", ["", "a", "al"])
def test_a_known_value_is_masked_in_base64_wherever_it_starts(repo, monkeypatch, user):
    monkeypatch.setenv("SHOP_API_TOKEN", "quince&jam/4471")
    encoded = b64encode(f"{user}quince&jam/4471\n".encode()).decode()
    left = masked(repo, encoded)
    assert MASK in left
    assert len(left.replace(MASK, "")) <= 7


def test_a_known_value_is_masked_in_a_url_and_in_json(repo, monkeypatch):
    monkeypatch.setenv("SHOP_API_TOKEN", 'quince&"jam4471')
    assert masked(repo, r"/?q=quince%26%22jam4471 quince&\"jam4471") == f"/?q={MASK} {MASK}"


def test_a_note_loses_a_value_from_the_env_file_of_a_package(repo):
    repo.write(".git/info/exclude", ".env\n")
    repo.write("apps/api/.env", "DB_PASSWORD=quincejam4471\n")
    repo.run("note", "logged in with quincejam4471")
    assert f"logged in with {MASK}" in repo.stored()
