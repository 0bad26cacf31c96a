"""The `passdown` program. It picks a path before importing anything, since imports are its cost."""

import gc
import sys


def main() -> None:
    # Imports make many objects and no garbage, so collecting meanwhile is wasted work.
    gc.disable()
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from passdown.cli.hooks.main import main as hook

        hook(sys.argv[2:])
        return
    from passdown.cli.main import run

    gc.freeze()
    gc.enable()
    status = run(sys.argv[1:])
    gc.freeze()  # Spares the interpreter a last full collection on its way out.
    sys.exit(status)
