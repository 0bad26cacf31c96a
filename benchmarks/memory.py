"""The peak memory of the commands that read the whole journal."""

from benchmarks.bench import Bench, peak_megabytes

SESSIONS, EVENTS_A_SESSION = 3_000, 50


def measure(bench: Bench) -> dict[str, float]:
    folder = bench.journal(SESSIONS * EVENTS_A_SESSION)
    commands = {"verify": [], "rebuild": [], "audit": ["--fail-on", "never"]}
    return {
        f"{name} at {SESSIONS:,} sessions, peak MB (target 300)": peak_megabytes(
            bench.passdown(name, *options), folder
        )
        for name, options in commands.items()
    }
