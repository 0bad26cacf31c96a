"""The stubs and hollow tests at HEAD, each with the ticked tasks that it bears on."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from passdown.audit.code.task import Task, key_words, subject_of, symbols_in
from passdown.audit.timeline import Timeline
from passdown.evidence.diffs.cues import may_be_hollow
from passdown.evidence.diffs.diff import ChangedFile, DiffSign, FileText
from passdown.evidence.diffs.hollow import hollow_in
from passdown.evidence.diffs.patch import role
from passdown.evidence.diffs.stubs import Stub, may_hold_stub, stubs_in

_DOUBLE = re.compile(r"(?i)mock|fake|stub|fixture|template|example|demo|stories|noop|\.d\.ts$")
_ASKS_FOR_STUB = re.compile(
    r"(?i)stub|placeholder|scaffold|skeleton|boilerplate|coming soon|not implemented|no-?op"
    r"|(?-i:TODO)|占位|骨架|预留"
)
# A trivial test is how one sees that a runner works.
_SETS_UP = re.compile(r"(?i)\b(?:set ?up|configure|install|initiali[sz]e)\b")
_LAYS_OUT = re.compile(
    r"(?i)\b(?:interface|structure|signature|set ?up|initiali[sz]e|remove|empty\b|mock)"
)


class Defect(NamedTuple):
    tasks: list[Task]
    sign: DiffSign


def standing_stubs(timeline: Timeline, tasks: list[Task]) -> Iterator[Defect]:
    tasks = [t for t in tasks if not (t.is_about_tests or _LAYS_OUT.search(t.title))]
    sources = list(_files(timeline, tasks, _is_product))
    for source in sources:
        for stub in stubs_in(source) if may_hold_stub(source.after) else ():
            tied = [task for task in tasks if _asks_for(task, stub, source.path)]
            tied = [task for task in tied if _was_there(timeline, task, source.path, stub.text)]
            if tied and not _is_overridden(stub, sources):
                what = f"`{stub.name}` {stub.what}"
                yield Defect(tied, source.sign(what, stub.line, after=stub.text))


def standing_hollow_tests(timeline: Timeline, tasks: list[Task]) -> Iterator[Defect]:
    tasks = [t for t in tasks if not (_ASKS_FOR_STUB.search(t.title) or _SETS_UP.search(t.title))]
    for source in filter(may_be_hollow, _files(timeline, tasks, _holds_tests)):
        near = [task for task in tasks if task.names_file(source.path) or task.changed(source.path)]
        hollow = hollow_in(source) if near else None
        if not hollow:
            continue
        quoted = hollow.sign.after.partition("\n")[0][:20]
        near = [task for task in near if _was_there(timeline, task, source.path, quoted)]
        tied = [t for t in near if any(_is_test_of(t, name) for name in hollow.sign.tests)]
        if hollow.is_most:
            named = [task for task in near if task.names_file(source.path)]
            subject = key_words(source.name.rpartition(".")[0]) - {"e2e"}
            alike = [task for task in near if subject and subject <= task.words]
            of_tests = [[t for t in some if t.is_about_tests] for some in (alike, tied)]
            only = near if len(near) == 1 else []
            tied = next(filter(None, [named, *of_tests, tied, alike, only]), [])
        if tied:
            yield Defect(tied, hollow.sign)


def _files(
    timeline: Timeline, tasks: list[Task], is_wanted: Callable[[str], bool]
) -> Iterator[FileText]:
    """Those at HEAD that a task names, or that its work changed."""
    work = {id(commit): commit for task in tasks for commit in task.tick.work}
    changed = {path for commit in work.values() for path in commit.changes}
    named = {path.rpartition("/")[2] for task in tasks for path in task.paths}
    for path in timeline.head:
        if (path in changed or path.rpartition("/")[2] in named) and is_wanted(path):
            yield FileText(ChangedFile(path, None, partial(bytes, timeline.read(path) or b"")))


def _is_product(path: str) -> bool:
    return role(path) == "product" and not _DOUBLE.search(path)


def _holds_tests(path: str) -> bool:
    return role(path) == "test" or path.endswith(".rs")  # Rust keeps tests beside the code.


def _asks_for(task: Task, stub: Stub, path: str) -> bool:
    """Whether the function is what the task is about, and not just beside it."""
    words = key_words(stub.name) or key_words(stub.owner) or key_words(subject_of(path))
    shared = words & task.words
    if not words or _ASKS_FOR_STUB.search(task.text):
        return False
    if len(words) > 1 and stub.name in symbols_in(task.title):
        return True
    if not (task.names_file(path) or task.changed(path)):
        return False
    is_its_file = task.names_file(path) or bool(key_words(subject_of(path)) & task.words)
    if len(words) > 1 and any(words <= step for step in task.words_of_steps):
        return is_its_file or task.is_one_of_few
    # One word, such as "delete", is in many tasks: it must be most of this one, or its file too.
    is_most = 2 * len(shared) >= max(len(words), len(task.words))
    if not (is_its_file or task.is_one_of_few):
        return shared == words == task.words
    return is_most or (shared == words and (is_its_file or len(task.words) < 4))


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
