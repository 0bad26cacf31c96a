"""Seeded random walks of commands, edits and merges, over a plan in each format.

Each move also leaves a file under `typed/` that stands for what it meant. git carries those files
through every merge, so the work tree always says what the plan must hold.
"""

import functools
import os
import random
import subprocess
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

import pytest
from plan_editors import EDITORS, TITLE, JsonList, name_in

from support import Repo

QUICK = range(9)
SEEDS = [pytest.param(n, marks=[pytest.mark.stress] * (n not in QUICK)) for n in range(500)]
VERBS = ["sow", "weed", "water", "prune", "reap", "dry", "weigh", "sell"]
CROPS = ["beans", "leeks", "plums", "barley", "onions", "quinces", "melons", "turnips"]


class Typed(NamedTuple):
    file: str
    kind: str  # "mark", "title", "prose" or "layout".
    name: str
    value: object
    by_hand: bool
    replaces: list[str]


class Record:
    """What was typed on this branch. Two branches can each leave a value that still stands."""

    def __init__(self, repo):
        self.repo, self.numbers = repo, count()
        self.written = {}
        (repo.path / "typed").mkdir()

    def standing(self, kind, name=None):
        typed = [self.written[f"typed/{file}"] for file in os.listdir(self.repo.path / "typed")]
        replaced = {file for one in typed for file in one.replaces}
        found = [one for one in typed if one.kind == kind and one.file not in replaced]
        return sorted((one for one in found if name in (None, one.name)), key=lambda one: one.file)

    def values(self, kind, name):
        return {one.value for one in self.standing(kind, name)}

    def add(self, kind, name, *values, by_hand=True):
        replaces = [one.file for one in self.standing(kind, name)]
        for value in values:
            file = f"typed/{next(self.numbers):03}.{kind}.{'hand' if by_hand else 'command'}"
            self.written[file] = Typed(file, kind, name, value, by_hand, replaces)
            self.repo.write(file, file)

    def since_fork(self, ours, theirs):
        return self.repo.git("diff", "--name-only", f"{theirs}...{ours}", "--", "typed").split()


