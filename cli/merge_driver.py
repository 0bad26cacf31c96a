"""What git runs for a conflict in a view: `python -m passdown.cli.merge_driver %O %A %B %P`.

On any exit but 0, git's own merge takes over.
"""

import sys
from pathlib import Path

from passdown.plans.merge_driver import ViewConflict

if __name__ == "__main__":
    base, ours, theirs, view = map(Path, sys.argv[1:])
    if (merged := ViewConflict(base, ours, theirs, view).settled()) is None:
        sys.exit(1)
    ours.write_bytes(merged)
