"""The stubs and hollow tests at HEAD, each with the ticked tasks that it bears on."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from passdown.audit.code.task import Task, key_words, stems, subject_of
from passdown.audit.timeline import Timeline
from passdown.evidence.diffs.diff import ChangedFile, DiffSign, FileText
from passdown.evidence.diffs.hollow import hollow_in, may_be_hollow
from passdown.evidence.diffs.patch import role
from passdown.evidence.diffs.stubs import Stub, stubs_in

_DOUBLE = re.compile(
    r"(?i)mock|fake|stub|fixture|template|example|demo|debug|stories|noop|\.d\.ts$"
)
_ASKS_FOR_STUB = re.compile(
    r"(?i)stub|placeholder|scaffold|skeleton|boilerplate|coming soon|not implemented|no-?op"
    r"|deferred|(?-i:TODO)|占位|骨架|预留"
)
# A trivial test is how one sees that a runner works.
_SETS_UP = re.compile(r"(?i)\b(?:set ?up|configure|install|initiali[sz]e)\b")
_LAYS_OUT = re.compile(
    r"(?i)\b(?:define|structure|signatures|set ?up|initiali[sz]e|remove|empty\b|mock|simulat)"
)
_ONLY_DECLARES = re.compile(r"export |import |\s*\w+,$")
_EVENTS = stems("change click")  # They end the names of handlers.
_CLASS = re.compile(r"class (\w+)")
# Any comment on missing work has them.
_OF_ANY_STUB = stems(
    """todo fixme now would will real actual proper full production implement implementation stub
    placeholder mock here just yet not coming soon return simulate replace later future you we but
    only app application functionality simple add create use from when logic based call"""
)


class Defect(NamedTuple):
    tasks: list[Task]
    sign: DiffSign


def standing_stubs(timeline: Timeline, tasks: list[Task]) -> Iterator[Defect]:
    tasks = [t for t in tasks if not (t.is_about_tests or _LAYS_OUT.search(t.title))]
    sources = list(_files(timeline, tasks, _is_product))
    for source in sources:
        for stub in stubs_in(source):
            tied = [task for task in tasks if _asks_for(task, stub, source.path)]
            tied = [task for task in tied if _was_left(timeline, task, source.path, stub)]
            tied = [t for t in _likeliest(tied, stub, source.path) if not _allows(t, stub)]
            if tied and not _is_beside_the_work(stub, sources):
                place = f"`{stub.name}`" if stub.name else f"line {stub.line}"
                what = f"{place} {stub.what}"
                if not _had(timeline, tied[-1], source.path, _quote(stub)):
                    what += ", since a later commit"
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
        names = list(map(key_words, hollow.sign.tests))
        tied = [t for t in near if any(_has_most(t.words, name, least=2) for name in names)]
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
    """Whether the task names it or worked in its file, and its title or a step has its words."""
    is_named = task.names_file(path) or stub.name in task.identifiers
    if not (is_named or (task.changed(path) and not task.names_others_than(path))):
        return False
    name, said = key_words(stub.name) - _EVENTS, key_words(stub.said) - _OF_ANY_STUB
    if not stub.is_idle:  # The function does something, so only what it says is missing counts.
        is_in_step = any(_has_most(step, said, least=3) for step in task.words_of_steps)
        return name <= key_words(task.text) and (is_in_step or _has_most(said, task.words, least=2))
    is_title = _has_most(task.words, name, least=1) and 3 * len(name) >= len(task.words)
    if is_title or task.is_cited_in(stub.said) or _has_most(name | said, task.words, least=2):
        return True
    told = stems(f"{stub.name} {stub.said}")
    steps = (stems(step) - _OF_ANY_STUB for step in task.tick.entry.wording)
    is_in_step = any(_has_most(told, step, least=2) for step in steps)
    return (is_in_step or _builds_its_class(task, stub)) and not _is_planned(task, name)


def _builds_its_class(task: Task, stub: Stub) -> bool:
    owner = _CLASS.search(stub.owner)
    return bool(owner and re.search(rf"(?i:implement) (?:the )?`?{owner[1]}\b", task.text))


def _has_most(words: set[str], wanted: set[str], least: int) -> bool:
    shared = len(words & wanted)
    return shared >= least and 2 * shared > len(wanted)


def _is_planned(task: Task, name: set[str]) -> bool:
    """Whether a task that was still open at the tick asks for it."""
    still_open = (entry for entry in task.tick.change.entries if not entry.passes)
    return bool(name) and any(name <= key_words(" ".join(e.wording)) for e in still_open)


def _likeliest(tasks: list[Task], stub: Stub, path: str) -> list[Task]:
    words = _words_of(stub) | key_words(subject_of(path))
    ranks = {task: (len(words & task.words), task.names_file(path)) for task in tasks}
    return [task for task in tasks if ranks[task] == max(ranks.values())]


def _allows(task: Task, stub: Stub) -> bool:
    """Whether the title asks for a stub, or a step does and has a word of this one."""
    words = _words_of(stub)
    asking = filter(_ASKS_FOR_STUB.search, task.tick.entry.wording)
    return any(line == task.title or not words or words & key_words(line) for line in asking)


def _was_left(timeline: Timeline, task: Task, path: str, stub: Stub) -> bool:
    """A function that came after a tick is not its own, unless it has most of the task's title."""
    if stub.is_idle and _has_most(_words_of(stub), task.words, least=3):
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


def _was_there(timeline: Timeline, task: Task, path: str, text: str) -> bool:
    """What came after a tick is not its fault."""
    tick = task.tick
    content = timeline.read(path, tick.commit.id) if tick.commit else None
    return "".join(text.split()) in "".join((content or b"").decode(errors="replace").split())


def _is_beside_the_work(stub: Stub, sources: list[FileText]) -> bool:
    """A function that nothing uses, or a method that is left to the classes that extend its own."""
    if not stub.is_idle and stub.name.isidentifier() and not stub.name.isupper():
        lines = (line for one in sources for line in one.after.split("\n") if stub.name in line)
        return all(map(_ONLY_DECLARES.match, lines))
    owner = _CLASS.search(stub.owner)
    extends = rf"class \w+.*(?:extends |\(|, ){owner[1]}\b" if owner else ""
    return bool(extends) and any(re.search(extends, source.after) for source in sources)
