"""`install` and `uninstall`. Every change is worked out before the first file is written."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec import json

from passdown.api.vendors import TOOLS, vendor_named
from passdown.api.workspace import Workspace
from passdown.exports.agents.pieces import Addition, Setting
from passdown.exports.agents.reports import Installed, ToolCheck, Uninstalled
from passdown.exports.agents.setup import Setup
from passdown.store.disk import replace_file
from passdown.store.local import hook_marks
from passdown.store.local.slot import Slot
from passdown.store.model.errors import BadInput

MOMENTS = ("start", "prompt", "before", "after", "compact", "stop", "cut")
_EXISTED = "(itself)"  # In a receipt: the file or folder was there before us.
_HAD_TEXT = "(text)"


class Draft:
    """The project's settings files, as they will be."""

    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.home.root
        self._before: dict[str, str] = {}
        self._after: dict[str, str] = {}
        # What each file held before our first change, of the things that uninstall would remove.
        self._slot = Slot(workspace.local, "installed.json")
        self._receipt = self._slot.load(dict[str, list[str]]) or {}

    def read(self, path: str) -> str:
        name = self.name(path)
        if name not in self._before:
            try:
                self._before[name] = (self._root / name).read_bytes().decode()
            except FileNotFoundError:
                self._before[name] = ""
            except UnicodeDecodeError:
                raise BadInput(f"{path} is not UTF-8.", "Convert it and try again.") from None
            except (IsADirectoryError, NotADirectoryError) as error:
                raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
        return self._after.get(name, self._before[name])

    def name(self, path: str) -> str:
        """Links are followed: CLAUDE.md often is one, to AGENTS.md."""
        return Path(os.path.relpath(os.path.realpath(self._root / path), self._root)).as_posix()

    def remember(self, pieces: Iterable[Addition]) -> None:
        found: dict[str, list[str]] = {}
        for piece in pieces:
            name = self.name(piece.path)
            text = self.read(name)
            found.setdefault(name, []).extend([*piece.found(text), _HAD_TEXT] if text else [])
            for place in (Path(name), *Path(name).parents[:-1]):
                existed = [_EXISTED] if (self._root / place).exists() else []
                found.setdefault(place.as_posix(), []).extend(existed)
        self._receipt = {name: sorted(set(kept)) for name, kept in found.items()} | self._receipt

    def add(self, piece: Addition) -> None:
        if (name := self.name(piece.path)).startswith("../"):
            cause = f"{piece.path} leads out of the project, and install changes nothing there."
            raise BadInput(cause, "Replace the link with a file of the project's own.")
        self._after[name] = piece.add(self.read(name))

    def remove(self, piece: Addition) -> None:
        name = self.name(piece.path)
        kept = self._receipt.get(name, [])
        if name.startswith("../") or "passdown" not in self._original(name):
            return
        text = self.read(name)
        rest = piece.remove(text, kept)
        emptied = rest != text and isinstance(piece, Setting) and rest.strip() == "{}"
        self._after[name] = "" if emptied and _HAD_TEXT not in kept else rest

    def save(self) -> list[str]:
        """Writes the files that changed, and returns their names."""
        changed = [name for name, text in self._after.items() if text != self._before[name]]
        for name in changed:
            if self._after[name] or _EXISTED in self._receipt.get(name, []):
                (path := self._root / name).parent.mkdir(parents=True, exist_ok=True)
                replace_file(path, self._after[name].encode(), path.parent)
            else:
                self._delete(Path(name))
            if "passdown" not in self._after[name]:
                self._receipt.pop(name, None)
        if Path(self._slot.path).parent.is_dir():
            self._slot.write(json.encode(self._receipt))
        return changed

    def _original(self, name: str) -> str:
        self.read(name)
        return self._before[name]

    def _delete(self, path: Path) -> None:
        (self._root / path).unlink()
        with suppress(OSError):  # A folder that holds anything else stays.
            for folder in path.parents[:-1]:
                if _EXISTED not in self._receipt.get(folder.as_posix(), []):
                    (self._root / folder).rmdir()


