"""The files and the first event that make a folder a passdown project."""

from msgspec import convert

from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.store import settings
from passdown.store.disk import read_if_there
from passdown.store.home import Home
from passdown.store.journal import attributes
from passdown.store.model.config import Config
from passdown.store.model.rules.files import CreateProject
from passdown.store.model.text import one_line
from passdown.store.places import CONFIG, FOLDER

ATTRIBUTES = attributes.PATH


def write_files(workspace: Workspace, chosen: dict[str, str] | None = None) -> list[str]:
    """Writes the chosen settings and what is missing. Returns the paths that need staging."""
    home = workspace.home
    home.make_local()
    if not home.inside(CONFIG).exists():
        home.write(CONFIG, settings.first_text(convert(chosen or {}, Config)).encode())
    elif chosen:
        _update_config(home, chosen)
    written = [CONFIG] if chosen else []
    if not home.inside(ATTRIBUTES).exists():
        home.write(ATTRIBUTES, attributes.CONTENT)
        written.append(ATTRIBUTES)
    return written + _ignore_handoff(workspace)


def record_creation(tx: Transaction) -> None:
    home = tx.workspace.home
    name = one_line(home.root.name.encode(errors="replace").decode())
    tx.execute(CreateProject(name, home.config.read_text("utf-8")))


def _ignore_handoff(workspace: Workspace) -> list[str]:
    config, home = workspace.config, workspace.home
    if config.commit_handoff or home.is_local:
        return []
    folder = f"{FOLDER}/" if config.handoff.startswith(f"{FOLDER}/") else ""
    path, line = f"{folder}.gitignore", f"/{config.handoff.removeprefix(folder)}".encode()
    present = read_if_there(home.inside(path)) or b""
    if line in present.splitlines():
        return []
    newline = b"\r\n" if b"\r\n" in present else b"\n"
    gap = newline if present and not present.endswith(b"\n") else b""
    home.write(path, present + gap + line + newline)
    return [path]


def _update_config(home: Home, chosen: dict[str, str]) -> None:
    import tomlkit

    document = tomlkit.parse(home.config.read_bytes().decode("utf-8-sig"))
    document.update(chosen)
    home.write(CONFIG, tomlkit.dumps(document).encode())
