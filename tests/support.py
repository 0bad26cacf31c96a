"""Scratch repositories, and ways to drive passdown in them."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

from passdown.api import Caller, Project
from passdown.cli.entry import run

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT.parent / "shared" / "samples"
PASSDOWN = str(Path(sys.executable).with_name("passdown"))

needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="../shared/samples is absent")

CLAUDE = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "chat-1"}
CODEX = {"CODEX_THREAD_ID": "thread-1"}

FEATURES = [
    {
        "id": f"F0{number}",
        "category": "functional",
        "description": f"A member can {what}",
        "steps": ["Open /loans", "See the result"],
        "passes": False,
    }
    for number, what in enumerate(["borrow a book", "renew a loan", "pay a fee", "hold a book"], 1)
]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Repo:
    """A folder with helpers. `run` stays in this process, for speed; `spawn` starts a real one."""

    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, *git_options):
        """A git repository with one commit, which holds an app and a feature list."""
        repo = cls(path)
        repo.path.mkdir(parents=True, exist_ok=True)
        repo.git("init", "-q", "-b", "main", *git_options)
        repo.write("app.txt", "start\n")
        repo.write("features.json", json.dumps(FEATURES, indent=2) + "\n")
        repo.commit_all("Start")
        return repo

    def run(self, *arguments, code=0, env=None, stdin=b""):
        """Runs a command and asserts its exit code, unless `code` is None."""
        with mock.patch.dict(os.environ, env or {}), _streams(stdin) as (out, err):
            status = run(["-C", str(self.path), *map(str, arguments)])
        return _checked(Result(status, _text(out), _text(err)), code)

    def refusal(self, *arguments, code=1, **options):
        """Runs a command that must fail with this exit code, and returns the failure's `code`."""
        return self.run("--json", *arguments, code=code, **options).json["code"]

    def spawn(self, *arguments, code=0, env=None, stdin=b"", **options):
        done = subprocess.run(
            [PASSDOWN, *map(str, arguments)],
            cwd=self.path,
            env=os.environ | (env or {}),
            input=stdin,
            capture_output=True,
            **options,
        )
        texts = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
        return _checked(Result(done.returncode, *texts), code)

    def project(self, **caller):
        return Project.open(self.path, caller=Caller(**caller))

    def status(self, **options):
        return self.run("status", "--json", **options).json

    def events(self, *options):
        return [json.loads(line) for line in self.run("log", "--json", *options).out.splitlines()]

    def stored(self):
        """The journal's text as it is stored. `log` would mask a secret that had got in."""
        return self.run("export", "events", "--allow-secrets").out

    def passing(self):
        return [card["id"] for card in self.run("feature", "list", "--json").json if card["passes"]]

    def implement(self, feature, **options):
        """Writes a feature's code, checks it and passes it."""
        self.write(f"{feature}.txt", f"{feature} works\n")
        self.run("check", "-f", feature, "--", "grep", "-q", "works", f"{feature}.txt", **options)
        return self.run("pass", feature, "--observed", f"{feature} works", **options)

    def verify(self, feature, **options):
        """Gives a feature its own check, turns that from red to green, and passes the feature."""
        self.run("feature", "edit", feature, "--verify", f"grep -q works {feature}.txt")
        return self.implement(feature, **options)

    def session(self, feature, **options):
        """A whole honest session on one feature."""
        self.run("start", feature, **options)
        self.implement(feature, **options)
        self.run("commit", "-m", "Make it work", f"{feature}.txt", **options)
        self.run("end", "--state", f"{feature} works", "--next", "the next one", **options)

    def git(self, *arguments, check=True):
        done = subprocess.run(["git", *arguments], cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done.stdout.strip()

    def commit_all(self, message):
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)
        return self.git("rev-parse", "HEAD")

    def clone(self, path, *options):
        self.git("clone", "-q", *options, self.path.as_uri(), str(path))
        return Repo(path)

    def copy(self, path):
        shutil.copytree(self.path, path, symlinks=True)
        return Repo(path)

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def configure(self, **settings):
        """Sets keys in the config, and commits it."""
        lines = self.read(".passdown/config.toml").splitlines()
        lines = [line for line in lines if line.split(" =")[0] not in settings]
        lines += [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
        self.write(".passdown/config.toml", "\n".join(lines) + "\n")
        self.git("commit", "-q", "-m", "Configure", "--", ".passdown/config.toml")

    def journal_files(self):
        return sorted((self.path / ".passdown/journal").rglob("*.jsonl"))


def _checked(result, code):
    assert code in (None, result.code), f"exit {result.code}\n{result.out}{result.err}"
    assert "Traceback" not in result.err, result.err
    return result


@contextmanager
def _streams(stdin):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace") for _ in range(2))
    with mock.patch.multiple(
        sys, stdin=io.TextIOWrapper(io.BytesIO(stdin)), stdout=out, stderr=err
    ):
        yield out, err


def _text(stream):
    stream.flush()
    return stream.buffer.getvalue().decode(errors="replace")
