"""The process that `nudge` starts. It sends a clone's news until there is no more, and exits."""

import os
import sys
import time
from contextlib import AbstractContextManager, suppress

from passdown.model.errors import HubFailed
from passdown.store.clone import Clone
from passdown.team.hub.nudge import VARIABLE, SenderSignal

_LOCK = 3  # The descriptor on which the lock is handed over.
# Starting costs far more than sending, so a sender waits this long for the next write.
LINGER_SECONDS = 2.0
_PAUSE_SECONDS = 0.1


def main(clone: Clone, url: str) -> None:
    signal = SenderSignal(clone, url)
    with _lock():
        try:
            _serve(clone, url, signal)
        except HubFailed as error:  # The URL is of no use, so waiting is of none either.
            os.remove(signal.due)
            signal.note_contact(str(error))
    # A writer may have had news while we were leaving, and taken us for alive.
    if os.path.exists(signal.due) and os.path.exists(signal.lock):
        signal.announce()


def _serve(clone: Clone, url: str, signal: SenderSignal) -> None:
    from passdown.store.work_trees import Spool, Tree
    from passdown.team.hub.hub import Hub
    from passdown.team.hub.survey import Survey

    with Hub(url, clone.base) as hub:
        while _wait_for_news(signal):
            projects = {Tree(root).project for root in clone.roots()} | {*Spool.projects(clone)}
            try:
                for project in filter(None, projects):
                    hub.report(Survey(clone, project))
                signal.note_contact()
            except HubFailed as error:
                signal.note_contact(str(error))
            time.sleep(_PAUSE_SECONDS)  # Lets a burst of writes gather.


def _wait_for_news(signal: SenderSignal) -> bool:
    deadline = time.monotonic() + LINGER_SECONDS
    while os.path.exists(signal.lock):
        with suppress(FileNotFoundError):
            os.remove(signal.due)
            return True
        if time.monotonic() > deadline:
            break
        time.sleep(_PAUSE_SECONDS / 2)
    return False


def _lock() -> AbstractContextManager[object]:
    with suppress(OSError):
        os.setsid()
    os.closerange(_LOCK + 1, 4096)  # Whoever waits for the end of a pipe must not wait for us.
    return open(_LOCK, "rb")


if __name__ == "__main__":
    os.chdir(os.sep)
    with suppress(OSError):  # The project was removed.
        main(Clone(*sys.argv[1:]), os.environ[VARIABLE])
