"""git's merge driver: `python -m passdown.cli.merge_driver %O %A %B %P`.

On any exit but 0, git's own merge takes over.
"""

import gc
import sys
from pathlib import Path

from passdown.plans.merge_driver import drive

if __name__ == "__main__":
    gc.disable()  # A large plan is many objects and no garbage.
    sys.exit(0 if drive(*map(Path, sys.argv[1:])) else 1)
