"""What a sender asks to have packed. Programs import it from here, so this name stays."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from itertools import chain
from os.path import relpath
from pathlib import Path
from shlex import quote
from typing import NamedTuple

import msgspec
from msgspec import Struct

from passdown.agents.tasks import private_section, private_task
from passdown.exports.packets import Contents
from passdown.handoff import archive
from passdown.handoff.arrivals import versions_in
from passdown.model.errors import BadInput, Refused
from passdown.model.event import Event
from passdown.model.files import HandoffAdopted, ListAdopted, LogAdopted
from passdown.model.masking import find_secret, mask
from passdown.model.packets import PacketOffered
from passdown.model.state import Task
from passdown.model.text import one_line, some
from passdown.plans import views
from passdown.store import attachments, files
from passdown.store.journal import Journal
from passdown.store.local import activity
from passdown.store.workspace import Workspace
from passdown.system.git import parcel
from passdown.system.git.code import printable
from passdown.system.git.history import Commit
from passdown.system.git.switchover import HandedOver
from passdown.system.git.workbench import SUBMODULE, Layers, Workbench, workbench
from passdown.system.places import CONFIG, FOLDER, JOURNAL


class Portable(Struct, kw_only=True, frozen=True):
    """Asks for the portable form. Paths are relative to the folder that the project was opened in.

    `leave_out` and `allow_secrets` hold files, folders or globs.
    """

    file: str | Path
    base: str | None = None  # A revision that the receiver has. By default, what the remotes have.
    whole_history: bool = False
    activity: bool = False
    leave_out: Sequence[str] = ()
    allow_secrets: Sequence[str] = ()


# Looks for secrets in all that is about to leave the sender's machine.

_SECRET_NAME = re.compile(r"(^|/)(\.env(\.(local|prod\w*))?|\.netrc|\.pgpass|[^/]+\.(p12|pfx))$")
# In source code, `connect(password=password)` passes a variable on.
_VARIABLE = re.compile(r"= *[A-Za-z_][\w.]*(?=[,()\[])")
_LEGIBLE = re.compile(rb"[\t\n\r -~]{14,}")


class Suspect(NamedTuple):
    path: str
    what: str
    can_leave_out: bool = False


def in_work(bench: Workbench, work: Layers) -> Iterator[Suspect]:
    for path in work.unfinished:
        old, *versions = (layer.get(path) for layer in work)
        before = old.id if old and old.mode != SUBMODULE else None
        for new in filter(None, dict.fromkeys(versions)):
            if new != old and (what := _in_change(bench, path, before, new.id)):
                yield Suspect(path.removeprefix(bench.inner), what, can_leave_out=True)
                break


def in_commits(
    bench: Workbench, commits: Iterable[Commit], is_ours: Callable[[str], bool]
) -> Iterator[Suspect]:
    """A file that a later commit removed is still in the bundle."""
    for commit in commits:
        message = bench.blob(commit.id).partition(b"\n\n")[2].decode(errors="replace")
        if what := _in_text(message):
            yield Suspect(commit.id[:7], f"{what} of its commit message")
        for path, change in commit.changes.items():
            is_new = change.after and not is_ours(path)
            if is_new and (what := _in_change(bench, path, change.before, change.after or "")):
                yield Suspect(path.removeprefix(bench.inner), f"{what}, in commit {commit.id[:7]}")


def in_events(events: Iterable[Event]) -> Iterator[Suspect]:
    """Other text was masked on its way in. Adopted text stays whole."""
    for event in events:
        fact = event.data
        if isinstance(fact, ListAdopted | LogAdopted | HandoffAdopted) and (
            what := _in_text(fact.text)
        ):
            yield Suspect(fact.path, f"{what}, as event {event.id[:7]} adopted it")


def require_none(suspects: Iterable[Suspect], is_allowed: Callable[[str], bool]) -> None:
    if not (found := [suspect for suspect in suspects if not is_allowed(suspect.path)]):
        return
    named = "; ".join(f"{one_line(s.path)} seems to hold {s.what}" for s in found[:5])
    more = f"; and {len(found) - 5} more" if len(found) > 5 else ""
    path = quote(one_line(found[0].path))
    remedy = f"Leave it out with `--leave-out {path}`" if found[0].can_leave_out else "Remove it"
    raise Refused(
        f"Nothing was exported: {named}{more}.",
        f"{remedy}, or send it anyway with `--allow-secret {path}`.",
        code="secret-found",
    )


def _in_change(bench: Workbench, path: str, before: str | None, after: str) -> str | None:
    """Only new lines count. The receiver has the others, or they are found where they came in."""
    known = set(_text(bench, before).splitlines()) if before else set()
    lines = ("" if line in known else line for line in _text(bench, after).splitlines())
    if what := _in_text("\n".join(lines)):
        return what
    return "secrets, by its name" if _SECRET_NAME.search(path) and not before else None


def _in_text(text: str) -> str | None:
    found = find_secret(text)
    if found and found[1] == "a secret setting":
        found = find_secret(_VARIABLE.sub("=$", text))
    return f"{found[1]} in line {found[0]}" if found else None


def _text(bench: Workbench, blob: str) -> str:
    """Of a binary or UTF-16 file, only what is legible."""
    content = bench.blob(blob)
    if b"\0" in content:
        content = b"\n".join(_LEGIBLE.findall(content.replace(b"\0", b"")))
    return content.decode(errors="replace")


# Chooses what goes into a portable form, and writes it.


class Cargo(Struct):
    """The code that travels."""

    parts: dict[str, Path] = {}
    head: str | None = None
    base: str | None = None
    commits: list[str] = []
    uncommitted: list[str] = []
    left_out: list[str] = []
    versions: HandedOver = {}


class Packer:
    """Takes the code first, with no lock held, and the events last."""

    def __init__(
        self, workspace: Workspace, request: Portable, cargo: Cargo, writer: archive.Writer
    ) -> None:
        self.cargo = cargo
        self._workspace = workspace
        self._request = request
        self._writer = writer
        self._task = Task()
        for name, path in cargo.parts.items():
            writer.add(name, path)

    def seals(self, journal: Journal) -> dict[str, str]:
        """For the offer, which must be the next event."""
        events = list(journal.events.after())
        is_allowed = _matcher(self._workspace, self._request.allow_secrets)
        require_none(in_events(events), is_allowed)
        if self._request.activity or self._workspace.config.share_prompts:
            self._task = private_task(self._workspace, journal.state)
        if self._task:
            self._writer.add(archive.TASK, msgspec.json.encode(self._task))
        parts = {name: part.sha256 for name, part in self._writer.parts.items()}
        return parts | {archive.EVENTS: archive.seal_of(events)}

    def finish(self, journal: Journal, event: Event, offer: PacketOffered) -> Contents:
        workspace, writer, cargo = self._workspace, self._writer, self.cargo
        groups = _journal_files(workspace, journal)
        writer.add(archive.TEXT, offer.text.encode())
        writer.add(archive.EVENTS, files.content_of(chain(*groups)))
        for path, content in views.projection(journal).views(workspace.config).items():
            inside = workspace.home.inside(path).relative_to(workspace.home.root)
            if path == workspace.config.handoff:
                content += private_section(self._task)
            writer.add(archive.VIEWS + inside.as_posix(), content)
        for each in attachments.of(chain(*groups)):
            if (kept := attachments.read(workspace.home, each)) is not None:
                writer.add(attachments.file_name(each), kept)
        if self._request.activity:
            entries = activity.read(workspace.local)
            writer.add(archive.ACTIVITY, msgspec.json.Encoder().encode_lines(entries))
        listing = archive.Manifest(
            format=archive.FORMAT,
            packet=event.id,
            project=journal.state.project,
            base=cargo.base,
            head=cargo.head,
            journal=[len(events) for events in groups],
            files=writer.parts,
        )
        if offer.signature:
            listing.signature = archive.sign(workspace, offer.project, listing)
            if not listing.signature:
                raise Refused(
                    "Only half of the packet was signed.", "Export it again.", code="unsigned"
                )
        writer.finish(listing)
        return Contents(
            file=printable(str(self._request.file)),
            bytes=(workspace.folder / self._request.file).stat().st_size,
            parts=[*writer.parts, archive.MANIFEST],
            events=journal.state.events,
            base=cargo.base,
            commits=cargo.commits,
            uncommitted=cargo.uncommitted,
            left_out=cargo.left_out,
        )


@contextmanager
def packing(workspace: Workspace, request: Portable, received: str | None) -> Iterator[Packer]:
    """`received` is the last commit of the packet that is being returned."""
    file = workspace.folder / request.file
    if file.suffix.lower() != ".zip" or file.is_dir() or not file.parent.is_dir():
        cause = f"Cannot write the portable form to {request.file}."
        raise BadInput(cause, "Name a .zip file in a folder that exists.")
    if file.exists() and file.stat().st_size and not archive.is_packet(file):
        raise Refused(
            f"{request.file} exists, and is no handoff packet.",
            "Name another file.",
            code="file-exists",
        )
    if request.base and request.whole_history:
        raise BadInput("--base and --whole-history exclude each other.", "Give one of them.")
    if not workspace.git.usable:
        workspace.tell("There is no git repository here, so the packet holds no code.")
        with archive.writing(file) as writer:
            yield Packer(workspace, request, Cargo(), writer)
        return
    with workbench(workspace.git) as bench:
        cargo = _load(workspace, bench, request, received)
        with archive.writing(file) as writer:
            yield Packer(workspace, request, cargo, writer)


def _load(workspace: Workspace, bench: Workbench, request: Portable, received: str | None) -> Cargo:
    own = (f"{JOURNAL}/", f"{FOLDER}/local/")
    own_views = workspace.config.views

    def is_ours(path: str) -> bool:
        """The events and the views travel on their own."""
        return (name := path.removeprefix(bench.inner)) in own_views or name.startswith(own)

    def names(paths: list[str]) -> list[str]:
        return [printable(path.removeprefix(bench.inner)) for path in paths]

    changed = [p for p, _ in bench.status() if p.startswith(bench.inner) and not is_ours(p)]
    changed = [p for p in dict.fromkeys(changed) if not archive.is_packet(bench.root / p)]
    left_out = _left_out(workspace, bench, changed, request.leave_out)
    carried = set(changed) - set(left_out)
    _require_small(bench, carried)
    work, span = bench.look(carried.__contains__), _span(workspace, bench, request, received)
    touched = [*work.unfinished, *(path for commit in span.commits for path in commit.changes)]
    if links := {path for layer in work for path in parcel.escapes(bench, layer, touched)}:
        raise Refused(
            f"{some(names(sorted(links)))} links to outside the project; receivers refuse that.",
            "Leave it out with --leave-out; if it is committed, push it first.",
            code="link-outside",
        )
    commits = workspace.track(span.commits, "Looking for secrets", len(span.commits))
    suspects = chain(in_work(bench, work), in_commits(bench, commits, is_ours))
    require_none(suspects, _matcher(workspace, request.allow_secrets))
    return Cargo(
        parcel.pack(bench, span, work),
        bench.head,
        next(iter(span.bases), None),
        [f"{commit.id[:7]} {one_line(mask(commit.subject), 100)}" for commit in span.commits],
        names(work.unfinished),
        names(left_out),
        versions_in(work),
    )


def _left_out(
    workspace: Workspace, bench: Workbench, changed: list[str], patterns: Sequence[str]
) -> list[str]:
    """What the sender named, and submodules and nested repositories, which no patch can hold."""
    names = {path: path.removeprefix(bench.inner) for path in changed}
    for pattern in patterns:
        if not any(map(_matcher(workspace, [pattern]), names.values())):
            raise BadInput(f"--leave-out {pattern} names no uncommitted file.", "See `git status`.")
    is_named = _matcher(workspace, patterns)
    return [p for p, name in names.items() if is_named(name) or _is_repository(bench, p)]


def _is_repository(bench: Workbench, path: str) -> bool:
    return not bench.is_file(path) and (bench.root / path / ".git").exists()


def _require_small(bench: Workbench, paths: set[str]) -> None:
    sizes = {path: (bench.root / path).lstat().st_size for path in paths if bench.is_file(path)}
    if sum(sizes.values()) > archive.MAX_UNPACKED_BYTES:
        largest = max(sizes, key=sizes.__getitem__).removeprefix(bench.inner)
        cause = f"The uncommitted work is over the limit of 1 GB; its largest file is {largest}."
        raise Refused(cause, "Leave it out with --leave-out.", code="packet-too-large")


def _span(
    workspace: Workspace, bench: Workbench, request: Portable, received: str | None
) -> parcel.Span:
    if request.whole_history:
        if bench.is_shallow:
            raise Refused(
                "This clone is shallow.", "Run `git fetch --unshallow` first.", code="shallow-clone"
            )
        return parcel.span(bench, None)
    if request.base:
        if not (base := bench.commit_id(request.base)):
            raise BadInput(f"--base {request.base} is no commit.", "See `git log`.")
        return parcel.span(bench, base)
    if bench.head is None:
        return parcel.span(bench, None)
    if not bench.has_unpushed_root(bench.head):
        return parcel.unpushed(bench)  # A remote has at least the first commit.
    if received and (base := bench.commit_id(received)) and bench.is_ancestor(base, bench.head):
        return parcel.span(bench, base)
    # With no remote, every commit is on none. The history from before passdown stays behind.
    set_up = bench.first_commit_of(bench.inner + CONFIG, bench.head) or bench.head
    base = bench.commit_id(f"{set_up}^") or set_up
    workspace.tell(
        f"No remote has this branch's history, so the commits after {base[:7]} go in."
        " --base and --whole-history choose others."
    )
    return parcel.span(bench, base)


def _journal_files(workspace: Workspace, journal: Journal) -> list[list[Event]]:
    """The events of each file in view, and of the one that the publish is about to write."""
    home = workspace.home
    names = sorted(name for folder in files.folders(home) for name in files.in_folder(home, folder))
    groups = [journal.events.in_file(name) for name in names]
    written = {event.id for event in chain(*groups)}
    groups.append(
        [event for event in journal.events.pending(in_view=True) if event.id not in written]
    )
    return [events for events in groups if events]


def _matcher(workspace: Workspace, patterns: Sequence[str]) -> Callable[[str], bool]:
    """Messages name files from the root, and a shell completes them from the caller's folder."""
    root = workspace.home.root
    typed = {*patterns, *(Path(relpath(workspace.folder / p, root)).as_posix() for p in patterns)}
    return lambda path: any(
        pattern in (path, ".") or path.startswith(f"{pattern}/") or fnmatchcase(path, pattern)
        for pattern in typed
    )
