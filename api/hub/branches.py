"""What a lone work tree, which has no hub, knows of its own other branches."""

from passdown.api.hub.leases import on_board
from passdown.api.workspace import Workspace
from passdown.store import clock
from passdown.store.hub.clone import Clone
from passdown.store.hub.survey import Survey
from passdown.store.journal.journal import Journal
from passdown.store.model.facts import FeatureFailed, FeaturePassed
from passdown.store.model.state import Feature
from passdown.store.model.team import MERGE_SECONDS, Board, marks_of, standings


def board(workspace: Workspace, journal: Journal) -> Board:
    """One with the passes that wait for a merge, and nothing else."""
    state, events = (
        journal.state,
        journal.table.events(FeaturePassed, FeatureFailed, everything=True),
    )
    survey = Survey(Clone.around(str(workspace.home.root)), state.project or "unknown")
    marks = (mark for event in events for mark in marks_of(event, survey.origin))
    found = Board()
    for key, standing in standings(marks, clock.ago(MERGE_SECONDS)).items():
        if (feature := state.feature(key)) and not feature.passes:
            found.standings[key] = standing
    survey.forget_abandoned_passes(found)
    return found


def unpassed(
    workspace: Workspace, journal: Journal, choices: list[Feature], insist: bool
) -> list[Feature]:
    """The choices that have passed on no other branch. One that was named is only warned of."""
    leases = on_board(workspace, journal, board(workspace, journal), None)
    if not insist:
        return [feature for feature in choices if not leases.unmerged_pass(feature)]
    if mark := leases.unmerged_pass(choices[0]):
        workspace.tell(f"{choices[0].id} has passed on branch {mark.branch}, which is not merged.")
    return choices
