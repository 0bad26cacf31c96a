"""The experiment behind a proof: today's tests, on the code from before the work.

That run must be red, and a control with the work put back must be green in the same place. Where
the work adds names, the tests must also be red with only the names left of it.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache, cached_property, partial
from pathlib import Path

from msgspec import Struct, structs

from passdown.evidence.changed_tests import run_old_tests
from passdown.evidence.diffs.diff import ChangedFile, Diff, FileText
from passdown.evidence.diffs.patch import role
from passdown.evidence.runners.focus import focused
from passdown.evidence.runners.registry import Tally
from passdown.evidence.runners.runner import Results
from passdown.evidence.running import Job, Ran, run_check
from passdown.evidence.scratch import Scratch
from passdown.evidence.without_work import is_code, without_work, work_in
from passdown.model.checks import CheckRan
from passdown.model.config import Config
from passdown.model.errors import PassdownError
from passdown.model.proofs import MOST_TESTS, OldTests, Proof
from passdown.model.text import one_line
from passdown.system.git.authorship import changed_between
from passdown.system.git.code import BlobPairs, Code, printable
from passdown.system.git.repository import Repository

Files = Mapping[str, bytes | None]

_DEFINED = re.compile(
    r"(?m)\b(?:def|class|function\*?|fn|struct|type|func(?: \([^)]*\))?) (\w+)"
    r"|^(?:export |pub )?(?:const |let |var )?(\w+)(?::[^=\n]+)? =|\bexports\.(\w+) ="
)
_GREEN = "the check is green without the work too"
_RED = "red without the work, and green with it"


class Experiment(Struct, kw_only=True):
    """A check, and the work that it is to prove. It needs no journal."""

    git: Repository
    config: Config
    job: Job
    before: str | None  # The commit on which the work began.
    after: str | None = None  # The commit that ends the work. None for the work tree.
    paths: frozenset[str] | None = None  # The work, if not all that changed between the two.
    changes: BlobPairs | None = None  # The work, where no one commit has the files without it.
    wording: str = ""  # What the feature asks for.
    spent: frozenset[str] = frozenset()  # Tests that prove other features.
    holds_other_work: bool = False  # So a red run that names no test may be for another's sake.
    # Finds a red run of this check on today's code with these files, if one is on record.
    recorded_red: Callable[[dict[str, bytes | None]], CheckRan | None] = lambda files: None
    on_wait: Callable[[str], None] | None = None


def prove(experiment: Experiment) -> Proof:
    return prove_with_old_tests(experiment)[0]


def prove_with_old_tests(experiment: Experiment) -> tuple[Proof, OldTests | None]:
    """Also gives the diffs and the doubts that came of running the changed tests as they were."""
    if not experiment.config.prove:
        return Proof(
            "unknown", detail="`prove = false` in the config turns the experiment off"
        ), None
    if not experiment.git.usable:
        return Proof(
            "unknown", detail="with no git, the code from before the work is not known"
        ), None
    if experiment.before is None:
        return Proof("unknown", detail="no commit holds the code from before the work"), None
    try:
        with ExitStack() as cleanup:
            trials = Trials(experiment, cleanup)
            proof, old_tests = _proof(trials), run_old_tests(trials.diff, trials.run)
    except (PassdownError, OSError) as error:
        return Proof("unknown", detail=one_line(printable(str(error)), 300).rstrip(".")), None
    changed = old_tests.changed if old_tests else []
    return structs.replace(proof, tests=proof.tests[:MOST_TESTS], changed_tests=changed), old_tests


class Trials:
    """Runs the check on variants of today's code. The checkout is made for the first run."""

    def __init__(self, experiment: Experiment, cleanup: ExitStack) -> None:
        self.experiment = experiment
        self._cleanup = cleanup
        self._git = experiment.git
        self._runs: list[tuple[Files, Job, Ran]] = []

    @cached_property
    def diff(self) -> Diff:
        experiment, root = self.experiment, self._git.root
        files = [
            ChangedFile(
                path,
                partial(self._old_blob, old) if old else None,
                cache(partial(self._today, path)) if new else None,
            )
            for path, (old, new) in self._changes.items()
            # A submodule or a link has no content to put back.
            if not ((root / path).is_symlink() or (root / path / ".git").exists())
        ]
        return Diff(files, experiment.job.text, experiment.wording, self._paths, self._read)

    def run(self, files: Files, focus: Sequence[str] = (), names: Sequence[str] = ()) -> Ran:
        """With these files over today's. Only the tests in `focus`, or of `names`, need to run."""
        job = self._focused(files, focus, names)
        for earlier_files, earlier_job, ran in self._runs:
            if (earlier_files, earlier_job) == (files, job):
                return ran
        place = self._place
        # From the checkout, since a commit holds only a pointer for a file in Git LFS.
        todays = {path: _content(place.root / path) for path in files}
        place.put(files)
        ran = run_check(job, place, on_wait=self.experiment.on_wait)
        place.put(todays)
        self._runs.append((files, job, ran))
        return ran

    def _focused(self, files: Files, focus: Sequence[str], names: Sequence[str]) -> Job:
        job, root = self.experiment.job, self._git.root

        def read(path: str) -> bytes | None:
            path = os.path.relpath(job.folder / path, root)
            return files[path] if path in files else self._read(path)

        paths = [os.path.relpath(root / path, job.folder) for path in focus]
        there = [path for path in paths if not path.startswith("../") and read(path) is not None]
        listed = (os.path.relpath(root / path, job.folder) for path in self._listed)
        line, variables = focused(job.text, there, names, read, os.environ, listed)
        return structs.replace(job, command=line, variables=job.variables | variables)

    @cached_property
    def _listed(self) -> list[str]:
        return [path for path in self._paths() if "test" in path]

    @cached_property
    def _place(self) -> Scratch:
        place = Scratch(self._git.root, self.experiment.config, self.experiment.after)
        return self._cleanup.enter_context(place)

    @cached_property
    def _changes(self) -> BlobPairs:
        experiment = self.experiment
        if experiment.changes is not None:
            return experiment.changes
        code, paths = Code(self._git, experiment.config), experiment.paths
        if experiment.before and experiment.after:
            changes = changed_between(self._git, experiment.before, experiment.after, code.pathspec)
        else:
            changes = code.changed_since_commit(experiment.before)
        return {path: pair for path, pair in changes.items() if paths is None or path in paths}

    @cached_property
    def _old_blobs(self) -> dict[str, bytes | None]:
        blobs = [old for old, _ in self._changes.values() if old]
        return dict(zip(blobs, self._git.contents(blobs), strict=True))

    def _old_blob(self, blob: str) -> bytes:
        content = self._old_blobs[blob]
        if content is None:
            raise OSError("this clone lacks a file from before the work")
        return content

    def _today(self, path: str) -> bytes:
        return self._read(path) or b""

    def _read(self, path: str) -> bytes | None:
        if self.experiment.after:
            is_inside = not path.startswith(("../", "/"))
            return self._git.file_at(self.experiment.after, path) if is_inside else None
        return _content(self._git.root / path)

    def _paths(self) -> list[str]:
        after = self.experiment.after
        return list(self._git.files_in(".", after)) if after else self._git.unignored_files()


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if os.path.isfile(file) else None


