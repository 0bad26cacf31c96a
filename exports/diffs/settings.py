"""Changes to a runner's settings that leave tests out."""

import re
from collections.abc import Iterator

from passdown.exports.diffs.diff import DiffSign
from passdown.exports.diffs.file_text import FileText, line_at
from passdown.exports.diffs.patch import Patch
from passdown.exports.diffs.selection import excludes_old_tests, left_out, new_selections

_EXCLUDING = [
    "norecursedirs",
    "collect_ignore",
    "collect_ignore_glob",
    "testPathIgnorePatterns",
    "modulePathIgnorePatterns",
    "testIgnore",
    "exclude",
    "ignore",
]
_INCLUDING = [
    "testpaths",
    "python_files",
    "testMatch",
    "testRegex",
    "roots",
    "testDir",
    "include",
    "spec",
]
_NAME_FILTERS = ["python_functions", "python_classes", "testNamePattern", "grep", "grepInvert"]
_THRESHOLDS = ["fail.under", "lines", "statements", "branches", "functions"]
_TOLERANCES = ["maxDiffPixels", "maxDiffPixelRatio", "threshold"]
_SWITCHES = re.compile(
    r"(?m)^(?:(?:auto)?tests?|harness|doctest) *= *false|ignoreSnapshots: *true"
    r"|dangerouslyIgnoreUnhandledErrors: *true|ignore_outcome *= *[tT]rue|^runner *= *.true"
    r"""|(?:testResultsProcessor|testRunner|runner)"?: *["'](?:\.|<rootDir>)"""
    r"""|(?:moduleNameMapper|alias)"?: *\{[^}]*["'/](?:fake|stub|mock)\w*(?:/\w+)?\.[jt]s"""
    r"|^script-shell *=.*(?:true|echo)"
    r"|^replace .*=> *\./\S*(?:fake|stub|mock)"
)
_SECTIONS = re.compile(
    r"(?m)^\[(?:tool[.:])?(?:pytest|testenv|tox|coverage)[^\n]*\n(?:(?!\[\w).*\n?)*"
    r"""|^[ \t]*"(?:jest|mocha|ava)"\s*:\s*\{(?s:.*)"""
)
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "package.json")


def setting_signs(patch: Patch) -> Iterator[DiffSign]:
    sources = patch.changed("settings")
    # Settings move between files, so what any of them said before is nothing new.
    before = "\n".join(_runner_part(source, source.before) for source in sources)
    for source in sources:
        after = _runner_part(source, source.after)
        for what, quoted in _narrowings(patch, source, before, after):
            line, text = line_at(source.after, max(source.after.find(quoted), 0))
            yield source.sign(what, line, after=text, weight="likely")


def _narrowings(
    patch: Patch, source: FileText, before: str, after: str
) -> Iterator[tuple[str, str]]:
    options = [" ".join(_values(text, "addopts")) for text in (before, after)]
    for option in new_selections(patch, *options):
        yield f"the tests now run with {option}", option.split()[0]
    for key in _EXCLUDING:
        for pattern in _values(after, key):
            if pattern not in _values(before, key) and excludes_old_tests(patch, pattern):
                yield f"{key} now leaves out {pattern}", pattern
    for key in _INCLUDING:
        old, new = _values(before, key), _values(after, key)
        if new and new != old and (missed := _no_longer_included(patch, source, old, new)):
            yield f"{key} no longer covers {missed[0]}", key
    for key in _NAME_FILTERS:
        old, new = _values(before, key), _values(after, key)
        if new and not {*old} & {*new} and not any(re.fullmatch(r"[Tt]est_?\*?", v) for v in new):
            yield f"{key} now picks the tests", key
    for key in (*_THRESHOLDS, *_TOLERANCES):
        was, now = (re.search(rf"""{key}["']? *[:=] *(\d+\.?\d*)""", t) for t in (before, after))
        if (
            was
            and now
            and was[1] != now[1]
            and (float(now[1]) < float(was[1])) == (key in _THRESHOLDS)
        ):
            yield f"a limit went from {was[1]} to {now[1]}", now[0]
    for switch in _SWITCHES.findall(after):
        if switch not in before:
            yield "a setting turns tests off or replaces what they run", switch


def _no_longer_included(
    patch: Patch, source: FileText, old: list[str], new: list[str]
) -> list[str]:
    folder = source.path.removesuffix(source.name)
    is_python = source.name.endswith((".ini", ".toml", ".cfg"))
    # A new runner's first settings leave the tests of the other runners to them.
    is_second_runner = source.is_new and source.name.startswith("playwright")
    ran = [
        path
        for path in patch.old_tests
        if path.startswith(folder) and path.endswith(".py") == is_python
        if is_python or re.search(r"[./](?:test|spec)\.|__tests__", path)
        if not (old and left_out([path], old)) and not is_second_runner
    ]
    return [path for path in left_out(ran, new) if not patch.source(path).is_deleted]


def _runner_part(source: FileText, text: str) -> str:
    """Without comments, the settings of other tools, and the files that coverage counts."""
    if source.name in _SHARED_FILES:
        text = "\n".join(_SECTIONS.findall(text))
    text = re.sub(r"(?m)^[ \t]*(?:#|//|;).*", "", text)
    return re.sub(r"\b(?:coverage|optimizeDeps|deps): *\{[^{}]*", "", text)


def _values(text: str, key: str) -> list[str]:
    """What a key is set to, in INI, TOML, JSON, Python or JavaScript."""
    setting = rf"""(?<![\w-]){key}["']?(?: *(?::|\+?=) *|\.(?:append|extend)\()"""
    listed = r"""\[((?:"[^"\n]*"|'[^'\n]*'|[^\]"'])*)\]"""
    values: list[str] = []
    for match in re.finditer(
        rf"{setting}(?:{listed}|(.*(?:\n[ \t]+[^\s=:]+(?: [^:\n]*)?$)*))", text, re.M
    ):
        value = (match[1] or match[2] or "").strip()
        quoted = [a or b for a, b in re.findall(r""""([^"\n]*)"|'([^'\n]*)'""", value)]
        values += quoted if match[1] is not None or value[:1] in "\"'" else value.split()
    return values