def install(workspace: Workspace, tools: Sequence[str], mcp: bool) -> Installed:
    if not tools:
        raise BadInput("No tool is named.", f"Name one or more of: {', '.join(TOOLS)}.")
    workspace.require_project()
    workspace.home.make_local()
    draft, trust = Draft(workspace), {}
    for tool in _known(tools):
        setup = _setup(tool, draft.read)
        if not _has_hooks(setup, draft):
            draft.remember(setup.pieces(mcp=True))
        for piece in setup.pieces(mcp=mcp):
            draft.add(piece)
        trust[tool] = vendor_named(tool).trust + " Approve the MCP server if it asks." * mcp
    return Installed(draft.save(), trust, on_path=shutil.which("passdown") is not None)


def uninstall(workspace: Workspace, tools: Sequence[str]) -> Uninstalled:
    draft = Draft(workspace)
    leaving = _known(tools) or _mentioned(draft)
    staying = [_setup(tool, draft.read) for tool in _mentioned(draft) if tool not in leaving]
    shared = {
        draft.name(piece.path)
        for setup in staying
        if _has_hooks(setup, draft)
        for piece in (setup.rules, setup.mcp)
    }
    for tool in leaving:
        for piece in _setup(tool, draft.read).pieces(mcp=True):
            if draft.name(piece.path) not in shared:
                draft.remove(piece)
    return Uninstalled(draft.save())


def check(workspace: Workspace, tools: Sequence[str]) -> list[ToolCheck]:
    """The named tools, or else each that has any hook of ours."""
    draft = Draft(workspace)
    setups = {tool: _setup(tool, draft.read) for tool in _known(tools) or _mentioned(draft)}
    return [
        _check(tool, setup, draft, workspace.local)
        for tool, setup in setups.items()
        if tools or _has_hooks(setup, draft)
    ]


def _setup(tool: str, read: Callable[[str], str]) -> Setup:
    vendor = vendor_named(tool)
    vendor.set_up(setup := Setup(tool, vendor.hooks_file, read))
    return setup


def _check(tool: str, setup: Setup, draft: Draft, local: str) -> ToolCheck:
    def lacks(piece: Addition) -> bool:
        return not piece.is_in(draft.read(piece.path))

    missing = [p.keys[-1] if isinstance(p, Setting) else p.path for p in setup.hooks if lacks(p)]
    times = {moment: hook_marks.fired(local, tool, moment).touched_at() for moment in MOMENTS}
    failure = hook_marks.failure(local, tool)
    return ToolCheck(
        tool=tool,
        installed=not missing,
        missing=missing if len(missing) < len(setup.hooks) else [setup.hooks[0].path],
        rules=not lacks(setup.rules),
        mcp=not lacks(setup.mcp),
        on_path=shutil.which("passdown") is not None,
        fired={moment: _stamp(at) for moment, at in times.items() if at},
        failure=f"{_stamp(at)} {failure.text()}" if (at := failure.touched_at()) else None,
        trust=vendor_named(tool).trust,
    )


def _mentioned(draft: Draft) -> list[str]:
    """The tools whose files may hold something of ours. Other files need not even parse."""

    def mentions_us(path: str) -> bool:
        try:
            return "passdown" in draft.read(path)
        except BadInput:
            return False

    blank = {tool: _setup(tool, lambda _: "") for tool in TOOLS}
    return [
        tool
        for tool, setup in blank.items()
        if any(mentions_us(piece.path) for piece in setup.pieces(mcp=True))
    ]


def _has_hooks(setup: Setup, draft: Draft) -> bool:
    texts = [(piece, draft.read(piece.path)) for piece in setup.hooks]
    return any("passdown" in text and piece.is_in(text) for piece, text in texts)


def _known(tools: Sequence[str]) -> list[str]:
    if unknown := [tool for tool in tools if tool not in TOOLS]:
        raise BadInput(f"There is no tool {unknown[0]!r}.", f"Choose from: {', '.join(TOOLS)}.")
    return list(dict.fromkeys(tools))


def _stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