def _proof(trials: Trials) -> Proof:
    experiment, diff = trials.experiment, trials.diff
    old_code = without_work(diff)
    if not old_code:
        what = "only tests have changed" if diff.files else "nothing has changed"
        return Proof("green-before", detail=f"{what} since the work began")
    adds_names = any(_defined(one.after) - _defined(one.before) for one in _code_in(diff))
    recorded = None if adds_names else _failed_on_record(experiment.recorded_red(old_code))
    if recorded and not experiment.spent.issuperset(recorded):
        return Proof("proved", recorded, detail=_RED).without(experiment.spent)

    changed_tests = [file.path for file in diff.files if file.after and role(file.path) == "test"]
    proof = _compare(trials, old_code, changed_tests, adds_names)
    if changed_tests and proof.outcome in ("green-before", "unknown"):
        # An old test may be the one that the work turned green, or the tests may need each other.
        proof = _compare(trials, old_code, [], adds_names)
    return proof


def _compare(trials: Trials, old_code: Files, focus: list[str], adds_names: bool) -> Proof:
    experiment = trials.experiment
    red = trials.run(old_code, focus)
    if red.outcome == "green":
        return Proof("green-before", detail=_GREEN)
    if red.process.exit is None:
        return Proof("unknown", detail=f"without the work, the check did not end ({red.detail})")
    # With no file to go by, the failures tell which tests matter.
    names = [] if focus or red.results.unloaded else red.results.named("failed")
    names = names if len(names) <= MOST_TESTS and experiment.spent.isdisjoint(names) else []
    control = trials.run({}, focus, names)
    if names and (control.outcome != "green" or not control.results.cases.keys() >= set(names)):
        names, control = [], trials.run({}, focus)
    if control.outcome != "green":
        why = f"even with the work, the check fails in a scratch checkout ({control.detail})"
        return Proof("unknown", detail=why)

    tests = _turned_green(trials.diff, red.results, control.results)
    if (red.results.missing_names or adds_names) and _code_in(trials.diff):
        from passdown.evidence.raising import raising

        only_names = raising(trials.diff)
        if only_names is None and red.results.missing_names:
            why = "the check was red for a missing name, and the new code cannot be made to raise"
            return Proof("unknown", detail=why)
        if only_names is not None:
            raised = trials.run(only_names, focus, names) if only_names else control
            if _failed_before_the_tests(raised, control):
                # The new code runs on import, so raising there tells nothing about the tests.
                quiet = raising(trials.diff, quietly=True) or only_names
                raised = trials.run(quiet, focus, names)
                is_stuck = quiet != only_names and _failed_before_the_tests(raised, control)
                if is_stuck and red.results.missing_names:
                    why = "the check was red for a missing name, and the new code runs on import"
                    return Proof("unknown", detail=why)
            if raised.outcome == "green":
                why = "the check is still green when the new code is made to raise"
                return Proof("not-exercised", detail=why)
            if raised.process.exit is None:
                return Proof("unknown", detail=f"made to raise, the check {raised.detail}")
            tests = _exercised(tests, red.results, raised.results, control.results)
    proof = Proof("proved", tests, detail=_RED).without(experiment.spent)
    if proof.holds and not proof.tests and experiment.holds_other_work:
        why = "no test is named, and another feature's work was not committed before this began"
        return Proof("unknown", detail=why)
    return proof


