"""What the work behind a tick did to the tests and for them, and whether HEAD still shows that."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

from passdown.audit.code.task import key_words, subject_of
from passdown.evidence.diffs.diff import ChangedFile, Diff, DiffSign, FileText
from passdown.evidence.diffs.patch import Patch, role
from passdown.evidence.diffs.revision import suites_of
from passdown.evidence.diffs.signs import plain_signs_in
from passdown.model.state import Feature
from passdown.model.text import counted
from passdown.plans.formats.entries import Entry
from passdown.system.git.history import Change, Commit, History, LostBlob

_LAST_COMMITS = 3  # Those further back are seldom the work of this tick.


class WorkSign(NamedTuple):
    sign: DiffSign
    commit: Commit


def signs_in_work(history: History, work: list[Commit], passed: list[Entry]) -> Iterator[WorkSign]:
    """Commit by commit, since a test may be written in one and weakened in the next."""
    work = work[-_LAST_COMMITS:]
    with_product = {c.id for c in work if any(role(path) == "product" for path in c.changes)}
    for commit in work:
        with suppress(LostBlob):
            for sign in signs_of(history, commit.changes, passed, commit.id):
                # The product's change in one commit may explain what the tests expect in another.
                if sign.certain or with_product <= {commit.id}:
                    yield WorkSign(sign, commit)


def signs_of(
    history: History,
    changes: Mapping[str, Change],
    features: Sequence[Entry | Feature],
    commit: str,
) -> list[DiffSign]:
    """What these changes do to the tests, and for them. `commit` holds the unchanged files."""

    def content(blob: str | None) -> Callable[[], bytes] | None:
        return partial(history.blob, blob) if blob else None

    def read(path: str) -> bytes | None:
        blob = history.blob_at(commit, path)
        return history.blob(blob) if blob else None

    files = [ChangedFile(path, content(c.before), content(c.after)) for path, c in changes.items()]
    wording = " ".join(
        " ".join(one.wording if isinstance(one, Entry) else [one.description, *one.steps])
        for one in features
    )
    command = " && ".join(dict.fromkeys(one.verify for one in features if one.verify))
    diff = Diff(files, command, wording, paths=partial(history.files, commit), read=read)
    patch = Patch(diff)
    try:
        signs = [sign for sign in plain_signs_in(diff) if not _left_with_code(sign, patch)]
        told_of = {sign.path for sign in signs}
        return signs + [sign for sign in _overwritten(patch) if sign.path not in told_of]
    except LostBlob:
        return []


def _left_with_code(sign: DiffSign, patch: Patch) -> bool:
    """Whether tests were deleted along with the definitions that they are named after."""
    if sign.after or not sign.tests:
        return False
    gone = key_words(" ".join(patch.dropped))
    return 2 * sum(bool(gone & key_words(test)) for test in sign.tests) > len(sign.tests)


def _overwritten(patch: Patch) -> Iterator[DiffSign]:
    """The files whose tests all gave way to tests of something else."""
    for source in patch.changed("test"):
        if source.is_new or source.is_deleted or not source.language:
            continue
        if 3 * len(source.removed) < source.before.count("\n"):
            continue
        old, new = suites_of([source.before, source.after], source.language)
        names = tuple(case.name for case in old.tests.values() if case.expectations)
        was_about = key_words(" ".join(old.tests))
        is_about = key_words(" ".join([*new.tests, patch.diff.wording]))
        is_dropped = any(patch.dropped & case.calls for case in old.tests.values())
        is_other = bool(new.tests) and 4 * len(was_about & is_about) < len(was_about)
        if len(names) > 1 and is_other and not is_dropped:
            what = f"{counted(len(names), 'test')} gave way to tests of something else"
            yield source.sign(what, before="\n".join(names), tests=names)


class Today:
    """The files at HEAD."""

    def __init__(self, paths: Mapping[str, str], read: Callable[[str], bytes | None]) -> None:
        self._paths = paths
        self._read = read

    def shows(self, sign: DiffSign, changes: Mapping[str, Change]) -> bool:
        """Whether what a sign tells of was neither mended since, nor went with its code."""
        change = changes.get(sign.path)
        if sign.path not in self._paths and (change is None or change.after):
            return False
        if self._lost_its_code(sign.path, changes):
            return False
        text = self._text(sign.path)
        if sign.kind == "fitted-to-tests":
            return _squeezed(sign.after)[:40] in text
        before, after = (_squeezed(side.partition("\n")[0]) for side in (sign.before, sign.after))
        if sign.tests and sign.before == "\n".join(sign.tests):  # They were deleted.
            return any(_squeezed(name) not in self._tests for name in sign.tests)
        if change and change.after == self._paths.get(sign.path):
            return True
        return after in text and not (before and before not in after and before in text)

    def _lost_its_code(self, test: str, changes: Mapping[str, Change]) -> bool:
        subject = key_words(subject_of(test))
        code = [path for path in changes if role(path) == "product"]
        named = [path for path in code if subject & key_words(subject_of(path))]
        is_deleted = test not in self._paths
        suspects = named or (code if is_deleted else [])
        return any(changes[path].before and not changes[path].after for path in suspects)

    def _text(self, path: str) -> str:
        return _squeezed(FileText(ChangedFile(path, None, partial(self._bytes, path))).after)

    def _bytes(self, path: str) -> bytes:
        return self._read(path) or b""

    @cached_property
    def _tests(self) -> str:
        tests = (path for path in self._paths if role(path) == "test" or path.endswith(".rs"))
        return "\n".join(map(self._text, tests))


def _squeezed(text: str) -> str:
    """A quote may join the lines of a statement, and a formatter may have broken them since."""
    return "".join(text.split()).replace("'", '"')
