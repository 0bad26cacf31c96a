"""The wall clock. Tool-call hooks use this module, so it imports next to nothing."""

import os
import time


def now() -> str:
    """The time as events spell it, so that two times can be compared as text."""
    seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return time.strftime(f"%Y-%m-%dT%H:%M:%S.{milliseconds:03}Z", time.gmtime(seconds))


def seconds_since_touched(path: str) -> float:
    """Infinite for a file that is not there."""
    try:
        return max(0.0, time.time() - os.stat(path).st_mtime)
    except OSError:
        return float("inf")
