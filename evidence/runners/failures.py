"""Why a run was red, by the errors that languages print under any runner."""

import re

from passdown.evidence.runners.runner import lines

_ERRORS = (
    r"(?:E)? *(?:Exception during run: )?[\w.]*(?:Error|Exception)(?: \[\w+\])?: .*",
    r"E   +(?:assert |Failed: ).*(?:\nE .*)?",  # pytest
    r"  ● (?!Console).*\n\n.*",  # Jest
    r"  error: (?!'test failed'|'\d+ subtests? failed').*",  # Node's TAP
    r".*\berror TS\d+: .*",
    r"\S+\.go:\d+:\d+: (?!too many errors).*| *--- FAIL: .*",
    r"error\[E\d+\]: .*|thread .* panicked at .*",
    r"error: (?:expect\(|Cannot find ).*",  # Bun
    r".*\.java:(?:\d+: error:|\[\d+,\d+\]) .*|e: .*|.*: error CS\d+: .*",  # Java, Kotlin and C#
    r" *[\w:]+Error:| +expected[: ].*",  # RSpec
    r"Failed asserting .*|##teamcity\[testFailed .*",  # PHPUnit
)
_MISSING = (
    # Python
    "ModuleNotFoundError|ImportError|NameError|AttributeError|hasattr|unexpected keyword argument",
    # JavaScript and TypeScript
    "Cannot find (?:module|package|name)|Failed to (?:load url|resolve import)|is not defined",
    "is not a (?:function|constructor)|does not provide an export|toBeDefined|undefined",
    "has no exported member|does not exist (?:on|in) type",
    # Go, besides `undefined`
    "unknown field|no required module provides|is not in std|no non-test Go files",
    # Bun, Java, Kotlin, C#, Ruby and PHP
    r"Export named \S+ not found|cannot find symbol|package \S+ does not exist",
    "Unresolved reference",
    r"error CS(?:0103|0117|0234|0246|1061)|NoMethodError|LoadError|Class \S+ not found",
    # Rust
    r"error\[E0(?:405|412|422|425|432|433|531|560|583|599|609)\]",
)
_NO_RUNNER = (
    r"\S*sh: (?:line )?(?:\d+: )?\S+: (?:command )?not found",
    r"\S*python[\d.]*: No module named \S+",
    r"npm (?:error|ERR!) (?:could not determine executable|npx canceled|code ENOTCACHED).*",
    r"error: no such (?:sub)?command: .*",
)


def only_missing_names(output: str, failed_to_load: bool) -> bool:
    """If tests only failed to load, one such error is enough, since others follow from it."""
    errors = {line[0] for line in lines(f"^(?:{'|'.join(_ERRORS)})$", output)}
    missing = {error for error in errors if re.search("|".join(_MISSING), error)}
    return bool(missing) and (failed_to_load or missing == errors)


def could_not_start(output: str) -> bool:
    return any(lines(f"^(?:{'|'.join(_NO_RUNNER)})$", output))
