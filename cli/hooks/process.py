"""Finds the agent's process, whose end shows a cut-off that no event tells of."""

import os

_SHELLS = ("sh", "bash", "dash", "zsh", "fish", "ksh")


def agent_pid(tool: str, *, may_wait: bool) -> int | None:
    """The first ancestor that is no shell, if it bears the tool's name.

    Anything else may be a wrapper that ends with the hook, and would pass for a vanished agent.
    Without /proc the answer takes psutil, for which a tool call should not wait.
    """
    has_proc = os.path.exists("/proc/self/stat")
    if not (has_proc or may_wait):
        return None
    pid = os.getppid()
    try:
        while pid > 1:
            parent, command = _from_proc(pid) if has_proc else _from_psutil(pid)
            if os.path.basename(command.partition(" ")[0]).lstrip("-") not in _SHELLS:
                return pid if tool in command.lower() and f"hook {tool}" not in command else None
            pid = parent
    except (OSError, ValueError, IndexError):
        pass
    return None


def _from_proc(pid: int) -> tuple[int, str]:
    with open(f"/proc/{pid}/stat", "rb") as stat, open(f"/proc/{pid}/cmdline", "rb") as words:
        parent = int(stat.read().rpartition(b") ")[2].split()[1])
        return parent, words.read().replace(b"\0", b" ").decode(errors="replace")


def _from_psutil(pid: int) -> tuple[int, str]:
    import psutil

    facts = psutil.Process(pid).as_dict(["ppid", "cmdline"])
    return facts["ppid"] or 0, " ".join(facts["cmdline"] or [])
