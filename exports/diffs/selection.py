"""Options and patterns that make a runner leave tests out, or overlook their failures."""

import re
from collections.abc import Collection, Iterable

from passdown.exports.diffs.patch import Patch

_SELECTS = re.compile(
    r"(?<![\w-])(?:(?:-k|-t|-g|-run|-skip|--deselect|--skip|--grep(?:-invert)?|--exclude|--shard"
    r"|--ignore(?:-glob)?|--test(?:Name|Path|PathIgnore)Patterns?|--test-(?:name|skip)-pattern"
    r"""|-m(?= *["']?not\b))[ =]+(?:"[^"]*"|'[^']*'|not \S+|\S+)"""
    r"|(?:-short|-list|--co|--collect-only|--lf|--last-failed|--no-run|--listTests|--list"
    r"|--onlyChanged|--test-only|--setup-only|--setup-plan|--help|--version|--dry-run|--ignored"
    r"|--updateSnapshot|--(?:test-)?update-snapshots|--snapshot-update|-{1,2}update|-count=0"
    r"|--noconftest|--suppress-tests-failed-exit-code|PYTHONOPTIMIZE=\w+)(?![\w-]))"
    r"|(?<=jest )-u\b|(?<=run )-u\b|(?:(?<=python )|(?<=python3 ))-OO?\b"
)
_NAME = re.compile(r"[A-Za-z_][\w-]*")
_NO_NAME = {"rootDir", "not", "and", "or", "js", "ts", "jsx", "tsx", "mjs", "py"}


def new_selections(patch: Patch, before: str, after: str) -> list[str]:
    """The options that a command line gained and that spare the tests which existed."""
    old = {_plain(option) for option in _SELECTS.findall(before)}
    return [
        option
        for option in _SELECTS.findall(after)
        if _plain(option) not in old and _touches_old_tests(patch, option)
    ]


def _plain(option: str) -> str:
    return re.sub(r"""["'= ]""", "", option)


def _touches_old_tests(patch: Patch, option: str) -> bool:
    flag, _, value = option.replace("=", " ", 1).partition(" ")
    if re.search("(?i)ignore|exclude", flag) and value:
        return excludes_old_tests(patch, value)
    if flag == "-m":  # A mark that only new tests carry spares none of the old.
        marks = [f"mark.{name}" for name in _NAME.findall(value) if name not in _NO_NAME]
        old = [patch.source(path).after for path in patch.old_tests[:200]]
        return not old or any(mark in text for text in old for mark in marks)
    return True


def excludes_old_tests(patch: Patch, pattern: str) -> bool:
    if not patch.old_tests:
        return bool(re.search("test|spec", pattern))
    return any(matches(pattern, path) for path in patch.old_tests)


def left_out(paths: Iterable[str], patterns: Collection[str]) -> list[str]:
    return [path for path in paths if not any(matches(pattern, path) for pattern in patterns)]


def matches(pattern: str, path: str) -> bool:
    """Reads a path, a glob or a regular expression alike: its plain names must all be there."""
    plain = re.sub(r"\{[^}]*\}|\([^)]*\)|\[[^\]]*\]", "*", pattern)
    names = [name for name in _NAME.findall(plain) if name not in _NO_NAME]
    return all(name in path for name in names)
