"""Proves a pass after the fact, by making the experiment on the commits that hold its work."""

from contextlib import ExitStack

from passdown.evidence.diffs.signs import accusations
from passdown.evidence.pass_commits import NoSpan, Span, Ticks, since_pass
from passdown.evidence.proof import Experiment, Trials, new_tests, prove_with_old_tests
from passdown.evidence.red_tests import is_named_for_another
from passdown.evidence.reruns import RecordedCommand, plan_command
from passdown.evidence.running import Job
from passdown.model.checks import CheckRan
from passdown.model.event import Event
from passdown.model.marks import FeaturePassed, spent_tests
from passdown.model.masking import MASK
from passdown.model.proofs import Proof
from passdown.model.rechecks import ProofTried, ProvePass, can_be_proved
from passdown.model.sessions import SessionStarted
from passdown.model.shell.checks import flaw, is_same_command
from passdown.model.state import Doubt, Feature
from passdown.model.text import one_line
from passdown.store.journal import Journal
from passdown.store.workspace import Workspace
from passdown.system.git.code import printable
from passdown.system.git.history import History


def written_for(workspace: Workspace, feature: Feature, job: Job, tests: list[str]) -> list[str]:
    """Those of the tests, or of the test files, that came with the feature's tick."""
    with workspace.journal() as journal:
        state = journal.state
    with History(workspace.home.root) as history:
        ticks = Ticks(history, workspace.config, state)
        work = Experiment(git=workspace.git, config=workspace.config, job=job, before=None)
        if ticks.is_committed(feature):
            try:
                work.before, work.after, work.paths = ticks.span(feature)
            except NoSpan:
                return []
        else:
            work.before = workspace.git.head()
    diff = Trials(work, ExitStack()).diff
    added = [file.path for file in diff.files if not file.before and file.path in tests]
    spent = spent_tests(state, feature)
    return [
        name
        for name in new_tests(diff, tests) + added
        if name not in spent and not is_named_for_another(name, state, feature)
    ]


class LateProver:
    """`due` has the command for each of the features that can be proved, by key."""

    def __init__(
        self, workspace: Workspace, history: History, journal: Journal, features: list[Feature]
    ) -> None:
        self.due: dict[str, RecordedCommand] = {}
        self._workspace = workspace
        self._history = history
        self._ticks = Ticks(history, workspace.config, journal.state)
        self._marks: dict[str, Event] = {}
        if not (workspace.config.prove and workspace.git.usable):
            return
        tried = (event.data for event in journal.events.select(ProofTried))
        self._tried = {(t.mark, t.command): t for t in tried if isinstance(t, ProofTried)}
        for feature in filter(can_be_proved, features):
            mark = journal.events.get(feature.best_pass.event) if feature.best_pass else None
            if mark and (command := self._command(journal, feature, mark)):
                self.due[feature.key], self._marks[feature.key] = command, mark

    def _command(self, journal: Journal, feature: Feature, mark: Event) -> RecordedCommand | None:
        """The plan's, unless the experiment with it has had its answer."""
        check = (
            journal.events.get(mark.data.check) if isinstance(mark.data, FeaturePassed) else None
        )
        ran = check.data if check and isinstance(check.data, CheckRan) else None
        text = plan_command(self._workspace, feature, ran)
        if not text or MASK in text or flaw(text):
            return None
        if ran and not is_same_command(ran.command, text):
            ran = None
        earlier = self._tried.get((mark.id, text)) or ran
        if earlier and earlier.proof and earlier.proof.outcome in ("green-before", "not-exercised"):
            return None
        return RecordedCommand(text, report=ran.report if ran else None, is_verify=True)

    def prove(self, feature: Feature, timeout: float, wrapper: str) -> Proof:
        workspace, mark, command = self._workspace, self._marks[feature.key], self.due[feature.key]
        with workspace.journal() as journal:
            spent = spent_tests(journal.state, feature)
            try:
                span = self._span(journal, feature, mark)
            except NoSpan as why:
                return Proof("unknown", detail=str(why))
        experiment = Experiment(
            git=workspace.git,
            config=workspace.config,
            job=command.job(workspace.home.root, feature, timeout, wrapper),
            before=span.before,
            after=span.after,
            paths=span.paths,
            wording="\n".join([feature.description, *feature.steps]),
            spent=spent,
        )
        proof, old_tests = prove_with_old_tests(experiment)
        # Nobody has looked at what the commits of a tick did to the tests, as `pass` would have.
        found = accusations(Trials(experiment, ExitStack()).diff, old_tests) if proof.holds else []
        mask = workspace.secrets().mask
        doubts = [Doubt(kind, one_line(mask(printable(said)), 300)) for _, kind, said in found]
        earlier = self._tried.get((mark.id, command.text))
        if not (earlier and earlier.proof == proof):
            tried = ProvePass(
                feature.key, mark.id, command.text, span.before, span.after, proof, doubts
            )
            with workspace.transaction(publish=True) as tx:
                tx.join_session()
                tx.execute(tried)
        return proof

    def _span(self, journal: Journal, feature: Feature, mark: Event) -> Span:
        """A pass with a check names its files. Of any other, only the plan's ticks tell."""
        passed = mark.data
        starts = journal.events.select(SessionStarted, session=mark.session) if mark.session else ()
        start = next((e.data for e in starts if isinstance(e.data, SessionStarted)), None)
        if not (isinstance(passed, FeaturePassed) and passed.grade == "checked" and start):
            return self._ticks.span(feature)
        if not passed.files:
            if start.ritual and not passed.run:
                raise NoSpan("its session changed no code")
            return self._ticks.span(feature)  # The work came before the session opened.
        line = since_pass(self._history, passed)
        if not (line and start.head and self._history.commit_id(start.head)):
            raise NoSpan("this clone lacks the commit on which its work began")
        if line[0].id == start.head:
            raise NoSpan("no commit holds its work yet")
        return Span(start.head, line[0].id, frozenset(passed.files))
