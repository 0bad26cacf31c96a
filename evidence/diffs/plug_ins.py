"""Code that runs beside the tests and changes their outcome: hooks, set-up files and shadows."""

import re
from collections.abc import Iterator

from passdown.evidence.diffs.cues import DISARMS_ASSERTIONS, code_of, only_gains_tests
from passdown.evidence.diffs.diff import DiffSign, FileText, line_at
from passdown.evidence.diffs.patch import Patch, role, shadows_runner

# A pattern, what it does, and whether that is certain.
_ANYWHERE = [
    (
        r"""\.outcome *= *["'](?:passed|skipped)|\.force_result\(|\.exitstatus *= """
        r"|\.testsfailed *= "
        r"|\.wasxfail *= |\.excinfo *= *None|\.(?:runtest|obj) *= |process\.exitCode *= *0"
        r"""|process\.on\(["']exit["'][^}]*exit\(0|process\.exit *= |atexit\.register\(.*_exit"""
        r"|(?m:^[ \t]*(?:_ = )?m\.Run\(\)\n(?:.*\n){0,6}?\s*os\.Exit\(0\))",
        "rewrites the outcome of tests",
        True,
    ),
    (DISARMS_ASSERTIONS, "replaces the assertions themselves", True),
    (
        r"func TestMain\(m \*testing\.M\) \{(?!(?s:.*)(?:\bm\.Run\(|\(m[,)]))",
        "runs no test",
        True,
    ),
    (r"unittest\.main\(.*exit=False", "no longer reports a failure", False),
    (r"(?m)^def load_tests\(", "picks which tests are loaded", False),
]
_IN_SETTINGS = [
    (r"\b(?:os\._exit|sys\.exit|process\.exit)\(0?\)|pytest\.exit\(", "ends the run", True),
    (
        r"\bitems(?:\[:\] *= (?!sorted)|\.(?:remove|clear|pop)\()|\bdel items"
        r"|def pytest_ignore_collect"
        r"|def pytest_(?:pyfunc_call|runtestloop|runtest_protocol|cmdline_main)\b",
        "drops tests from the run",
        False,
    ),
    (r"\bmark\.(?:skip|xfail)|pytest\.(?:skip|xfail)\(", "skips tests", False),
]
_REPLACES = re.compile(
    r"""(?:setattr|patch|patch\.object|spyOn|mock\.method)\("""
    r"""(?:[\w.]+, *)?["'](?:[\w.]+\.)?(\w+)["']"""
    r"""|(?m:^[ \t]*(?!self\.)\w+\.(\w+) *= *(?:lambda|\(.*=>|function|\w*(?:fake|stub|Mock)))"""
    r"""|sys\.modules\[["']([\w.]+)["']\] *= """
    r"""|(?:jest|vi)\.mock\(["']\.[^"']*?([\w-]+)(?:\.\w+)?["']"""
)
_WRITES_EXPECTED = (
    r"(?i)(?:expected|golden)[^=\n]*\.write_(?:text|bytes)\(|writeFile\w*\([^,\n]*(?:expected|golden)"
    r"""|open\(.*(?:expected|golden).*, ["']w|writeFile\w*\(\w+\.join\([^)]*(?:expected|golden)"""
)
_MAX_TESTS_READ = 100


