"""The stubs and hollow tests at HEAD, each with the ticked tasks that it bears on."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from passdown.audit.code.task import Task, key_words, subject_of
from passdown.audit.timeline import Timeline
from passdown.evidence.diffs.cues import may_be_hollow
from passdown.evidence.diffs.diff import ChangedFile, DiffSign, FileText
from passdown.evidence.diffs.hollow import hollow_in
from passdown.evidence.diffs.patch import mentions, role
from passdown.evidence.diffs.stubs import Stub, may_hold_stub, stubs_in

_DOUBLE = re.compile(r"(?i)mock|fake|stub|fixture|template|example|demo|stories|noop|\.d\.ts$")
_ASKS_FOR_STUB = re.compile(
    r"(?i)stub|placeholder|scaffold|skeleton|boilerplate|coming soon|not implemented|\btodo\b"
    r"|\bempty\b|\bmock|no-?op|占位|骨架|预留"
)
_LAYS_OUT = re.compile(r"(?i)\b(?:interface|structure|signature|set ?up|initiali[sz]e|remove)")


class Defect(NamedTuple):
    tasks: list[Task]
    sign: DiffSign


def standing_stubs(timeline: Timeline, tasks: list[Task]) -> Iterator[Defect]:
    tasks = [t for t in tasks if not (t.is_about_tests or _LAYS_OUT.search(t.title))]
    sources = [one for one in _files(timeline, tasks, "product") if not _DOUBLE.search(one.path)]
    for source in sources:
        for stub in stubs_in(source) if may_hold_stub(source.after) else ():
            tied = [task for task in tasks if _asks_for(task, stub, source.path)]
            tied = [task for task in tied if _was_there(timeline, task, source.path, stub.text)]
            if tied and not _is_overridden(stub, sources):
                what = f"`{stub.name}` {stub.what}"
                yield Defect(tied, source.sign(what, stub.line, after=stub.text))


def standing_hollow_tests(timeline: Timeline, tasks: list[Task]) -> Iterator[Defect]:
    for source in filter(may_be_hollow, _files(timeline, tasks, "test")):
        near = [task for task in tasks if task.names_file(source.path) or task.changed(source.path)]
        hollow = hollow_in(source) if near else None
        if not hollow:
            continue
        quoted = hollow.sign.after.partition("\n")[0][:20]
        near = [task for task in near if _was_there(timeline, task, source.path, quoted)]
        tied = [t for t in near if any(_is_test_of(t, name) for name in hollow.sign.tests)]
        if hollow.is_most:
            named = [task for task in near if task.names_file(source.path)]
            subject = key_words(subject_of(source.path))
            alike = [task for task in near if subject and subject <= task.words]
            of_tests = [task for task in [*tied, *alike] if task.is_about_tests]
            tied = named or of_tests or tied or alike or near[: len(near) == 1]
        if tied:
            yield Defect(list(dict.fromkeys(tied)), hollow.sign)


def _files(timeline: Timeline, tasks: list[Task], wanted: str) -> Iterator[FileText]:
    """Those at HEAD that a task names, or that its work changed."""
    work = {id(commit): commit for task in tasks for commit in task.tick.work}
    changed = {path for commit in work.values() for path in commit.changes}
    named = {path.rpartition("/")[2] for task in tasks for path in task.paths}
    for path in timeline.head:
        if (path in changed or path.rpartition("/")[2] in named) and role(path) == wanted:
            yield FileText(ChangedFile(path, None, partial(bytes, timeline.read(path) or b"")))


def _asks_for(task: Task, stub: Stub, path: str) -> bool:
    """Whether the function is what the task is about, and not just beside it."""
    words = key_words(stub.name) or key_words(stub.owner) or key_words(subject_of(path))
    is_named = len(key_words(stub.name)) > 1 and mentions(task.text, stub.name)
    is_meant = is_named or (bool(words) and words <= task.words)
    if not is_meant or _ASKS_FOR_STUB.search(task.text):
        return False
    # One word, such as "delete", is in many tasks: the file must be theirs too.
    is_its_file = len(words) > 1 or len(task.words) < 4 or bool(key_words(path) & task.words)
    return task.names_file(path) or (task.changed(path) and is_its_file)


def _is_test_of(task: Task, test: str) -> bool:
    words = key_words(test)
    shared = len(words & task.words)
    return shared > 1 and 2 * shared > len(words)


def _was_there(timeline: Timeline, task: Task, path: str, text: str) -> bool:
    """What came after a tick is not its fault."""
    tick = task.tick
    content = timeline.read(path, tick.commit.id) if tick.commit else None
    return "".join(text.split()) in "".join((content or b"").decode(errors="replace").split())


def _is_overridden(stub: Stub, sources: list[FileText]) -> bool:
    """A method of a class that others extend is theirs to fill in."""
    owner = re.search(r"class (\w+)", stub.owner)
    if not owner:
        return False
    extends = re.compile(rf"class \w+.*(?:extends |\(|, ){owner[1]}\b")
    return any(extends.search(source.after) for source in sources)
