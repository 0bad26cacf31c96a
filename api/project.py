"""The one object behind the command line, the hooks and the MCP server."""

from passdown.api.adoption import Adoption
from passdown.api.agents import Agents
from passdown.api.audit import Audit
from passdown.api.handoff import Handoffs
from passdown.api.loop import Loop
from passdown.api.plan import Plan
from passdown.api.recovery import Recovery
from passdown.api.replay import Replay
from passdown.api.team import Team


class Project(Adoption, Loop, Plan, Replay, Recovery, Audit, Handoffs, Agents, Team):
    """A passdown project, with a method for each command. Get one from `Project.open(path)`.

    It holds nothing open between calls, so it may be kept for as long as you like.
    """
