"""git's merge driver: `python -m passdown.cli.merge_driver %O %A %B %P`.

On any exit but 0, git's own merge takes over.
"""

import sys
from pathlib import Path

from passdown.plans.merge_driver import drive

if __name__ == "__main__":
    sys.exit(0 if drive(*map(Path, sys.argv[1:])) else 1)
