"""Plan files as a person or the owning tool edits them. Nothing here uses passdown's readers.

A file is a list of blocks of text. A block that holds a name such as `Job7` is a task.
"""

import json
import re

TITLE = re.compile(r"(Job\d+)[\w -]*")


def name_in(text):
    found = TITLE.search(text)
    return found[1] if found else None


class Editor:
    path: str
    task: str  # A new task, from its number and title.
    mark: str  # Its first group is the mark.
    open, started, done = "", "", ""
    commands = ()  # The `feature` commands that work on this format.
    rewords = True
    is_written = True

    def __init__(self, repo):
        self.repo = repo

    def files(self):
        return {self.path: self.repo.read(self.path)}

    def load(self):
        return self.repo.read(self.path).splitlines(keepends=True)

    def save(self, blocks):
        self.repo.write(self.path, "".join(blocks))

    def create(self, tasks):
        self.save(tasks)

    def title(self, *words):
        return " ".join(words)

    def new(self, number, title):
        return self.task % {"number": number, "title": title, "mark": self.open}

    def name_of(self, card):
        return name_in(card["description"])

    def is_done(self, block):
        return re.search(self.mark, block)[1].lower() == self.done.lower()

    def marked(self, text, mark):
        return re.sub(self.mark, lambda m: m[0][: m.start(1) - m.start()] + mark, text)

    def with_prose(self, block, word):
        return json.dumps(json.loads(block) | {word: "Ask first"})

    def restyled(self, block, number):
        """What the owning tool does to every task when it saves."""
        return json.dumps(json.loads(block) | {"updatedAt": f"day {number}"})


class Markdown(Editor):
    """Each part has a task with the same words. In a block, such a task gets the part's name."""

    path = "TODO.md"
    task = "- [%(mark)s] %(title)s\n"
    mark = r"[-*] \[(.)(?=\])"
    open, started, done = " ", "-", "x"
    commands = ("add", "edit", "move")
    twin = "Write the tests"

    def create(self, tasks):
        twin = f"- [ ] {self.twin}\n"
        first, second, child, *rest = tasks
        parts = ["## Part 901\n\n", first, twin, second, f"  {child}", "\n## Part 902\n\n", twin]
        self.save(["# Garden\n\n", *parts, *rest])

    def load(self):
        blocks, part = [], ""
        for line in super().load():
            part = line.split()[-1] if line.startswith("## ") else part
            blocks.append(line.replace(self.twin, f"Job{part} {self.twin}"))
        return blocks

    def save(self, blocks):
        super().save(re.sub(r"Job90\d ", "", block) for block in blocks)

    def name_of(self, card):
        if card["description"] == self.twin:
            return "Job" + re.search(r"Part (\d+)", " ".join(card["context"]))[1]
        return super().name_of(card)

    def with_prose(self, block, word):
        return f"{block}\n{word}: ask first.\n\n"

    def restyled(self, block, number):
        return re.sub(r"[-*] \[", "-*"[number % 2] + " [", block)


class Kiro(Markdown):
    path = ".kiro/specs/garden/tasks.md"
    task = "- [%(mark)s] %(number)s. %(title)s\n"


class OpenSpec(Markdown):
    path = "openspec/changes/garden/tasks.md"
    task = "- [%(mark)s] 1.%(number)s %(title)s\n"


class SpecKit(Markdown):
    path = "specs/001-garden/tasks.md"
    task = "- [%(mark)s] T%(number)03d %(title)s\n"


class JsonList(Editor):
    path = "features.json"
    task = '{"id": "A%(number)s", "description": "%(title)s", "passes": %(mark)s}'
    mark = r'"passes": (\w+)'
    open, started, done = "false", "false", "true"
    commands = ("add", "edit", "move")

    def load(self):
        return [json.dumps(entry) for entry in json.loads(self.repo.read(self.path))]

    def save(self, blocks):
        self.repo.write(self.path, json.dumps([*map(json.loads, blocks)], indent=2) + "\n")


class TaskMaster(Editor):
    path = ".taskmaster/tasks/tasks.json"
    task = '{"id": %(number)s, "title": "%(title)s", "status": "%(mark)s", "subtasks": []}'
    mark = r'"status": "([\w-]+)'
    open, started, done = "pending", "in-progress", "done"

    def load(self):
        tasks = json.loads(self.repo.read(self.path))["master"]["tasks"]
        return [json.dumps(task) for task in tasks]

    def save(self, blocks):
        tags = {"master": {"tasks": [*map(json.loads, blocks)]}}
        self.repo.write(self.path, json.dumps(tags, indent=2))


class Backlog(Editor):
    """The board has statuses of its own."""

    path = "backlog"
    task = "---\nid: task-%(number)s\ntitle: %(title)s\nstatus: %(mark)s\n---\n"
    mark = r"status: (.+)"
    open, started, done = "Offen", "In Arbeit", "Fertig"

    def create(self, tasks):
        statuses = json.dumps([self.open, self.started, self.done])
        self.repo.write("backlog/config.yml", f"statuses: {statuses}\n")
        self.save(tasks)

    def files(self):
        found = sorted(self.repo.path.glob("backlog/tasks/*.md"))
        return {file.name: file.read_text() for file in found}

    def load(self):
        return [*self.files().values()]

    def save(self, blocks):
        for block in blocks:
            self.repo.write(f"backlog/tasks/{re.search('id: (.+)', block)[1]} - Job.md", block)

    def with_prose(self, block, word):
        return f"{block}\n{word}: ask first.\n"

    def restyled(self, block, number):
        plain = re.sub(r"updated_date: .*\n", "", block)
        return re.sub(self.mark, rf"\g<0>\nupdated_date: day {number}", plain)


class Bmad(Editor):
    path = "docs/sprint-status.yaml"
    task = "  1-%(number)s-%(title)s: %(mark)s\n"
    mark = r"Job[\w-]+: ([\w-]+)"
    open, started, done = "backlog", "in-progress", "done"
    rewords = False  # A story's words are its id.

    def create(self, tasks):
        self.save(["generated: day 0\n", "development_status:\n", "  epic-1: backlog\n", *tasks])

    def title(self, *words):
        return "-".join(words)

    def with_prose(self, block, word):
        return f"{block}  # {word}: ask first.\n"

    def restyled(self, block, number):
        return re.sub(r"generated: .*", f"generated: day {number}", block)


class Beads(Editor):
    path = ".beads/issues.jsonl"
    task = '{"id": "g-%(number)s", "title": "%(title)s", "status": "%(mark)s"}'
    mark = r'"status": "(\w+)'
    open, started, done = "open", "in_progress", "closed"
    is_written = False

    def save(self, blocks):
        super().save(block.rstrip() + "\n" for block in blocks)


EDITORS = {
    "markdown": Markdown,
    "json": JsonList,
    "taskmaster": TaskMaster,
    "backlog": Backlog,
    "kiro": Kiro,
    "bmad": Bmad,
    "openspec": OpenSpec,
    "beads": Beads,
    "speckit": SpecKit,
}
