"""The ticked tasks whose work is in no commit.

Work gets other names, moves, and is folded into other files. So a name counts as absent only if no
path and no line of any commit holds its key words together.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from functools import cached_property
from typing import NamedTuple

from passdown.audit.code.task import (
    CODE,
    Task,
    is_test,
    is_written_as_code,
    key_words,
    paths_in,
    subject_of,
    symbols_in,
)
from passdown.audit.timeline import Timeline
from passdown.evidence.diffs.patch import role
from passdown.plans.file_names import is_foreign
from passdown.system.git.history import Commit

_SEARCHED = re.compile(
    rf"\.(?:{CODE}|html?|s?css|toml|ya?ml|xml|gradle|prisma|graphql|proto|tf|feature|bats|ps1)$"
    r"|(?:^|/)(?:package\.json|go\.mod|requirements\w*\.txt|\w+file)$"
)
# Such a task can be done and leave nothing in the code.
_LEAVES_NO_CODE = re.compile(
    r"(?i)\b(?:remov|delet|drop|renam|replac|clean|deprecat|manual|document|research|investigat"
    r"|review|consider|evaluat|decid|optional|instead of|if (?:needed|necessary|any)|or inline"
    r"|not (?:needed|required|applicable)|n/a\b|no longer|supersed|cancel+ed|covered by|merged into"
    r"|already|temporar)|\.md\b|~~|删除|移除|手动|文档|可选|合并|不需要|无需"
)
_ONLY_LOOKS = re.compile(
    r"(?i)^(?:\[\w+\]|\W|\d|[A-Z]+-?\d+\w?|task\b)*+(?:run|verify|check|confirm|ensure|validate|test"
    r"|install|deploy|运行|验证|确认|测试)(?![a-z_])"
)
_WRITES_TESTS = re.compile(
    r"(?i)\b(?:write|add|create|implement) (?:(?!to |with |and |for |run)\S+ ){0,4}"
    r"(?:tests\b|test(?::|$| for| that| suite| case))|编写.{0,6}测试"
)
_BUILDS = re.compile(r"(?i)\b(?:write|add|create|implement|build)\b|编写|添加|创建|实现|作成|実装")
_END_TO_END = re.compile(r"(?i)\b(?:e2e|playwright|cypress)\b")
_DRIVERS = ("playwright", "cypress", "selenium", "puppeteer", "webdriver", "detox", "maestro")
_IDENTIFIER = re.compile(r"[\w-]{3,80}")
_MAX_LINE = 400
_MOST_BRANCHES = 500  # A command line is limited in length.


class Absence(NamedTuple):
    task: Task
    what: str


class _Text:
    """The paths and the distinct lines of some files, in lower case."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = [line.lower() for line in lines]
        self._names = "\n".join(set(_IDENTIFIER.findall("\n".join(self._lines))))

    def holds(self, words: set[str]) -> bool:
        """Whether one line has them all. The names settle most, and are far fewer than lines."""
        if not all(word in self._names for word in words):
            return False
        if len(words) < 2:
            return bool(self._lines)
        first = max(sorted(words), key=len)
        return any(all(w in line for w in words) for line in self._lines if first in line)


