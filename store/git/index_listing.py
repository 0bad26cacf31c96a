"""The index, as `git ls-files -v --stage -z` lists it, and as it would be with changes staged."""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from hashlib import sha256
from operator import itemgetter

Blobs = dict[str, str | None]  # From path to blob id; None for a file that is gone.

PROGRAM, LINK = "100755", "120000"

_FEW = 500  # Beyond this many changes, sorting all rows is quicker than finding each one's place.


class IndexListing:
    def __init__(self, output: bytes) -> None:
        # Each row is `tag mode id stage<tab>path`, in order of path. Nearly all are plain files.
        listing = (b"\0" + output).replace(b"\0H 100644 ", b"\0")
        odd = re.findall(r"\0(\w) (\d{6}) (\w+) \d\t([^\0]*)", os.fsdecode(listing))
        self._rows = re.sub(rb"\0\w \d{6} ", b"\0", listing).split(b"\0")[1:-1]
        self.modes = {path: mode for _, mode, _, path in odd if mode in (PROGRAM, LINK)}
        # git does not look at these. A skipped file may rightly be absent.
        self.assumed: dict[str, str] = {path: blob for tag, _, blob, path in odd if tag == "h"}
        self.skipped: dict[str, str] = {path: blob for tag, _, blob, path in odd if tag in "Ss"}

    def fingerprint(self, changed: Blobs) -> str:
        """Of content alone, so modes are left out."""
        lines = [f"{blob} 0\t{path}" if blob else "" for path, blob in changed.items()]
        new = dict(zip(_encoded(changed), _encoded(lines), strict=True))
        if len(new) > _FEW:
            kept = [(name, row) for row in self._rows if (name := _path(row)) not in new]
            rows = [row for _, row in sorted([*kept, *new.items()], key=itemgetter(0)) if row]
        else:
            rows = self._rows.copy()
            for name, row in new.items():
                place = slice(
                    bisect_left(rows, name, key=_path), bisect_right(rows, name, key=_path)
                )
                rows[place] = [row] if row else []
        return sha256(b"\0".join(rows)).hexdigest()


def _encoded(texts: Iterable[str]) -> list[bytes]:
    """All in one call, which is many times quicker."""
    return os.fsencode("\0".join([*texts, ""])).split(b"\0")[:-1]


def _path(row: bytes) -> bytes:
    return row.partition(b"\t")[2]
