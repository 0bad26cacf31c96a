"""Starts another agent tool with the briefing as its first prompt."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Sequence

from passdown.api.vendors import VENDORS, vendor_named
from passdown.store.model.errors import EnvironmentFailed


def start(tool: str, briefing: str, folder: str, arguments: Sequence[str]) -> int:
    """Returns its exit status. It is interactive if we have a terminal. No shell sees the text."""
    vendor = vendor_named(tool)
    if (program := shutil.which(vendor.program)) is None:
        hint = "Install it, or paste what `passdown resume` prints into any agent."
        raise EnvironmentFailed(f"`{vendor.program}` is not on PATH.", hint)
    prompt = re.sub(vendor.mention, r"\\@", briefing)  # A file would go unmasked.
    before = vendor.interactive if os.isatty(0) else vendor.headless
    # The user's options go after a subcommand, and before a flag that takes the prompt.
    subcommand = [word for word in before if not word.startswith("-")]
    command = [program, *subcommand, *arguments, *before[len(subcommand) :], prompt]
    # With the marks of the agent that ran us, the new one would pass for it.
    marks = {"AI_AGENT", "PASSDOWN_AGENT"}
    for each in map(vendor_named, VENDORS):
        marks |= {each.mark_variable, each.proof_variable, each.pid_variable, *each.chat_variables}
    environment = {name: value for name, value in os.environ.items() if name not in marks}
    with subprocess.Popen(command, cwd=folder, env=environment) as agent:
        # Ctrl-C reaches the agent from its terminal, and is its own to handle.
        interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        terminate = signal.signal(signal.SIGTERM, lambda *_: agent.terminate())
        status = agent.wait()
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, terminate)
    return status if status >= 0 else 128 - status
