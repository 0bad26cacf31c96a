"""Programs that run other programs' tests: Turborepo, Nx, `pnpm -r`, Compose and concurrently."""

import re

from passdown.evidence.runners.runner import lines

_TURBO = r"[\w@/.-]+[:#][a-zA-Z][\w:.-]*:"
_PNPM = r"[\w@/.-]+ [a-z][\w:.-]*:"
_COMPOSE = r"[\w.-]+ +\|"
_CONCURRENTLY = r"\[[^]\n]{1,60}\]"
_REPLAY = r"^(?:\S+ )?cache hit(?: \(outputs already on disk\))?, (?:replaying|suppressing) logs"
_FRESH = r"^(?:\S+ )?cache (?:miss|bypass), "
_NX_REPLAY = r"^ *Nx read the output from the cache instead of .* for (\d+) out of \1 tasks"
MOST_TASKS = 1000

NO_CACHE = {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true"}


def outputs(output: str) -> list[str]:
    """What each task printed, without the label before each line. Replays are left out."""
    printed: dict[str, list[str]] = {}
    for line in lines(rf"^({_TURBO}|{_PNPM}|{_COMPOSE}|{_CONCURRENTLY})(?: (.*)|$)", output):
        printed.setdefault(line[1], []).append(f"{line[2] or ''}\n")
    # A log that starts each line with its time has as many labels as lines.
    longest = sorted(printed.values(), key=len, reverse=True)[:MOST_TASKS]
    return [text for text in map("".join, longest) if not all_replayed(text)]


def all_replayed(output: str) -> bool:
    """A task's cache is keyed only on the files that it declares, so a replay is no run."""
    if "cache hit" in output and re.search(_REPLAY, output, re.MULTILINE):
        return not re.search(_FRESH, output, re.MULTILINE)
    return "Nx read the output" in output and any(lines(_NX_REPLAY, output))


def labels_replays(output: str) -> bool:
    """If so, a run without labels is a real one, as after `turbo build && pytest`."""
    return any(lines(rf"^{_TURBO} cache hit", output))
