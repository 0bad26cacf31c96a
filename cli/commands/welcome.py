"""For a first look: the demo, and shell completion."""

from pathlib import Path

import click

from passdown.cli.common import command, path_from_folder
from passdown.cli.terminal import write


@command("demo", "passdown demo\npassdown demo ./scratch")
@click.argument("dir", required=False, type=click.Path(file_okay=False))
def demo(dir: str | None) -> None:
    """Play the whole story in a scratch repository.

    Every command in it really runs. With DIR, the repositories stay there for you to explore.
    """
    from tempfile import TemporaryDirectory

    from passdown.cli.demo.story import play

    if dir:
        play(Path(path_from_folder(dir)).resolve())
        return
    with TemporaryDirectory(prefix="passdown-demo-", ignore_cleanup_errors=True) as scratch:
        play(Path(scratch))


@command("completion", 'eval "$(passdown completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the completion script for a shell."""
    from click import shell_completion as scripts

    kinds = {"bash": scripts.BashComplete, "zsh": scripts.ZshComplete, "fish": scripts.FishComplete}
    write(kinds[shell](context.find_root().command, {}, "passdown", "_PASSDOWN_COMPLETE").source())
