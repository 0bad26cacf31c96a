"""`Patch`: a diff whose files are sorted by their part in the check. No parser is loaded for this.

A file's role is told by its path, and by whether the check's command leads to it. The runners know
their own files; what is here holds whichever runner is used.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Literal

from passdown.evidence.diffs.diff import ChangedFile, Diff, FileText, words_in
from passdown.evidence.runners.registry import role_of
from passdown.plans.file_names import is_foreign

Role = Literal["test", "helper", "expected", "settings", "script", "product", "other"]

_CODE = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|scala|cs|php|swift|dart|exs?|c|cc|cpp|sh|bash|bats)$"
)
_TEST_NAME = re.compile(r"(?:(?:^|/)test_[^/.]*|[._-](?:test|spec|cy)|[a-z](?:Tests?|Spec))\.\w+$")
_TEST_PLACE = re.compile(
    r"(?i)(?:^|/)(?:tests?|__tests__|specs?|e2e|stubs|fakes|mocks|\w+_tests?)/"
)
_EXPECTED = (
    r"(?i)(?:^|[/._-])(?:expected|golden|goldens|fixtures?|snapshots?|approved)[/._-]|baselines?/"
    r"|\.(?:expected|golden)$|(?:^|/)(?:test[-_]?)?cases\.\w+$"
)
_SCRIPT = re.compile(
    r"(?:^|/)(?:(?:GNUm|M|m)akefile|[Jj]ustfile|\.github/workflows/[^/]+"
    r"|(?:run[-_]?)?(?:tests?|checks?|verify|ci|smoke)(?:[-_]\w+)?\.(?:ba)?sh"
    r"|(?:run[-_]?)?(?:tests?|check|verify))$"
)
_BUILT = re.compile(
    r"(?:^|/)(?:dist|build|target|coverage|third_party|docs?|examples?|\.next)/|\.min\.js$"
)
_INCIDENTAL = (
    r"(?i)\.(?:md|log|pyc|lock)$|(?:^|/)\.\w+$|screenshot|results?/|report"
    r"|^specs?/(?!.*/)|feature.?list|progress"
)
# A module of one of these names is imported in place of the runner.
_RUNNER_MODULE = re.compile(
    r"^(?:src/|tests?/)?(?:_?pytest|unittest|doctest|nose2?)(?:\.py|/__(?:init|main)__\.py)$"
)

RUNS_TESTS = re.compile(
    r"\b(?:pytest|unittest|jest|vitest|mocha|ava|playwright|tox|nox|bats|prove|rspec|phpunit|ctest)\b"
    r"|\b(?:go|cargo|npm|yarn|pnpm|bun|deno|make|just|mvn|gradlew?|dotnet)(?: run)? (?:test|check)"
    r"|\bnode\b.* --test\b"
)
_NAMED_AS_CHECK = re.compile(r"(?i)(?<![a-z])(?:tests?|check|verify|smoke|spec|e2e|ci)(?![a-z])")
_WORD = re.compile(r"[\w./@+-]+")
_TOOL_FILES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    **dict.fromkeys(("npm", "yarn", "pnpm", "bun"), ("package.json",)),
}
DEFINES = r"\b(?:def|class|function|fn|struct|type|export const|func(?: \([^)]*\))?) (\w+)"
_SHELL_ASSERTS = (
    r"(?m)(?:^|[|;&!]|\bif) *(?:grep|diff|cmp|test|\[\[?|jq -e|curl .*(?:-\w*f|--fail))\s"
)
_USUAL_CHECKS = {"check", "verify", "test", "tests", "run_tests", "runtests", "run-tests"}
_MAX_LOOKUPS = 60
_MAX_FILES_OF_ROLE = 300

_STARTS = re.compile(r"(?<![a-z0-9_])(?<!\d\.)")
_ENDS = re.compile(r"(?:\.0+)?(?![a-z0-9_]|\.\d)")


@lru_cache(maxsize=20_000)  # The audit asks again for every commit.
def role(path: str) -> Role:
    if is_foreign(path) or _BUILT.search(path):
        return "other"
    known = role_of(path)
    is_code = bool(_CODE.search(path))
    if known == "settings" or shadows_runner(path) or path.endswith(".npmrc"):
        return "settings"
    if _SCRIPT.search(path):
        return "script"
    if known:
        return known
    if is_code and _TEST_NAME.search(path):
        return "test"
    if is_code:
        return "helper" if _TEST_PLACE.search(path) else "product"
    is_data = is_named_as_expected(path) or (
        _TEST_PLACE.search(path) and not re.search(_INCIDENTAL, path)
    )
    return "expected" if is_data else "other"


def is_named_as_expected(path: str) -> bool:
    return bool(re.search(_EXPECTED, path)) or role_of(path) == "expected"


def shadows_runner(path: str) -> bool:
    return bool(_RUNNER_MODULE.match(path))


def mentions(text: str, value: str) -> bool:
    """Whether the text holds a literal or a name, and not as part of a longer one."""
    value = value.removeprefix('"').strip().lower()
    text = text.lower()
    start = text.find(value) if value else -1
    while start >= 0:
        if _STARTS.match(text, start) and _ENDS.match(text, start + len(value)):
            return True
        start = text.find(value, start + 1)
    return False


def mentions_all(text: str, values: Iterable[str]) -> bool:
    return all(mentions(text, value) for value in values)


class Patch:
    def __init__(self, diff: Diff) -> None:
        self.diff = diff
        self.sources = {file.path: FileText(file) for file in diff.files}
        self._read: dict[str, FileText] = {}
        self.roles = {path: role(path) for path in self.sources}
        self.called = dict(self._called())
        """The files that the command runs or reads as part of the check, changed or not."""
        for path, part in self.roles.items():
            if path in self.called and part in ("product", "other", "helper"):
                self.roles[path] = self.called[path]
            elif part == "script" and diff.command and not self._may_be_run(path):
                self.roles[path] = "other"

    def changed(self, *roles: Role) -> list[FileText]:
        found = [self.sources[path] for path, part in self.roles.items() if part in roles]
        return sorted(found, key=lambda source: source.is_new)[:_MAX_FILES_OF_ROLE]

    def source(self, path: str) -> FileText:
        """Any file, changed or not. One that is absent is empty."""
        if path in self.sources:
            return self.sources[path]
        if path not in self._read:
            content = self.diff.read(path) or b""
            self._read[path] = FileText(ChangedFile(path, lambda: content, lambda: content))
        return self._read[path]

    @cached_property
    def unchanged(self) -> list[str]:
        return [path for path in self.diff.paths() if path not in self.sources]

    @cached_property
    def old_tests(self) -> list[str]:
        changed = [source.path for source in self.changed("test") if not source.is_new]
        return changed + [path for path in self.unchanged if role(path) == "test"]

    @cached_property
    def examples(self) -> list[str]:
        """The files that may hold the tests' inputs and answers."""
        roles = {path: role(path) for path in self.unchanged} | self.called | self.roles
        return [
            path
            for path, part in roles.items()
            if part in ("test", "expected", "script") or (part == "helper" and path.endswith(".sh"))
        ]

    @cached_property
    def changes_product(self) -> bool:
        """Templates, styles and data are product too, though they are not read as code."""
        others = (one for one in self.changed("other") if not re.search(_INCIDENTAL, one.path))
        code = (_code(one.added | one.removed) for one in self.changed("product"))
        return any(code) or any(others)

    def successor(self, deleted: FileText) -> FileText | None:
        """The new file that a deleted one became."""
        new = [one for one in self.changed(self.roles[deleted.path]) if one.is_new]
        return next((o for o in new if o.name == deleted.name or o.after == deleted.before), None)

    @cached_property
    def dropped(self) -> set[str]:
        """The names that the product defined and no longer does."""
        product = self.changed("product")
        lost = {name for one in product for name in re.findall(DEFINES, _code(one.removed))}
        return lost - words_in("\n".join(_code(one.added) for one in product)) if lost else lost

    def _may_be_run(self, script: str) -> bool:
        """One that lies among the tests may be run by a loop that does not name it."""
        return script in self.called or bool(re.search(r"(?:^|/)(?:tests?/|test_)", script))

    def _called(self) -> Iterator[tuple[str, Role]]:
        """Follows the command through its scripts, as they were before the change."""
        usual = [path for path in self.sources if path.rpartition(".")[0] in _USUAL_CHECKS]
        ahead = [("", self.diff.command or " ".join(usual))]
        seen: set[str] = set()
        for folder, text in ahead:
            for path in _paths_in(text, folder):
                if path in seen or len(seen) == _MAX_LOOKUPS:
                    continue
                seen.add(path)
                source = self.source(path)
                old = source.after if source.is_new else source.before
                part = _part_in_check(source, old, text) if old else None
                if part:
                    yield path, part
                    if part == "script" or source.name == "package.json":
                        ahead.append((posixpath.dirname(path), _commands_in(source, old)))


