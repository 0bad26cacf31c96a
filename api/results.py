"""What the methods of `Project` take and return. `passdown.api` exports all of these.

Importing this loads every use case, so passdown's own commands never do.
"""

from passdown.agents.conversation import ShellCall as ShellCall
from passdown.agents.install import (
    Installed as Installed,
    ToolCheck as ToolCheck,
    Uninstalled as Uninstalled,
)
from passdown.agents.resume_text import GitNow as GitNow, Resumed as Resumed
from passdown.evidence.checks import Checked as Checked
from passdown.evidence.marks import Marked as Marked
from passdown.exports.adoption import (
    Imported as Imported,
    Initialized as Initialized,
    Order as Order,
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
from passdown.exports.features import FullCard as FullCard, PlanRow as PlanRow
from passdown.exports.history import LogEntry as LogEntry
from passdown.exports.inbox import InboxItem as InboxItem, Present as Present
from passdown.exports.packets import (
    Answered as Answered,
    Applied as Applied,
    Checkout as Checkout,
    Contents as Contents,
    Packet as Packet,
    PacketRow as PacketRow,
)
from passdown.exports.recheck import (
    Blame as Blame,
    Recheck as Recheck,
    Rechecked as Rechecked,
    Run as Run,
)
from passdown.exports.report import Digest as Digest, Happening as Happening, Spending as Spending
from passdown.exports.status import (
    Card as Card,
    Item as Item,
    LatestEntry as LatestEntry,
    Reply as Reply,
    Seen as Seen,
    Status as Status,
    Work as Work,
)
from passdown.exports.team import Trouble as Trouble
from passdown.exports.why import Choice as Choice, Origin as Origin, Reason as Reason, Why as Why
from passdown.fleet.stops import RunResult as RunResult
from passdown.handoff.packer import Portable as Portable
from passdown.model.present import Action as Action, FeatureNow as FeatureNow, Tally as Tally
from passdown.model.proofs import Proof as Proof
from passdown.model.sessions import Tokens as Tokens
from passdown.model.state import Task as Task, Todo as Todo
from passdown.model.team import RunLoop as RunLoop, Worker as Worker
from passdown.plans.features import Changed as Changed
from passdown.sessions.commits import Committed as Committed
from passdown.sessions.done import Done as Done
from passdown.sessions.end import Ended as Ended
from passdown.sessions.notes import Recorded as Recorded
from passdown.sessions.rebuild import Rebuilt as Rebuilt
from passdown.sessions.redact import Match as Match, Redacted as Redacted
from passdown.sessions.start import Occupied as Occupied, Started as Started
from passdown.sessions.verify import Verified as Verified
from passdown.sessions.workers import Beat as Beat, TeamStatus as TeamStatus
from passdown.store.recovery.problem import Problem as Problem
from passdown.team.results import Result as Result
from passdown.team.sync import Synced as Synced
from passdown.team.watchdog import Watch as Watch
