import subprocess
import sys

import pytest

from passdown.evidence.raising import raising
from tests.evidence.diffs.patches import diff_of

PYTHON = "\n\ndef old(n):\n    return n\n"
JAVASCRIPT = "function old(n) { return n }\n"
GO = 'package main\n\nimport "strconv"\n\nfunc old(n int) string { return strconv.Itoa(n) }\n'
RUST = "fn old(n: u8) -> u8 { n }\n"
# The file, its old code, the program that runs it, and how a test is added to it.
LANGUAGES = {
    "python": ("a.py", PYTHON, [sys.executable, "a.py"], "assert {}"),
    "node": ("a.js", JAVASCRIPT, ["node", "a.js"], "if (!({})) process.exit(1)"),
    "go": ("a.go", GO, ["go", "run", "a.go"], "func main() {{ if !({}) {{ panic(0) }} }}"),
    "rust": ("a.rs", RUST, ["sh", "-c", "rustc a.rs && ./a"], "fn main() {{ assert!({}); }}"),
}
VERSIONS = {"node": "node --version", "go": "go version", "rust": "rustc --version"}
DATACLASS = "import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: int\n"
REFUSING = "class No(Exception): ...\ndef old(n):\n    return No()\n"


@pytest.mark.parametrize(
    ("language", "code", "existence", "use"),
    [
        ("python", PYTHON + "def new(): return 1", "callable(new) and old(1)", "new()"),
        ("python", 'def new():\n\t"é"\n\tif 1:\n\t\treturn 1', "new.__doc__", "new()"),
        ("python", "class A:\n  def __init__(s): pass\n  def b(s): return 1", "A().b", "A().b()"),
        ("python", PYTHON + "LIMIT = 30\nNAME = 'a'", "LIMIT and NAME", "LIMIT == 30"),
        ("python", DATACLASS, "P", "P(1).x == 1"),
        ("python", REFUSING, "No and old(1)", "isinstance(old(1), No)"),
        ("node", JAVASCRIPT + "const f = (n) => ({n});", "typeof f == 'function'", "f(1).n"),
        ("node", "class A { b() { return 1 } }", "new A().b", "new A().b()"),
        ("node", "const UNITS = { k: 'kilo' };", "UNITS", "UNITS.k == 'kilo'"),
        ("node", "exports.UNITS = { k: 'kilo' };", "exports.UNITS", "exports.UNITS.k == 'kilo'"),
        ("go", GO + "func f() bool { return true }\n", "any(f) != nil", "f()"),
        ("go", GO.replace("Itoa(n)", "Itoa(n + 1)"), 'old(1) != ""', 'old(1) == "2"'),
        (
            "go",
            'package main\nfunc old() string { return "a" }\n',
            "any(old) != nil",
            'old() == "a"',
        ),
        ("rust", RUST + "const fn f() -> bool { true }", "{ let _ = f; true }", "f()"),
        ("rust", RUST + "const MOST: u8 = 255;", "MOST > 0", "MOST == 255"),
    ],
)
def test_only_the_names_of_the_work_are_left(tmp_path, language, code, existence, use):
    name, old, command, test = LANGUAGES[language]
    if subprocess.run(VERSIONS.get(language, "true"), shell=True, capture_output=True).returncode:
        pytest.skip(f"{language} is not installed")
    [changed] = raising(diff_of({name: old}, {name: code})).values()

    def holds(condition):
        (tmp_path / name).write_bytes(changed + b"\n" + test.format(condition).encode())
        return subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0

    assert (holds(existence), holds(use)) == (True, False)


@pytest.mark.parametrize(
    "code", ["class New: ...", "def new():\n    pass", "__all__ = ['old']", "# A comment."]
)
def test_a_bare_name_has_nothing_to_raise(code):
    assert raising(diff_of({"a.py": PYTHON}, {"a.py": PYTHON + code})) == {}


@pytest.mark.parametrize(
    ("name", "shape", "old", "new"),
    [
        ("a.js", "module.exports = {{ A: {}, f() {{}} }};", "{ a: 1 }", "Object.freeze({ a: 1 })"),
        ("a.js", "const A = {};", "new Map()", "new WeakMap()"),
        ("a.py", "A = {}", "[1, 2]", "frozenset([1, 2])"),
    ],
)
def test_data_that_changed_in_no_literal_is_as_it_was(name, shape, old, new):
    before, after = shape.format(old), shape.format(new)
    assert raising(diff_of({name: before}, {name: after})) == {name: before.encode()}


def test_a_new_name_stays_in_the_data_that_lists_it():
    before, after = PYTHON + "ALL = [old]\n", PYTHON + "def new(): return 1\nALL = [old, new]\n"
    assert b"ALL = [old, new]" in raising(diff_of({"a.py": before}, {"a.py": after}))["a.py"]


def test_a_script_without_functions_no_longer_prints_what_it_gained():
    old = "import sys\nprint(1)\n"
    files = raising(diff_of({"a.py": old}, {"a.py": old + "print(sys.argv)"}))
    assert files == {"a.py": f"{old}0".encode()}


def test_rusts_own_tests_are_left_alone():
    today = RUST + "#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { old(1); }\n}\n"
    assert raising(diff_of({"a.rs": RUST}, {"a.rs": today})) == {}


def test_a_language_without_a_grammar_gives_no_answer():
    assert raising(diff_of({}, {"a.rb": "def new = 1"})) is None