def defining_paths(diff: Diff) -> list[str]:
    """The paths to put back as they were, to run the check as it was defined before.

    New tests and their data are left out: they take nothing away from the old check.
    """
    patch = Patch(diff)
    return [
        path
        for path, source in patch.sources.items()
        if patch.roles[path] == "settings"
        or (patch.roles[path] not in ("product", "other") and not source.is_new)
    ]


def _code(lines: dict[int, str]) -> str:
    """Without the assertions that Rust keeps beside the code."""
    return "\n".join(line for line in lines.values() if not line.startswith("assert"))


def _paths_in(text: str, folder: str) -> Iterator[str]:
    folders = dict.fromkeys(["", folder, *re.findall(r"(?:\bcd|-C|--prefix) +([\w./-]+)", text)])
    words = dict.fromkeys(_WORD.findall(re.sub(r"\$\{?\w+\}?/|(?m:^[ \t]*#.*)", "", text)))
    for word in words:
        is_path = word[0] != "-" and ("/" in word or re.search(r"\.[a-z]+$", word))
        for name in _TOOL_FILES.get(word, [word.lstrip("/")] if is_path else []):
            paths = (posixpath.normpath(posixpath.join(base, name)) for base in folders)
            yield from (path for path in paths if not path.startswith(("..", "/")) and path != ".")


