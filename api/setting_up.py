"""The files and the first event that make a folder a passdown project."""

from passdown.api.recorder import Recorder
from passdown.api.workspace import Workspace
from passdown.store import settings
from passdown.store.disk import read_if_there
from passdown.store.home import CONFIG, FOLDER
from passdown.store.model.config import Config
from passdown.store.model.facts import ProjectCreated
from passdown.store.model.masking import mask
from passdown.store.model.text import one_line

ATTRIBUTES = f"{FOLDER}/.gitattributes"


def write_files(workspace: Workspace, config: Config) -> list[str]:
    """Writes what is missing, and returns the paths that it wrote."""
    home = workspace.home
    home.make_local()
    wanted = {
        CONFIG: settings.first_text(config),
        ATTRIBUTES: "# A journal file is named by the hash of its bytes.\njournal/** -text\n",
    }
    written = [path for path in wanted if not home.inside(path).exists()]
    for path in written:
        home.write(path, wanted[path].encode())
    return written + _ignore_handoff(workspace)


def record_creation(recorder: Recorder) -> None:
    if recorder.state.project is None:
        home = recorder.workspace.home
        name = one_line(home.root.name.encode(errors="replace").decode())
        recorder.record(ProjectCreated(name, mask(home.config.read_text("utf-8"))))


def _ignore_handoff(workspace: Workspace) -> list[str]:
    config, home = workspace.config, workspace.home
    if config.commit_handoff or workspace.git.top is None:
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
