"""The one object behind the command line, the hooks and the MCP server."""

from passdown.api.project.adoption import AdoptionMethods
from passdown.api.project.agents import AgentsMethods
from passdown.api.project.audit import AuditMethods
from passdown.api.project.handoff import HandoffsMethods
from passdown.api.project.inbox import InboxMethods
from passdown.api.project.loop import LoopMethods
from passdown.api.project.plan import PlanMethods
from passdown.api.project.recheck import RecheckMethods
from passdown.api.project.recovery import RecoveryMethods
from passdown.api.project.replay import ReplayMethods
from passdown.api.project.run import RunMethods
from passdown.api.project.team import TeamMethods


class Project(
    AdoptionMethods,
    LoopMethods,
    PlanMethods,
    InboxMethods,
    ReplayMethods,
    RecoveryMethods,
    AuditMethods,
    RecheckMethods,
    HandoffsMethods,
    AgentsMethods,
    RunMethods,
    TeamMethods,
):
    """A passdown project, with a method for each command. Get one from `Project.open(path)`.

    It holds nothing open between calls, so it may be kept for as long as you like.
    """