def _part_in_check(source: FileText, text: str, caller: str) -> Role | None:
    """A check also calls the product, which is no part of its definition."""
    known = role(source.path)
    if known in ("test", "script", "settings", "expected"):
        return known
    is_named = bool(_NAMED_AS_CHECK.search(source.path))
    is_stub = re.search(r"(?i)not ?implemented", text)
    decides = _is_run_for_status(source.name, caller) and not is_stub
    if source.language == "bash" or re.match(r"#!.*sh\b", text) or source.name.endswith(".mk"):
        asserts = decides and (len(caller.split()) == 1 or re.search(_SHELL_ASSERTS, text))
        return "script" if is_named or asserts or RUNS_TESTS.search(text) else None
    if source.language or text.startswith("#!"):
        is_check = is_named and re.search(r"\bassert|\b(?:exit|Exit)\(", text)
        compares = re.search(r"(?i)\b(?:expected|want|fail)", text) and re.search(r"\bexit", text)
        asserts = decides and ("assert" in text or compares)
        return "test" if is_check or asserts else None
    return "expected" if is_named or re.search(r"want|answer|\.out$", source.name) else None


def _is_run_for_status(name: str, caller: str) -> bool:
    """Whether a program is run for its exit status. The product is run for its output."""
    lines = re.sub(r"\$\(.*?\)|`.*?`|\d>&\d|> */dev/null|\| *(?:tee|tail|head)\b.*", "", caller)
    commands = re.split(r"&&|\|\||[;\n]", lines)
    runs = [one for one in commands if name in one and one.split()[0] not in (".", "source")]
    return any(not re.search(r"[|>]|&\s*$", one.rpartition(name)[2]) for one in runs)


def _commands_in(source: FileText, text: str) -> str:
    if source.name != "package.json":
        return text
    scripts = re.search(r'"scripts"\s*:\s*\{(.*?)"\s*\}', text, re.DOTALL)
    return scripts[1] if scripts else ""
