"""What can happen. Each class is the `data` of one type of event, and a module here registers it.

These are a stored format: add optional fields and new types, and never change the rest.
A `feature` field holds the id of the event that added the feature, because the ids that people
see can collide across branches.
"""

from passdown.store.model.event import Fact as Fact
from passdown.store.model.facts.files import *
from passdown.store.model.facts.findings import *
from passdown.store.model.facts.marks import *
from passdown.store.model.facts.packets import *
from passdown.store.model.facts.plan import *
from passdown.store.model.facts.plan_files import *
from passdown.store.model.facts.redactions import *
from passdown.store.model.facts.sessions import *
from passdown.store.model.facts.signatures import *
from passdown.store.model.facts.verdicts import *

TYPES: dict[str, type[Fact]] = {kind.TYPE: kind for kind in Fact.__subclasses__() if kind.TYPE}
