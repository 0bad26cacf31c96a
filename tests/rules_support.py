"""Given, when, then, on the pure model."""

import pytest

from passdown.model.checks import RecordCheck
from passdown.model.codec import seal
from passdown.model.config import Config
from passdown.model.decide import Context, decide
from passdown.model.errors import Refused
from passdown.model.event import Actor
from passdown.model.evolve import evolve
from passdown.model.features import Fields
from passdown.model.marks import Fail, Pass
from passdown.model.masking import Masker
from passdown.model.plan import AdoptPlan
from passdown.model.proofs import Proof
from passdown.model.screen import Door
from passdown.model.sessions import End, Start
from passdown.model.state import State

screened = Door(Masker()).screened
PERSON, AGENT = Actor("lead"), Actor("codex", agent=True)


class Story:
    """A project with F01 to F03, of which F03 has the verify command `./t`."""

    def __init__(self, **settings):
        self.state, self.config, self.session, self.events = State(), Config(**settings), None, {}
        plan = {"F01": Fields("Borrow"), "F02": Fields("Renew"), "F03": Fields("Pay", verify="./t")}
        self.given(AdoptPlan(plan))

    def when(self, command, actor=AGENT, by_hand=False):
        return decide(self.state, command, Context(actor, self.config, self.session, "w", by_hand))

    def given(self, command, actor=AGENT, by_hand=False):
        """Returns the id of the last event."""
        for fact in self.when(command, actor, by_hand):
            where = {"session": self.session, "branch": None, "parents": self.state.heads}
            event = seal(screened(fact), clock=self.state.events, at="", actor=actor, **where)
            evolve(self.state, event)
            self.events[event.id] = event
        return self.state.heads[-1]

    def start(self, feature=None):
        self.session = f"{self.state.last_number + 1}-abc"
        self.given(Start(ritual=True, feature=feature and self.key(feature)))

    def check(self, feature, command="./t", exit=0, fingerprint="now", **more):
        ran = {"command": command, "exit": exit, "fingerprint": fingerprint} | more
        ran.setdefault("proof", Proof("proved", [f"test_{feature}"]) if exit == 0 else None)
        return self.given(RecordCheck(feature=self.key(feature), **ran))

    def pass_of(self, feature, **more):
        """The command, as the API would hand it over."""
        check = self.state.find(feature).check
        latest = self.events[check.event].data if check else None
        recent = [e.data for e in self.events.values() if e.type == "check.ran"]
        return Pass(feature, "seen", check=latest, fingerprint="now", recent=recent, **more)

    def stick(self, feature):
        for _ in range(3):
            self.start(feature)
            self.given(Fail(feature, "no"))
            self.given(End(said=["tried"], next=["again"]))

    def key(self, feature):
        return self.state.find(feature).key


def types(facts):
    return [fact.TYPE for fact in facts]


def refused(code):
    """A block that must raise the refusal with this code."""
    return pytest.raises(Refused, check=lambda error: error.code == code)
