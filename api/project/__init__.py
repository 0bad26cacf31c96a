"""The one object behind the command line, the hooks and the MCP server."""

from passdown.api.project.adoption import Adoption
from passdown.api.project.agents import Agents
from passdown.api.project.audit import Audit
from passdown.api.project.handoff import Handoffs
from passdown.api.project.loop import Loop
from passdown.api.project.plan import Plan
from passdown.api.project.recovery import Recovery
from passdown.api.project.replay import Replay
from passdown.api.project.run import Unattended
from passdown.api.project.team import Team


class Project(Adoption, Loop, Plan, Replay, Recovery, Audit, Handoffs, Agents, Unattended, Team):
    """A passdown project, with a method for each command. Get one from `Project.open(path)`.

    It holds nothing open between calls, so it may be kept for as long as you like.
    """
