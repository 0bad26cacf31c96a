"""The stubs and hollow tests at HEAD, each with the ticked tasks that it bears on."""

import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from passdown.audit.code.task import Task, key_words, stems, subject_of, symbols_in
from passdown.audit.timeline import Timeline
from passdown.evidence.diffs.cues import may_be_hollow
from passdown.evidence.diffs.diff import ChangedFile, DiffSign, FileText
from passdown.evidence.diffs.hollow import hollow_in
from passdown.evidence.diffs.patch import role
from passdown.evidence.diffs.stubs import Stub, stubs_in

_DOUBLE = re.compile(r"(?i)mock|fake|stub|fixture|template|example|demo|stories|noop|\.d\.ts$")
_ASKS_FOR_STUB = re.compile(
    r"(?i)stub|placeholder|scaffold|skeleton|boilerplate|coming soon|not implemented|no-?op"
    r"|deferred|(?-i:TODO)|占位|骨架|预留"
)
# A trivial test is how one sees that a runner works.
_SETS_UP = re.compile(r"(?i)\b(?:set ?up|configure|install|initiali[sz]e)\b")
_LAYS_OUT = re.compile(
    r"(?i)\b(?:define|structure|signatures|set ?up|initiali[sz]e|remove|empty\b|mock|simulat)"
)
_CLASS = re.compile(r"class (\w+)")
# Any comment on missing work has them.
_OF_ANY_STUB = stems(
    """todo fixme now would will real actual proper full production implement implementation stub
    placeholder mock here just yet not coming soon return simulate replace later future you we but
    only app application functionality simple add create use from when logic"""
)


class _Tie(IntEnum):
    """How surely a stub is a task's."""

    NONE = 0
    LIKELY = 1  # The work may well be elsewhere, or be done in a simpler way.
    BY_STEP = 2
    BY_TITLE = 3


class Defect(NamedTuple):
    tasks: list[Task]
    sign: DiffSign


def standing_stubs(timeline: Timeline, tasks: list[Task]) -> Iterator[Defect]:
    tasks = [t for t in tasks if not (t.is_about_tests or _LAYS_OUT.search(t.title))]
    sources = list(_files(timeline, tasks, _is_product))
    for source in sources:
        for stub in stubs_in(source):
            ties = {task: _tie(task, stub, source.path) for task in tasks}
            tied = [t for t in tasks if ties[t] and _was_left(timeline, t, source.path, stub)]
            best = max((ties[task] for task in tied), default=_Tie.NONE)
            tied = [task for task in tied if ties[task] == best and not _allows(task, stub)]
            if tied and not _is_overridden(stub, sources):
                yield from _stub_defects(timeline, _likeliest(tied, stub), source, stub, best)


def _stub_defects(
    timeline: Timeline, tasks: list[Task], source: FileText, stub: Stub, tie: _Tie
) -> Iterator[Defect]:
    what = f"`{stub.name}` {stub.what}" if stub.name else f"a comment {stub.what}"
    if not _had(timeline, tasks[-1], source.path, _quote(stub)):
        what += ", since a later commit"
    yield Defect(tasks, source.sign(what, stub.line, after=stub.text, certain=tie > _Tie.LIKELY))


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


