"""A sparse checkout can leave the project out."""

from passdown.store.git.command import Git
from passdown.store.model.errors import EnvironmentFailed
from passdown.store.places import CONFIG, FOLDER


def require_project_checked_out(git: Git) -> None:
    """Call this where the project's files are not there, before taking that for a loss."""
    if (git.ask("ls-files", "-t", "--", CONFIG) or "").startswith("S "):
        from shlex import quote

        is_cone = git.ask("config", "--type=bool", "core.sparseCheckoutCone") == "true"
        folder = f"{git.prefix}{FOLDER}"
        where = f"-C {quote(str(git.top))} " * bool(git.prefix)
        raise EnvironmentFailed(
            f"This sparse checkout leaves out {folder}, which holds the passdown project.",
            f"Run `git {where}sparse-checkout add {quote(folder if is_cone else f'/{folder}/')}`.",
        )