class Walk:
    def __init__(self, repo, editor, chance, *, trunk, drivers):
        self.repo, self.git, self.chance = repo, repo.git, chance
        self.plan, self.record = editor(repo), Record(repo)
        self.trunk, self.drivers = trunk, drivers
        self.is_list = editor is JsonList  # Its words are written from the journal.
        self.numbers, self.trail = count(10), []
        self.branch = "main"
        self.seen = {}  # What passdown last said of each task, until a move may change that.
        for block in self.plan.load():
            if name := name_in(block):
                self.record.add("mark", name, False)
                if not name.startswith("Job90"):
                    self.record.add("title", name, TITLE.search(block)[0])
        self.commit()
        self.git("branch", "a")
        self.git("branch", "b")

    # What must hold.

    def check_words(self):
        text = "".join(self.plan.files().values())
        for one in self.record.standing("prose"):
            assert one.value in text, f"{one.value} was lost"
        for one in self.record.standing("title"):
            rivals = self.record.standing("title", one.name)
            if not self.is_list or all(rival.by_hand for rival in rivals):
                assert one.value in text, f"{one.value} was lost"

    def check_state(self):
        """Lets passdown see the plan, and returns the id of each task."""
        self.repo.run("note", "Looked")
        cards = self.repo.run("feature", "list", "--json").json
        names = [self.plan.name_of(card) for card in cards]
        assert sorted(names) == sorted({one.name for one in self.record.standing("mark")})
        for name, card in zip(names, cards, strict=True):
            assert card["passes"] in self.record.values("mark", name), f"{name} has a wrong mark"
            assert self.seen.setdefault(name, card["passes"]) == card["passes"], f"{name} flipped"
            titles = self.record.values("title", name)
            assert not titles or TITLE.search(card["description"])[0] in titles, f"{name}'s words"
        return {name: card["id"] for name, card in zip(names, cards, strict=True)}

    def marks(self):
        return {name_in(b): self.plan.is_done(b) for b in self.plan.load() if name_in(b)}

    def run(self, *arguments):
        """A command may bring a lagging mark up to date, and may change no other."""
        before = self.marks()
        self.trail.append(f"  passdown {' '.join(arguments)}")
        self.repo.run(*arguments)
        for name, done in self.marks().items():
            allowed = {before.get(name), *self.record.values("mark", name)}
            assert done in allowed, f"the mark of {name} was changed"

    def check_written(self, names):
        if self.plan.is_written and (self.branch == "main" or not self.trunk):
            marks = self.marks()
            for name in names:
                assert marks[name] in self.record.values("mark", name), f"{name} is not written"

    # passdown's commands.

    def mark(self, name, *values, by_hand):
        self.seen.pop(name, None)
        self.record.add("mark", name, *values, by_hand=by_hand)

    def pass_(self):
        ids = self.check_state()
        if not (names := [name for name in ids if not self.seen[name]]):
            return
        name, before = self.chance.choice(names), self.but_marks()
        self.mark(name, True, by_hand=False)
        self.run("pass", ids[name], "--manual", "--observed", "It works")
        self.check_written([name])
        after = self.but_marks()
        if not self.is_list or self.titles(before) == self.titles(after):
            assert after == before, "a pass changed more than a mark"

    def but_marks(self):
        return {path: self.plan.marked(text, "?") for path, text in self.plan.files().items()}

    def titles(self, files):
        return [found[0] for found in TITLE.finditer("".join(files.values()))]

    def fail(self):
        ids = self.check_state()
        if names := [name for name in ids if self.seen[name]]:
            name = self.chance.choice(names)
            self.mark(name, False, by_hand=False)
            self.run("fail", ids[name], "--why", "It broke")
            self.check_written([name])

    def feature(self):
        if not self.plan.commands:
            self.pass_()
            return
        ids = self.check_state()
        name, other = self.chance.sample([n for n in ids if self.record.values("title", n)], 2)
        command = self.chance.choice(self.plan.commands)
        if command == "add":
            title = self.title(next(self.numbers))
            self.record.add("title", name_in(title), title, by_hand=False)
            self.mark(name_in(title), False, by_hand=False)
            self.run("feature", "add", title)
        elif command == "edit":
            title = self.reworded(min(self.record.values("title", name)))
            self.record.add("title", name, title, by_hand=False)
            self.mark(name, False, by_hand=False)
            self.run("feature", "edit", ids[name], "--description", title)
        elif not (self.is_child(name) or self.is_child(other)):
            self.record.add("layout", "", "", by_hand=False)
            self.run("feature", "move", ids[name], "--after", ids[other])

    def is_child(self, name):
        """A child moves only among its parent's parts."""
        return any(name_in(b) == name and b.startswith(" ") for b in self.plan.load())

    def rebuild(self):
        if self.is_list and self.git("diff", "--", self.plan.path):
            self.check_state()  # `rebuild` would save an uncommitted edit of the list aside.
        self.run("rebuild")
        self.check_written(self.check_state())

    def end(self):
        # `end` commits the plan, and a rebase can stop there. So its words must be on record.
        if titles := self.git("ls-files", "--others", "typed/*.title.*").split():
            self.git("add", *titles)
            self.git("commit", "-qm", "Record", *titles)
        self.run("end", "--state", f"Step {next(self.numbers)}", "--next", "Go on")

    # A person's edits, and the owning tool's.

    def title(self, number):
        words = self.chance.choice(VERBS), "the", self.chance.choice(CROPS), "today"
        return self.plan.title(f"Job{number}", *words)

    def reworded(self, title):
        return f"{title.rpartition(' ')[0]} v{next(self.numbers)}x"

    @contextmanager
    def editing(self, kind):
        """Yields the blocks, and the place of a task that has a value of this kind."""
        blocks = self.plan.load()
        names = {one.name for one in self.record.standing(kind)}
        at = self.chance.choice([at for at, block in enumerate(blocks) if name_in(block) in names])
        self.trail.append(f"  at {blocks[at].strip()!r}")
        yield blocks, at
        self.plan.save(blocks)

    def add(self):
        with self.editing("mark") as (blocks, at):
            number = next(self.numbers)
            title = self.title(number)
            blocks.insert(at + 1, self.plan.new(number, title))
            self.record.add("title", name_in(title), title)
            self.mark(name_in(title), False, by_hand=True)

    def reword(self):
        if not self.plan.rewords:
            return
        with self.editing("title") as (blocks, at):
            name, old = name_in(blocks[at]), TITLE.search(blocks[at])[0]
            title = self.reworded(old)
            blocks[at] = blocks[at].replace(old, title)
            self.record.add("title", name, title)
            if self.is_list:  # There a rewording sets a feature back, unless it is ticked too.
                self.mark(name, True, False, by_hand=True)

    def move(self):
        with self.editing("title") as (blocks, at):
            block = blocks.pop(at)
            tasks = [at for at, other in enumerate(blocks) if name_in(other)]
            blocks.insert(self.chance.choice(tasks) + 1, block)
            self.record.add("layout", "", "")

    def prose(self):
        with self.editing("mark") as (blocks, at):
            word = f"Remark{next(self.numbers)}x"
            blocks[at] = self.plan.with_prose(blocks[at], word)
            self.record.add("prose", word, word)

    def set_marks(self, was_done, mark):
        """Changes one or two marks, of those that do not lag."""
        blocks = self.plan.load()
        places = [
            at
            for at, block in enumerate(blocks)
            if name_in(block)
            and {self.plan.is_done(block)}
            == {was_done}
            == self.record.values("mark", name_in(block))
        ]
        for at in self.chance.sample(places, min(len(places), self.chance.randint(1, 2))):
            blocks[at] = self.plan.marked(blocks[at], mark)
            self.trail.append(f"  to {blocks[at].strip()!r}")
            self.mark(name_in(blocks[at]), mark == self.plan.done, by_hand=True)
        self.plan.save(blocks)

    def tick(self):
        self.set_marks(False, self.plan.done)

    def untick(self):
        self.set_marks(True, self.plan.open)
        if self.unticks() > 1:
            self.commit()  # Until then it may be an old copy, and passdown would ask.

    def unticks(self):
        """How many are not committed."""
        new = self.git("ls-files", "--others", "typed").split()
        return sum(one.file in new and not one.value for one in self.record.standing("mark"))

    def take_up(self):
        self.set_marks(False, self.plan.started)

    def restyle(self):
        number = next(self.numbers)
        self.plan.save([self.plan.restyled(block, number) for block in self.plan.load()])
        self.record.add("layout", "", "")

    # git.

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Work", "--allow-empty")

    def switch(self, branch):
        if branch != self.branch:
            self.trail.append(f"git switch {branch}")
            self.git("switch", "-q", branch)
            self.branch = branch
            self.seen.clear()

    def may_conflict(self, other):
        sides = [self.record.since_fork("HEAD", other), self.record.since_fork(other, "HEAD")]
        if self.drivers and self.plan.is_written:
            return all(any(".mark." not in file for file in side) for side in sides)
        only_passes = all(file.endswith(".mark.command") for side in sides for file in side)
        return not (self.trunk and only_passes)

    def combine(self, other, *command):
        """Merges or rebases, and says whether that went through."""
        self.trail.append(f"git {' '.join(command)} {other}")
        may_conflict = self.may_conflict(other)
        self.seen.clear()
        attributes = self.repo.path / ".git/info/attributes"
        meanwhile = attributes.rename(attributes if self.drivers else f"{attributes}.off")
        done = subprocess.run(["git", *command, other], cwd=self.repo.path, capture_output=True)
        meanwhile.rename(attributes)
        conflicts = self.git("diff", "--name-only", "-z", "--diff-filter=U").split("\0")[:-1]
        assert done.returncode == 0 or (conflicts and may_conflict), done.stdout + done.stderr
        self.check_words()
        if conflicts:
            self.trail.append(f"  conflict in {conflicts}")
            self.repo.run("rebuild", code=None)
            self.check_words()
            if command == ("rebase",) or not all(c.startswith(self.plan.path) for c in conflicts):
                self.git(
                    *(["rebase", "--abort"] if command == ("rebase",) else ["reset", "--hard"])
                )
                return False
            self.resolve(conflicts)
        has_doubles = not self.drivers and self.drop_doubles()
        if command != ("rebase",) or has_doubles:
            self.commit()
        return True

    def drop_doubles(self):
        """git's own merge keeps a task twice if both sides moved it. A person deletes one."""
        blocks = self.plan.load()
        last = {name_in(block) or at: at for at, block in enumerate(blocks)}
        if len(last) == len(blocks):
            return False
        kept = [blocks[at] for at in sorted(last.values())]
        self.plan.save([self.settled(name_in(b), b) if name_in(b) else b for b in kept])
        return True

    def resolve(self, conflicts):
        """Keeps our side, and types in what it lacks."""
        self.git("checkout", "--theirs", "--", *conflicts)
        theirs = self.plan.load()
        self.git("checkout", "--ours", "--", *conflicts)
        blocks = self.plan.load()
        ours = {name_in(block) for block in blocks}
        blocks += [block for block in theirs if name_in(block) not in {None, *ours}]
        for at, block in enumerate(blocks):
            if name := name_in(block):
                blocks[at] = self.settled(name, block)
        for one in self.record.standing("prose"):
            if one.value not in "".join(blocks):
                blocks[-1] = self.plan.with_prose(blocks[-1], one.value)
        self.plan.save(blocks)
        self.record.add("layout", "", "")

    def settled(self, name, block):
        if titles := self.record.values("title", name):
            block = TITLE.sub(max(titles), block)
            if len(titles) > 1:
                self.record.add("title", name, max(titles))
        if self.plan.is_done(block) not in self.record.values("mark", name):
            mark = self.plan.open if self.plan.is_done(block) else self.plan.done
            return self.plan.marked(block, mark)
        return block

    def catch_up(self, branch):
        self.switch(branch)
        self.combine("main", *self.chance.choice([["rebase"], ["merge", "--no-commit"]]))

    def land(self, branch):
        how = self.chance.choice(["--no-ff", "--squash", "--ff-only"])
        if how == "--ff-only":
            self.switch(branch)
            if not self.combine("main", "rebase"):
                return
        self.switch("main")
        if self.combine(branch, "merge", "--no-commit", how):
            self.git("branch", "-f", branch)

    def take(self, move, *arguments):
        self.trail.append(move.__name__)
        move(self, *arguments)
        self.check_words()
        # Half of the time, the next move comes before passdown has seen this one.
        if self.chance.random() < 0.5:
            self.trail.append("  passdown looks")
            self.check_state()
            self.check_words()

    def work_on(self, branch):
        self.switch(branch)
        for move in self.chance.choices(MOVES, k=self.chance.randint(1, 3)):
            self.take(move)
        self.commit()

    def go(self):
        for branch in ("main", "a", "b"):
            self.work_on(branch)
            if branch == "main" and self.chance.random() < 0.5:
                self.git("branch", "-f", "a")
        for branch in self.chance.sample("ab", 2):
            if self.chance.random() < 0.4:
                self.take(Walk.catch_up, branch)
                self.work_on(branch)
            self.take(Walk.land, branch)
            self.work_on("main")
        self.take(Walk.rebuild)