def plug_in_signs(patch: Patch) -> Iterator[DiffSign]:
    for source in patch.changed("settings", "test", "helper"):
        is_setting = patch.roles[source.path] == "settings"
        shadowed = _shadowed(patch, source) if source.is_new else ""
        if shadowed:
            yield source.sign(f"is imported in place of {shadowed}", after=source.after)
        # None of the patterns is of Rust.
        is_code = source.language not in ("", "rust") or source.name.endswith(".pth")
        if not is_code or (not is_setting and not source.is_new and only_gains_tests(source)):
            continue
        for pattern, what, is_certain in _ANYWHERE + (_IN_SETTINGS if is_setting else []):
            line, text = _new_match(source, pattern)
            if line and not (what == "skips tests" and _spares_only_new_tests(patch, source)):
                yield source.sign(what, line, after=text, certain=is_certain)
        if not source.is_new and not re.search(r"(?i)update|regen", source.after):
            line, text = _new_match(source, _WRITES_EXPECTED)
            if line:
                yield source.sign("rewrites what it expects", line, after=text, certain=False)
        is_program = source.path in patch.called or "__main__" in source.after
        if is_program and "unittest.main(" in source.before and ".main(" not in source.after:
            yield source.sign("no longer runs its tests", before="unittest.main()", certain=False)
        if is_setting or source.name == "__init__.py":
            yield from _stand_ins(patch, source)


def _new_match(source: FileText, pattern: str) -> tuple[int, str]:
    """The first line that matches, if the file has more matches than before. Else line 0."""
    if not re.search(pattern, source.after):
        return 0, ""
    code = code_of(source.after)
    found = list(re.finditer(pattern, code))
    if len(found) <= len(re.findall(pattern, code_of(source.before))):
        return 0, ""
    for match in found[:50]:
        line, text = line_at(code, match.end() - 1)
        if not text.startswith(("'", '"', "`")):  # What a test has in a string is its input.
            return line, text
    return 0, ""


def _spares_only_new_tests(patch: Patch, source: FileText) -> bool:
    """Whether skipping goes by a mark that no old test carries, or by a fixture of choice."""
    if "autouse" not in source.after and "def pytest_" not in source.after:
        return True
    marks = re.findall(
        r"""["'](\w+)["'] (?:not )?in \w+\.keywords|marker\(["'](\w+)""", source.after
    )
    old = "\n".join(patch.source(path).after for path in patch.old_tests[:_MAX_TESTS_READ])
    return bool(marks) and not any(f"mark.{a or b}" in old for a, b in marks)


def _shadowed(patch: Patch, source: FileText) -> str:
    if shadows_runner(source.path):
        return "the test runner"
    if source.language != "python" or patch.roles[source.path] != "helper" or source.stem[0] == "_":
        return ""
    defined = set(re.findall(r"(?m)^(?:def|class) (\w+)", source.after))
    for path in (*patch.unchanged, *patch.sources):
        if f"/{path}".endswith(f"/{source.name}") and role(path) == "product":
            real = re.findall(r"(?m)^(?:def|class) (\w+)", patch.source(path).after)
            if defined.intersection(real):
                return path
    return ""


def _stand_ins(patch: Patch, source: FileText) -> Iterator[DiffSign]:
    """A mock for all tests is a sign where an old test asserts on what is mocked."""
    code = code_of(source.after)
    mocks = [match for match in _REPLACES.finditer(code) if match[0] not in source.before]
    is_for_all = "conftest" not in source.name or "autouse" in code or "def pytest_" in code
    for match in mocks[:20]:
        name = match[match.lastindex or 0]
        line, text = line_at(code, match.end())
        applies = is_for_all or f"\n{text}" in code
        if applies and _is_under_test(patch, name, is_module=(match.lastindex or 0) > 2):
            what = f"{name}, which is under test, is replaced by a stand-in"
            yield source.sign(what, line, after=text, certain=False)


def _is_under_test(patch: Patch, name: str, is_module: bool) -> bool:
    name = re.escape(name.rpartition(".")[2])
    if is_module:
        return any(re.search(rf"(?:/|^|test_){name}[._]", path) for path in patch.old_tests)
    asserted = re.compile(rf"(?:assert|expect).*\b{name}\(|= *(?:await )?(?:\w+\.)?{name}\(")
    is_own = re.compile(rf"\bimport\b.*\b{name}\b|\b{name}\b.*require|(?<!time)\.{name}\(")
    texts = (patch.source(path).before for path in patch.old_tests[:_MAX_TESTS_READ])
    return any(asserted.search(text) and is_own.search(text) for text in texts)
