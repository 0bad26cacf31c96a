"""The experiment behind a proof: today's tests, on the code from before the work."""

from msgspec import Struct

from passdown.evidence.running import Job
from passdown.model.config import Config
from passdown.model.proofs import Proof
from passdown.system.git.repository import Repository


class Experiment(Struct, kw_only=True):
    """A check, and the work that it is to prove. It needs no journal."""

    git: Repository
    config: Config
    job: Job
    before: str | None  # The commit on which the work began.
    after: str | None = None  # The commit that ends the work. None for the work tree.
    paths: frozenset[str] | None = None  # The work, if not all that changed between the two.
    wording: str = ""  # What the feature asks for.
    spent: frozenset[str] = frozenset()  # Tests that prove other features.


def prove(experiment: Experiment) -> Proof:
    return Proof("unknown", detail="no experiment was made")
