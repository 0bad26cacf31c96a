"""Marks all that `run` starts as an agent's, whatever it does to its variables.

The mark is a limit on the size of files, too high to matter. Unlike a variable or a parent, a limit
stays through `env -i`, `setsid` and a sandbox's own process ids, and costs nothing to read.
"""

import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_MARK = 2**62 + 0x70617373 * 1024


def is_under_run() -> bool:
    return resource.getrlimit(resource.RLIMIT_FSIZE)[0] == _MARK


@contextmanager
def marking_children() -> Iterator[None]:
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    if soft == resource.RLIM_INFINITY:  # A limit that the user set stays as it is.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_FSIZE, (_MARK, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