class _Code:
    """All that the repository ever held. Its past is read only for what HEAD does not have."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        plans = {tick.plan for tick in timeline.ticks} | {t.entry.path for t in timeline.ticks}
        work = {commit.id: commit for tick in timeline.ticks for commit in tick.work}
        commits = (*timeline.commits, *work.values(), *_unmerged(timeline))
        changes = (one for commit in commits for one in commit.changes.items())
        versions = {(path, change.after) for path, change in changes if change.after}
        self.paths = {path for path, _ in versions} | set(timeline.head)
        searched = {p for p in self.paths - plans if _is_searched(p)}
        self._today = {(path, blob) for path, blob in timeline.head.items() if path in searched}
        self._past = {one for one in versions if one[0] in searched} - self._today
        self._texts: dict[tuple[bool, bool], _Text] = {}
        self._lost = 0

    @property
    def is_whole(self) -> bool:
        """Whether this clone has nearly all of today's code. A partial one may lack any."""
        return 20 * self._lost <= len(self._today)

    @cached_property
    def file_names(self) -> set[str]:
        return {path.rpartition("/")[2].rpartition(".")[0].lower() for path in self.paths}

    def holds(self, words: set[str], in_tests: bool) -> bool:
        return any(self._text(is_past, in_tests).holds(words) for is_past in (False, True))

    def _text(self, is_past: bool, in_tests: bool) -> _Text:
        if (is_past, in_tests) not in self._texts:
            lines: set[bytes] = set()
            for path, blob in self._past if is_past else self._today:
                # Rust keeps tests beside the code.
                if not in_tests or is_test(path) or path.endswith(".rs"):
                    content = self._timeline.blob(blob)
                    self._lost += content is None and not is_past
                    lines.update([path.encode(errors="replace")], (content or b"").split(b"\n"))
            short = (line.decode(errors="replace") for line in lines if len(line) < _MAX_LINE)
            self._texts[is_past, in_tests] = _Text(short)
        return self._texts[is_past, in_tests]

    def may_hide(self, path: str) -> bool:
        """Whether git would not have the file: it is outside, ignored or in a submodule."""
        parts = path.split("/")
        return path.startswith(("..", "~", "/")) or any(
            f"/{hidden}/" in f"/{path}/" or any(fnmatch(part, hidden) for part in parts)
            for hidden in self._hidden
        )

    @cached_property
    def _hidden(self) -> set[str]:
        lists = [p for p in self._timeline.head if p.endswith((".gitignore", ".gitmodules"))]
        text = b"\n".join(self._timeline.read(path) or b"" for path in lists)
        lines = text.decode(errors="replace").splitlines()
        patterns = (line.rpartition("path = ")[2].strip() for line in lines)
        # A pattern such as `/lib/` does not hide the `src/lib` that HEAD has.
        kept = {folder for path in self._timeline.head for folder in path.split("/")[:-1]}
        return {pattern.strip("/") for pattern in patterns if pattern.strip("/*")} - kept


def _unmerged(timeline: Timeline) -> list[Commit]:
    """A tracker may close a task on the main branch while its work stays on another."""
    history = timeline.history
    tips = sorted({*history.unmerged_branches().values()})[:_MOST_BRANCHES] if history else []
    return history.commits(*tips, "^HEAD", first_parent=False) if history and tips else []


def _is_searched(path: str) -> bool:
    """A mock-up of a page shows what was wanted, and not what was built."""
    is_mock_up = re.search(r"(?i)(?:design|mockup|wireframe|docs/).*\.html$", path)
    return bool(_SEARCHED.search(path)) and not (is_mock_up or is_foreign(path))


def absences(timeline: Timeline, tasks: list[Task]) -> Iterator[Absence]:
    code = _Code(timeline)
    by_plan: dict[str, list[tuple[Task, str]]] = defaultdict(list)
    for task in tasks:
        if not (_LEAVES_NO_CODE.search(task.title) or _ONLY_LOOKS.match(task.title)):
            lack = _lack(task, code, timeline)
            if lack is not None:
                by_plan[task.tick.plan].append((task, lack))
    for judged in by_plan.values():
        lacking = [Absence(task, lack) for task, lack in judged if lack]
        # Where hardly anything of a plan is here, its work is in another repository.
        is_elsewhere = len(lacking) > 2 and 4 * len(lacking) > 3 * len(judged)
        if code.is_whole and not is_elsewhere:
            yield from lacking


