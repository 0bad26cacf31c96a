"""What the everyday commands call and print. They are reached through click, or the shortcut."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from passdown.cli.terminal import Invocation, send, tell

if TYPE_CHECKING:
    from passdown.evidence.marks import Marked

TIMED_OUT = 124  # As with timeout(1).


def status(invocation: Invocation, at: str | None = None) -> None:
    found = invocation.project().status(at)
    invocation.report(found, found.briefing)


def note(invocation: Invocation, text: str, **options: Any) -> None:
    done = invocation.project().note(text, **options)
    invocation.report(done, done.receipt())


def start(invocation: Invocation, feature: str | None = None, **options: Any) -> None:
    from passdown.sessions.start import Occupied

    try:
        started = invocation.project().start(feature, **options)
    except Occupied as refusal:
        data = {"session": None, "feature": None, "briefing": refusal.briefing}
        invocation.report(data, refusal.briefing)
        raise
    invocation.report(started, started.status.briefing)


def check(invocation: Invocation, command: Sequence[str], **options: Any) -> int:
    import signal

    def show(chunk: bytes) -> None:
        with suppress(OSError):  # `| head` must not cost the evidence.
            send(sys.stderr if invocation.as_json else sys.stdout, chunk)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the command ends with us.
    done = invocation.project().check(command, on_output=show, **options)
    subject = "the base check" if done.base else done.feature or "no feature"
    outcome = "Timed out, result unknown" if done.exit is None else f"Exit {done.exit}"
    tell(f"{outcome}; recorded for {subject}.")
    invocation.report(done, "")
    return TIMED_OUT if done.exit is None else done.exit


def pass_feature(invocation: Invocation, feature: str, observed: str, **options: Any) -> None:
    report_mark(invocation, invocation.project().pass_feature(feature, observed, **options))


def commit(invocation: Invocation, message: str, paths: Sequence[str]) -> None:
    done = invocation.project().commit(message, paths)
    invocation.report(done, f"Committed {done.commit[:7]} {done.message.splitlines()[0]}")


def end(invocation: Invocation, state: str, next: str, **options: Any) -> None:
    done = invocation.project().end(state, next, **options)
    invocation.report(done, done.entry)


def report_mark(invocation: Invocation, mark: Marked) -> None:
    verdict = f"passes ({mark.grade})" if mark.passes else "does not pass"
    doubts = "".join(f"\nDoubt, {doubt.kind}: {doubt.message}" for doubt in mark.doubts)
    text = f"{mark.feature} {verdict}. {mark.passing} of {mark.total} passing.{doubts}"
    invocation.report(mark, text)
