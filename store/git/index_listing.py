"""The index, as `git ls-files -v --stage -z` lists it, and as it would be with changes staged."""

import os
import re
from bisect import bisect_left, bisect_right
from hashlib import sha256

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
        names = {os.fsencode(path): blob for path, blob in changed.items()}
        new = {name: b"%b 0\t%b" % (blob.encode(), name) for name, blob in names.items() if blob}
        if len(names) > _FEW:
            kept = [row for row in self._rows if _path(row) not in names]
            rows = sorted([*kept, *new.values()], key=_path)
        else:
            rows = self._rows.copy()
            for name in names:
                place = slice(
                    bisect_left(rows, name, key=_path), bisect_right(rows, name, key=_path)
                )
                rows[place] = [new[name]] if name in new else []
        return sha256(b"\0".join(rows)).hexdigest()


def _path(row: bytes) -> bytes:
    return row.partition(b"\t")[2]