def _failed_before_the_tests(ran: Ran, control: Ran) -> bool:
    passed = set(control.results.named("passed"))
    if ran.outcome == "green" or not passed:
        return bool(ran.results.unloaded)
    return passed.isdisjoint(ran.results.named("failed"))


def _turned_green(diff: Diff, red: Results, control: Results) -> list[str]:
    """A crash, or a file that does not load, hides old tests too. Those did not turn green."""
    failed = [name for name in red.named("failed") if control.cases.get(name) != "skipped"]
    names_passes = bool(control.named("passed"))  # Jasmine names only failures and skips.
    failed = [name for name in failed if name in control.cases or not names_passes]
    counts = red.counts
    is_whole = counts and control.counts and counts.passed + counts.failed >= control.counts.passed
    if is_whole and not red.unloaded:
        return failed
    unseen = [name for name in control.named("passed") if name not in red.cases]
    return failed + new_tests(diff, unseen)


def new_tests(diff: Diff, names: list[str]) -> list[str]:
    """Those of the named tests that the work wrote."""
    texts = [FileText(file) for file in diff.files]
    new_words = {word for one in texts for word in _words(one.gained) - _words(one.before)}
    new_text = "\n".join(one.gained for one in texts)

    def is_new(name: str) -> bool:
        title = re.split(r"::| > ", name.partition("[")[0])[-1]
        return title.partition("/")[0] in new_words or (" " in title and title in new_text)

    return list(filter(is_new, names))


def _exercised(tests: list[str], red: Results, raised: Results, control: Results) -> list[str]:
    """Without those that only need the names, and with those that a missing name had hidden."""
    failed = [n for n in raised.named("failed") if control.cases.get(n) == "passed"]
    hidden = [name for name in failed if name not in red.cases] if red.unloaded else []
    return [name for name in tests if raised.cases.get(name) != "passed"] or hidden


def _failed_on_record(check: CheckRan | None) -> list[str]:
    """Only tests that failed by name count. Any other red may have been for want of a package."""
    if not (check and check.tests and check.tests.failed):
        return []
    tally = Tally()
    tally.feed(check.output_tail.encode())
    results = tally.results(check.exit)
    failed = results.named("failed")
    is_plain = len(failed) == check.tests.failed and not (results.missing_names or results.unloaded)
    return failed if is_plain else []


def _code_in(diff: Diff) -> list[FileText]:
    return list(filter(is_code, work_in(diff)))


def _defined(code: str) -> set[str]:
    return {"".join(groups) for groups in _DEFINED.findall(code)}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
