"""`uninstall --all`: what is left are plain files, and a journal that nothing needs."""

from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.store.git import drivers
from passdown.store.journal import pending_copy
from passdown.store.model.errors import PassdownError
from passdown.store.places import FOLDER


def leave_git(workspace: Workspace) -> list[str]:
    """Returns the files of git's that changed. It works after the project was deleted, too."""
    if workspace.home.is_set_up():
        try:
            with transaction(workspace, publish=True):
                pass
        except PassdownError as error:
            workspace.tell(f"The views stay as they are. {error.cause}")
        workspace.tell(
            "The plan and the log are plain files now. To delete the journal too, run"
            f" `git rm -rf {FOLDER}; rm -rf {FOLDER}` in {workspace.home.root}, and commit."
        )
    pending_copy.remove_spare(workspace.home)
    return drivers.remove(workspace.git)