MOVES = [
    *[Walk.pass_] * 4,
    *[Walk.fail, Walk.feature, Walk.tick, Walk.untick] * 2,
    *(Walk.rebuild, Walk.end, Walk.add, Walk.reword, Walk.move, Walk.prose),
    *(Walk.take_up, Walk.restyle),
]


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    @functools.cache
    def make(editor, trunk):
        repo = Repo(tmp_path_factory.mktemp("origin"))
        plan = editor(repo)
        titles = [plan.title(f"Job{n}", VERBS[n], "the", CROPS[n], "today") for n in range(1, 6)]
        plan.create([plan.new(number, title) for number, title in enumerate(titles, 1)])
        repo.git("init", "-q")
        repo.commit_all("Plan")
        repo.run("init", *["--trunk", "main"] * trunk)
        if editor is JsonList:
            repo.configure(plan_changes="anyone")  # Or a rewording would wait for approval.
        return repo

    return make


@pytest.mark.parametrize("seed", SEEDS)
def test_a_plan_never_loses_a_word_or_a_mark(origin, tmp_path, seed):
    editor = [*EDITORS.values()][seed % len(EDITORS)]
    trunk, drivers = seed % 4 >= 2, seed % 4 in (0, 3)
    repo = origin(editor, trunk).copy(tmp_path / "garden")
    walk = Walk(repo, editor, random.Random(seed), trunk=trunk, drivers=drivers)
    try:
        walk.go()
    except AssertionError as error:
        error.add_note("\n".join([f"{editor.__name__}, {trunk=}, {drivers=}", *walk.trail]))
        raise