def _lack(task: Task, code: _Code, timeline: Timeline) -> str | None:
    """What no commit has: empty where the work is there, and None where the task names nothing."""
    writes_tests = bool(_WRITES_TESTS.search(task.title))
    if writes_tests and _END_TO_END.search(task.title) and not _has_end_to_end_tests(code):
        return "no commit has an end-to-end test"
    builds = bool(_BUILDS.search(task.title))
    is_named = paths_in(task.title) or symbols_in(task.title)
    text = task.text if builds and not is_named else task.title
    paths, symbols = paths_in(text), symbols_in(text)
    # A task that builds nothing may name a symbol of another program, as a bug report does.
    if not (paths or (builds and any(is_written_as_code(symbol, text) for symbol in symbols))):
        return "no commit has a test" if writes_tests and not _has_tests(code) else None
    if any(map(code.may_hide, paths)) or _may_be_in_submodule(task, timeline):
        return None
    there = [p for p in paths if p.rpartition("/")[2].rpartition(".")[0].lower() in code.file_names]
    missing = [path for path in paths if path not in there]
    # One file often gets another name. Several do not, where the tick brought no code at all.
    if len(missing) > 2 and len(missing) >= len(there) and _brought_no_code(task):
        return f"its tick brought no code, and no commit has {_either(missing)}"
    if there and not symbols:
        return ""
    # A file that is there is only the place for the symbols.
    places = [path for path in timeline.head if task.names_file(path)] if there else []
    for place in places:
        content = (timeline.read(place) or b"").decode(errors="replace").lower()
        if any(word in content for symbol in symbols for word in key_words(symbol)):
            return ""
    in_tests = all(map(is_test, paths)) if paths else writes_tests
    subjects = [*map(subject_of, missing), *symbols]
    if any(code.holds(words, in_tests) for subject in subjects for words in _spellings(subject)):
        return ""
    if not paths and _work_speaks_of(task, symbols, timeline, in_tests):
        return ""
    if text != task.title and code.holds(task.words, in_tests):
        return ""
    names = _either([*missing, *symbols])
    return f"no {'test in any ' * in_tests}commit has {names}, or its key words"


def _either(names: list[str]) -> str:
    return " or ".join(f"`{name}`" for name in names[:2])


def _brought_no_code(task: Task) -> bool:
    changed = (path for commit in task.tick.work for path in commit.changes)
    return not any(role(path) == "product" and paths_in(path) for path in changed)


def _spellings(name: str) -> list[set[str]]:
    """A long name is often built with one word less."""
    words = key_words(name)
    return [words - {word} for word in words] if len(words) > 2 else [words]


def _work_speaks_of(task: Task, symbols: list[str], timeline: Timeline, in_tests: bool) -> bool:
    """Whether one file of the tick's own work has all of a symbol's key words."""
    blobs = {path: one.after for commit in task.tick.work for path, one in commit.changes.items()}
    paths = (path for path in blobs if _is_searched(path) and (is_test(path) or not in_tests))
    texts = ((timeline.blob(blobs[path]) or b"").decode(errors="replace").lower() for path in paths)
    wanted = list(map(key_words, symbols))
    return any(all(word in text for word in words) for text in texts for words in wanted)


def _may_be_in_submodule(task: Task, timeline: Timeline) -> bool:
    """Git tells of a submodule's new commit as a change with no file on either side."""
    changes = [change for commit in task.tick.work for change in commit.changes.values()]
    is_ours = bool(changes) and all(change.before or change.after for change in changes)
    return ".gitmodules" in timeline.head and not is_ours


def _has_end_to_end_tests(code: _Code) -> bool:
    signs = ({"e2e"}, {"end-to-end"}, {"endtoend"}, {"end_to_end"})
    return any(code.holds(sign, in_tests=True) for sign in signs) or any(
        code.holds({driver}, in_tests=False) for driver in _DRIVERS
    )


def _has_tests(code: _Code) -> bool:
    return any(is_test(path) or path.endswith((".rs", ".zig")) for path in code.paths)