def _tie(task: Task, stub: Stub, path: str) -> _Tie:
    """Whether the task asks for what the stub is named after, or for what it says is missing."""
    subject = key_words(subject_of(path))
    name = (key_words(stub.name) or key_words(stub.owner) or subject) if stub.name else set()
    shared = name & task.words
    is_whole = len(name) > 1 and shared == name
    is_near = task.names_file(path) or (task.changed(path) and not task.names_others_than(path))
    is_its_file = task.names_file(path) or bool(subject & task.words)
    if stub.is_idle and is_whole and stub.name in symbols_in(task.title):
        return _Tie.BY_TITLE
    if stub.is_idle and task.is_cited_in(stub.said) and (shared or is_near or is_its_file):
        return _Tie.BY_TITLE
    if not is_near:  # An earlier task laid it out, and this one was to fill it in.
        is_left = stub.is_idle and is_whole and 3 * len(name) >= 2 * len(task.words)
        return _Tie.LIKELY if is_left else _Tie.NONE
    # Where many tasks were ticked at once, the file may be any one's.
    is_its_own = is_its_file or task.is_one_of_few
    # One word, such as "delete", is in many tasks: it must be most of this one, or its file too.
    is_most = bool(shared) and 2 * len(shared) >= max(len(name), len(task.words))
    if is_its_own:
        is_all = bool(name) and shared == name and (is_its_file or len(task.words) < 4)
        is_named = is_most or is_all
    else:
        is_named = is_most and (len(shared) > 1 or name == task.words)
    if _repeats(stub, task.title) or (is_named and stub.is_idle):
        return _Tie.BY_TITLE
    for step in task.tick.entry.wording[1:] if is_its_own else ():
        if _repeats(stub, step) or (stub.is_idle and len(name) > 1 and name <= key_words(step)):
            return _Tie.BY_STEP
    if stub.is_idle and _builds_its_class(task, stub) and not _is_planned(task, name):
        return _Tie.BY_STEP
    return _Tie.LIKELY if is_named else _Tie.NONE


def _builds_its_class(task: Task, stub: Stub) -> bool:
    owner = _CLASS.search(stub.owner)
    return bool(owner and re.search(rf"(?i:implement) (?:the )?`?{owner[1]}\b", task.text))


def _is_planned(task: Task, words: set[str]) -> bool:
    """Whether a task that was still open at the tick asks for it."""
    entries = task.tick.change.entries
    return any(not e.passes and words <= key_words(" ".join(e.wording)) for e in entries)


def _repeats(stub: Stub, asked: str) -> bool:
    """Whether a comment has these words of a task. One in working code must have nearly all."""
    wanted = key_words(asked) - _OF_ANY_STUB
    for line in stub.said.split("\n"):
        said = key_words(line) - _OF_ANY_STUB
        shared, fewer = len(said & wanted), min(len(said), len(wanted))
        if stub.is_idle:
            if (
                shared
                and 2 * shared >= fewer
                and len(stems(line) & stems(asked) - _OF_ANY_STUB) > 1
            ):
                return True
        elif shared > 1 and 4 * shared >= 3 * fewer:
            return True
    return False


def _likeliest(tasks: list[Task], stub: Stub) -> list[Task]:
    words = _words_of(stub)
    most = max(len(words & task.words) for task in tasks)
    return [task for task in tasks if len(words & task.words) == most]


def _allows(task: Task, stub: Stub) -> bool:
    """Whether the title asks for a stub, or a step does and has a word of this one."""
    words = _words_of(stub)
    asking = filter(_ASKS_FOR_STUB.search, task.tick.entry.wording)
    return any(line == task.title or not words or words & key_words(line) for line in asking)


def _was_left(timeline: Timeline, task: Task, path: str, stub: Stub) -> bool:
    """A function that came after a tick is not its own, unless it has most of the task's title."""
    shared = len(_words_of(stub) & task.words)
    if stub.is_idle and shared > 2 and 2 * shared > len(task.words):
        return True
    return _had(timeline, task, path, stub.name if stub.is_idle else _quote(stub))


def _words_of(stub: Stub) -> set[str]:
    return key_words(stub.name + " " + stub.said.partition("\n")[0]) - _OF_ANY_STUB


def _quote(stub: Stub) -> str:
    return stub.said.partition("\n")[0] or stub.text


def _had(timeline: Timeline, task: Task, path: str, text: str) -> bool:
    """Whether the file had it at the tick, though it has moved since."""
    name = path.rpartition("/")[2]
    changed = (old for commit in task.tick.work for old in commit.changes)
    places = {path, *(old for old in changed if old.rpartition("/")[2] == name)}
    return any(_was_there(timeline, task, place, text) for place in places)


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
    owner = _CLASS.search(stub.owner)
    if not owner:
        return False
    extends = re.compile(rf"class \w+.*(?:extends |\(|, ){owner[1]}\b")
    return any(extends.search(source.after) for source in sources)
