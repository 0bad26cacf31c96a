"""A seeded random walk of git and passdown across two clones.

Each mark is staged together with a file of code, so the work tree says what must be passing.
"""

import json
import random

import pytest
from durability_support import assert_settles

from passdown.api import Caller, Project
from support import Repo

STEPS = 20
QUICK = (100, 101, 184)  # 184 rebases a pass onto its own failure.
SEEDS = [pytest.param(n, marks=[pytest.mark.stress] * (n not in QUICK)) for n in range(100, 300)]
PLAN = [{"id": f"F{n:02}", "description": f"Thing {n}", "passes": False} for n in range(STEPS + 2)]


class Clone:
    def __init__(self, repo, other, chance, unused):
        self.repo, self.git, self.other = repo, repo.git, other
        self.chance, self.unused = chance, unused
        self.said, self.ever, self.in_view = [], set(), set()
        self.project = Project.open(repo.path, caller=Caller(), tell=self.said.append)
        self.start = self.git("rev-parse", "HEAD")
        self.check()

    def check(self):
        everything = [event.id for event in self.project.log(all=True)]
        assert len(everything) == len(set(everything)), "an event was doubled"
        assert self.ever <= set(everything), "an event was lost"
        in_view = {event.id for event in self.project.log()}
        if self.in_view - in_view:
            assert any("No longer visible" in line for line in self.said), "events left in silence"
        assert not [line for line in self.said if "No longer visible" not in line], "a false alarm"
        assert set(self.repo.passing()) == self.working(), "a pass is not where its code is"
        self.ever, self.in_view = set(everything), in_view
        self.said.clear()

    def working(self):
        built, broken = ({f.stem for f in self.repo.path.glob(p)} for p in ("*.code", "*.bug"))
        return built - broken

    def stage(self, name):
        self.repo.write(name, name)
        self.git("add", name)

    def branch_name(self):
        return self.chance.choice(self.git("branch", "--format=%(refname:short)").split())

    def note(self):
        before = self.git("status", "--porcelain")
        self.ever.add(self.project.note(f"step {self.chance.random()}").id)
        assert self.git("status", "--porcelain") == before, "a note changed a tracked file"

    def pass_(self):
        self.stage(f"{(feature := self.unused.pop())}.code")
        self.repo.run("pass", feature, "--manual", "--observed", "seen")

    def fail(self):
        if working := sorted(self.working()):
            self.stage(f"{(feature := self.chance.choice(working))}.bug")
            self.repo.run("fail", feature, "--why", "it broke")

    def end(self):
        # Left to itself, `end` would commit a staged pass without its code.
        self.repo.run("end", "--state", f"{self.chance.random()}", "--next", "on", "--no-commit")

    def rebuild(self):
        self.project.rebuild()

    def commit(self):
        self.git("commit", "-qam", "Work", "--allow-empty")

    def amend(self):
        if self.git("rev-parse", "HEAD") != self.start:
            self.git("commit", "-qa", "--amend", "--no-edit", "--allow-empty")

    def branch(self):
        self.git("switch", "-qc", f"b{self.chance.getrandbits(24)}")

    def switch(self):
        self.commit()
        self.git("switch", "-q", self.branch_name())

    def merge(self):
        self.commit()
        self.git("merge", self.branch_name())

    def rebase(self):
        self.commit()
        self.git("rebase", self.branch_name())

    def squash(self):
        self.commit()
        self.git("merge", "--squash", self.branch_name())
        self.commit()

    def pull(self):
        self.commit()
        self.git("pull", self.chance.choice(["--rebase", "--no-rebase"]), str(self.other), "HEAD")

    def stash(self):
        self.git("stash", *self.chance.choice([[], ["-u"]]))

    def pop(self):
        if self.git("stash", "list"):
            self.commit()
            self.git("stash", "pop")

    def reset(self):
        back = "HEAD" if self.git("rev-parse", "HEAD") == self.start else "HEAD~1"
        self.git("reset", "-q", self.chance.choice(["--hard", "--soft"]), back)

    def clean(self):
        self.git("clean", "-qfd")


MOVES = [
    *[Clone.pass_] * 5,
    *[Clone.note, Clone.end, Clone.commit, Clone.branch, Clone.switch, Clone.pull] * 2,
    *(Clone.fail, Clone.rebuild, Clone.amend, Clone.merge, Clone.rebase, Clone.squash),
    *(Clone.stash, Clone.pop, Clone.reset, Clone.clean),
]


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("walk") / "origin")
    repo.write("features.json", json.dumps(PLAN, indent=2) + "\n")
    repo.commit_all("Plan")
    repo.run("init")
    return repo


@pytest.mark.parametrize("seed", SEEDS)
def test_the_promises_hold_after_every_step(origin, tmp_path, monkeypatch, seed):
    # git counts in seconds, and here a commit and the next event fall within one.
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z")
    chance, unused = random.Random(seed), [entry["id"] for entry in PLAN]
    clones = [
        Clone(origin.clone(tmp_path / name), tmp_path / other, chance, unused)
        for name, other in ("ab", "ba")
    ]
    trail = []
    try:
        opening = [(c, move) for c in clones for move in (Clone.branch, Clone.pass_, Clone.commit)]
        rest = [(chance.choice(clones), chance.choice(MOVES)) for _ in range(STEPS)]
        for clone, move in opening + rest:
            trail.append(f"{clone.repo.path.name}.{move.__name__}")
            move(clone)
            clone.check()
        clones[1].commit()
        clones[0].pull()
        clones[0].check()
        assert_settles(clones[0].repo, tmp_path / "fresh")
    except AssertionError as error:
        error.add_note(" ".join(trail))
        raise


@pytest.mark.parametrize("seed", SEEDS[1:60])
def test_with_a_trunk_branches_merge_in_any_order_with_no_driver(origin, tmp_path, seed):
    """Authors work and catch up with the trunk. A host, where passdown never runs, merges."""
    chance, unused = random.Random(seed), [entry["id"] for entry in PLAN]
    host = origin.clone(tmp_path / "host")
    host.configure(trunk="main")
    host.git("config", "receive.denyCurrentBranch", "updateInstead")
    author = Clone(host.clone(tmp_path / "author"), host.path, chance, unused)
    waiting = []

    def propose():
        author.git("switch", "-q", "main")
        author.check()
        if chance.random() < 0.5:
            author.git("pull", "-q", "--ff-only")
        if chance.random() < 0.3:
            author.pass_()  # Its views are written, and come along to the branch.
        author.branch()
        for move in chance.choices([Clone.pass_, Clone.pass_, Clone.note, Clone.rebuild], k=2):
            move(author)
        author.end()
        author.commit()
        author.check()
        waiting.append(author.git("branch", "--show-current"))
        author.git("push", "-q", "origin", "HEAD")

    def merge():
        branch = waiting.pop(chance.randrange(len(waiting)))
        if (how := chance.choice(["--no-ff", "--squash", "--ff-only"])) == "--ff-only":
            host.git("rebase", "main", branch)
            host.git("switch", "-q", "main")
        host.git("merge", how, branch)
        host.git("commit", "-q", "--allow-empty", "-m", "Merge")

    def catch_up():
        author.git("switch", "-q", "main")
        author.check()
        author.git("pull", "-q", "--ff-only")
        author.rebuild()
        author.commit()
        author.check()
        author.git("push", "-q")

    for step in chance.choices([propose, propose, merge, catch_up], k=7):
        (step if waiting else propose)()
    while waiting:
        merge()
    catch_up()
    assert_settles(author.repo, tmp_path / "fresh")
