"""A project that git never hears of, for a repository that is not one's own to change."""

from passdown.api.workspace import Workspace
from passdown.store.disk import read_if_there, replace_file
from passdown.store.git.drivers import pattern
from passdown.store.model.errors import Refused
from passdown.store.places import CONFIG, FOLDER, IGNORE, IGNORE_ALL

_NOTE = b"# passdown init --local"


def settle(workspace: Workspace, wanted: bool) -> None:
    """Makes the project local or shared. One that the user has git ignore is local anyway."""
    git, home = workspace.git, workspace.home
    if wanted and git.usable and git.indexed(CONFIG):
        raise Refused(f"git tracks {FOLDER}/ already, so it cannot be local.", "Leave out --local.")
    if home.is_local and not wanted:
        home.inside(IGNORE).unlink()
    probes = [CONFIG, f"{FOLDER}/.gitattributes"]
    if not wanted and git.usable and len(git.ignored(probes)) == len(probes):
        workspace.tell(f"git ignores {FOLDER}/, so passdown stays local and commits nothing.")
        wanted = True
    if wanted:
        home.write(IGNORE, IGNORE_ALL)


def hide_views(workspace: Workspace) -> None:
    """The views lie outside our folder, so this clone's own ignore file hides them, or not."""
    git = workspace.git
    if (common := git.common_directory) is None:
        return
    file = common / "info" / "exclude"
    ours = [b"%b\n%b\n" % (_NOTE, pattern(git.prefix + v).encode()) for v in workspace.config.views]
    content = read_if_there(file) or b""
    for lines in ours:
        content = content.replace(lines, b"")
    if workspace.home.is_local:
        content += b"\n" * (content[-1:] not in (b"", b"\n")) + b"".join(ours)
    file.parent.mkdir(exist_ok=True)
    replace_file(file, content, file.parent)
