"""Every type of event, by its name. The everyday commands do without this module."""

from passdown.model import (  # noqa: F401 - importing a subject registers its events.
    checks,
    features,
    files,
    findings,
    landings,
    loosening,
    marks,
    notes,
    packets,
    plan_files,
    proposals,
    rechecks,
    redactions,
    reviews,
    sessions,
    signatures,
    verdicts,
)
from passdown.model.event import Fact

TYPES: dict[str, type[Fact]] = {kind.TYPE: kind for kind in Fact.__subclasses__() if kind.TYPE}
