"""`uninstall --all`: what is left are plain files, and a journal that nothing needs."""

from passdown.api import views
from passdown.api.agents.installation import uninstall
from passdown.api.intake import hand_edits
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.agents.reports import Uninstalled
from passdown.store.git import drivers
from passdown.store.journal import pending_copy
from passdown.store.model.errors import PassdownError
from passdown.store.model.facts import EditNoticed
from passdown.store.places import FOLDER


def uninstall_all(workspace: Workspace) -> Uninstalled:
    """After the project was deleted, it still takes out the drivers."""
    changed = []
    if workspace.home.is_set_up():
        changed = uninstall(workspace, ()).changed
        try:
            _bring_views_up_to_date(workspace)
        except PassdownError as error:
            workspace.tell(f"The views stay as they are. {error.cause}")
        if workspace.is_off_trunk:
            workspace.tell(f"The views lag here. Run this on {workspace.config.trunk} too.")
        workspace.tell(
            "The plan and the log are plain files now. To delete the journal too, run"
            f" `git rm -rf {FOLDER}; rm -rf {FOLDER}` in {workspace.home.root}, and commit."
        )
    pending_copy.remove_spare(workspace.home)
    return Uninstalled(changed + drivers.remove(workspace.git))


def _bring_views_up_to_date(workspace: Workspace) -> None:
    """A publish undoes a hand edit that waits for approval, and nobody would be left to give it."""
    with workspace.journal(thorough=True) as journal:
        noticed = [e.data.path for e in journal.table.pending() if isinstance(e.data, EditNoticed)]
        edited = noticed + [
            path
            for path, content in views.unfamiliar(workspace, journal).items()
            if content and path in workspace.config.committed_views
            if hand_edits.judge(workspace, journal, path, content) != "stale"
        ]
    if edited:
        workspace.tell(f"{edited[0]} was edited by hand, so the views stay as they are.")
        return
    with transaction(workspace, publish=True):
        pass
