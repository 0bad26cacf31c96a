"""The alarm outside the agents. It takes no lock, and writes to no journal and no hub."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from passdown.api.hub import elsewhere
from passdown.api.hub.link import Link
from passdown.api.signatures.breaches import credible
from passdown.api.team import incidents, workers
from passdown.api.workspace import Workspace
from passdown.exports.inbox import InboxItem, item_of, write_inbox
from passdown.exports.team import Trouble, write_problems
from passdown.store import settings
from passdown.store.hub.errors import HubFailed
from passdown.store.hub.survey import Survey
from passdown.store.journal import files
from passdown.store.local.loops import Loop
from passdown.store.local.presence import Presence
from passdown.store.model.errors import BadInput, PassdownError
from passdown.store.model.matters import BEARING_FACTS, Overview
from passdown.store.model.state import is_session
from passdown.store.model.team import Board
from passdown.store.model.text import some


class Watch(Struct):
    problems: list[Trouble]
    text: str
    delivery: str | None = None  # alarm, recovery, inbox or failed; None if nothing was due.
    inbox: list[InboxItem] = []  # The new items.


def watchdog(
    workspace: Workspace,
    interval: float | None,
    command: str | None,
    url: str | None,
    inbox: bool = False,
) -> Watch:
    if interval is not None and not interval > 0:
        raise BadInput("The interval must be above zero.", "Give it in seconds.")
    link = Link(workspace, elsewhere.configured_hub(workspace), url)
    in_project = workspace.home.is_set_up() or not link.url
    problems = list(_in_project(link, interval) if in_project else _on_hub(link, interval))
    watch = Watch(problems, write_problems(problems))
    if command:
        watch.delivery = incidents.follow(link, problems, command)
    if inbox:
        watch.inbox, delivery = incidents.announce(link, dict(_waiting(link, in_project)), command)
        watch.delivery = delivery if delivery == "failed" else watch.delivery or delivery
    if watch.inbox:
        watch.text = f"{watch.text}\n{write_inbox(watch.inbox)}".lstrip()
    return watch


def dismiss(workspace: Workspace, name: str, url: str | None) -> str:
    link = Link(workspace, elsewhere.configured_hub(workspace), url)
    if workspace.home.is_set_up():
        survey = link.survey(elsewhere.project_of(link))
        boards = {survey.project: link.exchange(survey, lambda board: board)}
        for tree in survey.trees:
            for loop in Loop.all(str(tree.home.local)):
                if loop.id == name:
                    loop.remove()
    else:
        with link.hub() as hub:
            boards = {project: hub.board(project) for project in hub.projects()}
    found = [
        (project, id)
        for project, board in boards.items()
        for id in [*board.workers, *(loop.id for loop in board.loops)]
        if id == name or is_session(name, id)
    ]
    if len(found) != 1:
        cause = (
            f"{name} could be {some([id for _, id in found])}." if found else f"No {name} is open."
        )
        raise BadInput(cause, "Name it as `passdown watchdog` does.")
    with link.hub() as hub:
        hub.dismiss(*found[0])
    return found[0][1]


def _waiting(link: Link, in_project: bool) -> Iterator[tuple[str, InboxItem]]:
    """The inbox, less its quiet workers: those are problems, as a hub that fails is."""
    projects = []
    if in_project:
        events = elsewhere.events_of(link, elsewhere.project_of(link), BEARING_FACTS)
        projects.append(credible(link.workspace.git, events, lambda event: False))
    else:
        with suppress(HubFailed), link.hub() as hub:
            projects += [hub.events_of(project, BEARING_FACTS) for project in hub.projects()]
    for whole in map(Overview, projects):
        for matter in whole.matters():
            key = matter.raised.id + (matter.feature.key[:7] if matter.feature else "")
            yield key, item_of(whole, matter)


def _on_hub(link: Link, interval: float | None) -> Iterator[Trouble]:
    try:
        with link.hub() as hub:
            for project, name in hub.projects().items():
                yield from _on_board(hub.board(project), name, interval)
    except HubFailed as error:
        yield _unreadable("hub", "", str(error))


def _in_project(link: Link, interval: float | None) -> Iterator[Trouble]:
    home = link.workspace.home
    name = home.root.name.encode(errors="replace").decode()
    try:
        interval = interval or settings.load(home, link.workspace.tell).heartbeat_interval
    except (PassdownError, OSError) as error:
        yield _unreadable("journal", name, str(error))
    survey = link.survey(elsewhere.project_of(link))
    try:
        board = workers.look(link, survey)
    except (HubFailed, OSError) as error:
        yield _unreadable("hub", name, str(error))
        board = _without_hub(survey)
    yield from _on_board(board, name, interval)
    yield from (_unreadable("journal", name, trouble) for trouble in _damage(link, survey))


def _without_hub(survey: Survey) -> Board:
    """This clone's own workers. The hub's last word still says which of them were replaced."""
    board = survey.remembered()
    board.workers = {session: w for session, w in board.workers.items() if w.lost_to}
    with suppress(OSError):
        survey.update(board)
    return board


def _on_board(board: Board, project: str, interval: float | None) -> Iterator[Trouble]:
    for worker in sorted(board.workers.values(), key=lambda w: (w.feature or "", w.session)):
        if worker.is_quiet(interval) and not worker.lost_to:
            yield Trouble(
                "quiet",
                project,
                session=worker.session,
                agent=worker.agent,
                feature=worker.feature,
                branch=worker.branch,
                last_step=worker.last_step,
                detail=worker.cut or "",
                host=worker.host,
                path=worker.path,
                heartbeat_age=round(worker.heartbeat_age, 1),
                interval=interval or worker.interval,
            )
    for loop in board.loops:
        is_dead = loop.state == "dead" or loop.heartbeat_age > 2 * (interval or loop.interval)
        if is_dead or loop.state == "waiting":
            yield Trouble(
                "loop-dead" if is_dead else "loop-waiting",
                project,
                loop=loop.id,
                detail=loop.detail,
                host=loop.host,
                path=loop.path,
                heartbeat_age=round(loop.heartbeat_age, 1),
                interval=interval or loop.interval,
            )


def _damage(link: Link, survey: Survey) -> Iterator[str]:
    for tree in survey.trees:
        if tree.home.root == link.workspace.home.root:
            tree.examine()
        if tree.trouble:
            yield f"{tree.trouble}. Run `passdown rebuild` there."
        elif tree.project is None and Presence.all(str(tree.home.local)):
            yield f"{tree.home.database} has lost its events. Run `passdown rebuild` there."
    home = link.workspace.home
    try:
        for folder in files.folders(home):
            for name in files.in_folder(home, folder):
                with suppress(FileNotFoundError):  # git is switching branches.
                    if not files.is_named(name, (home.journal / name).read_bytes()):
                        yield f"{files.path_of(name)} is damaged. Run `passdown rebuild`."
                        return
    except OSError as error:
        yield f"{error.filename} cannot be read: {error.strerror}."


def _unreadable(what: str, project: str, why: str) -> Trouble:
    return Trouble(f"{what}-unreadable", project, detail=why.encode(errors="replace").decode())
