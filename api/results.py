"""What the methods of `Project` take and return. `passdown.api` exports all of these.

Importing this loads every use case, so passdown's own commands never do.
"""

from passdown.api.handoff.packing import Portable as Portable
from passdown.api.loop.checks import Checked as Checked
from passdown.api.loop.commits import Committed as Committed
from passdown.api.loop.end import Ended as Ended
from passdown.api.loop.marks import Marked as Marked
from passdown.api.loop.notes import Recorded as Recorded
from passdown.api.loop.start import Occupied as Occupied, Started as Started
from passdown.api.plan.changes import Changed as Changed
from passdown.api.recovery.rebuild import Rebuilt as Rebuilt
from passdown.api.recovery.verify import Verified as Verified
from passdown.api.redaction.redact import Redacted as Redacted
from passdown.api.redaction.search import Match as Match
from passdown.api.team.results import Result as Result
from passdown.api.team.watchdog import Watch as Watch
from passdown.api.team.workers import Beat as Beat, Synced as Synced, TeamStatus as TeamStatus
from passdown.exports.adoption import (
    Imported as Imported,
    Initialized as Initialized,
    Order as Order,
)
from passdown.exports.agents.reports import (
    Installed as Installed,
    ToolCheck as ToolCheck,
    Uninstalled as Uninstalled,
)
from passdown.exports.audit.report import (
    Acceptance as Acceptance,
    Amendment as Amendment,
    Claim as Claim,
    FeatureRow as FeatureRow,
    Finding as Finding,
    Report as Report,
    SessionRow as SessionRow,
    Spent as Spent,
)
from passdown.exports.blame import Blame as Blame
from passdown.exports.digest import Digest as Digest, Happening as Happening, Spending as Spending
from passdown.exports.inbox import InboxItem as InboxItem
from passdown.exports.packets.reports import (
    Answered as Answered,
    Applied as Applied,
    Checkout as Checkout,
    Contents as Contents,
    Packet as Packet,
    PacketRow as PacketRow,
)
from passdown.exports.recheck import Recheck as Recheck, Rechecked as Rechecked, Run as Run
from passdown.exports.resume.conversation import ShellCall as ShellCall
from passdown.exports.resume.report import GitNow as GitNow, Resumed as Resumed
from passdown.exports.run import RunResult as RunResult
from passdown.exports.team import Trouble as Trouble
from passdown.exports.views.cards import FullCard as FullCard
from passdown.exports.views.history import LogEntry as LogEntry
from passdown.exports.views.plans import PlanRow as PlanRow
from passdown.exports.views.status import (
    Card as Card,
    Item as Item,
    LatestEntry as LatestEntry,
    Reply as Reply,
    Seen as Seen,
    Status as Status,
    Work as Work,
)
from passdown.store.model.task import Task as Task, Todo as Todo
from passdown.store.model.team import RunLoop as RunLoop, Worker as Worker
from passdown.store.model.tokens import Tokens as Tokens
from passdown.store.recovery.problem import Problem as Problem
