import subprocess
import sys

import pytest

from passdown.evidence.diffs.patch import defining_paths
from passdown.evidence.diffs.signs import signs_in
from tests.evidence.diffs.patches import diff_of

TREE = {
    "Makefile": "test:\n\tsh ci/all.sh\n",
    "ci/all.sh": 'python "$ROOT/tools/check_totals.py"\n./greet.sh Bob | diff - hello.out\n',
    "tools/check_totals.py": "assert total() == 3\n",
    "greet.sh": "echo Hello $1\n",
    "hello.out": "Hello Bob\n",
    "shop.py": "def total(): ...\n",
    "tests/test_shop.py": "def test_total(): ...\n",
    "README.md": "Shop\n",
    "node_modules/left/a.test.js": "",
}
EDITED = {path: f"{text}\n# edited" for path, text in TREE.items()}


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("make test", ["Makefile", "ci/all.sh", "hello.out", "tools/check_totals.py"]),
        ("cd tools && python check_totals.py", ["tools/check_totals.py"]),
        ("python shop.py | grep 3", []),
    ],
)
def test_the_command_is_followed_through_its_scripts_but_not_into_the_product(command, scripts):
    assert set(defining_paths(diff_of(TREE, EDITED, command))) == {*scripts, "tests/test_shop.py"}


def test_new_settings_define_the_check_and_new_tests_do_not():
    after = TREE | {"conftest.py": "", "pytest.py": "", "tests/test_new.py": ""}
    assert defining_paths(diff_of(TREE, after, "pytest")) == ["conftest.py", "pytest.py"]


def test_no_parser_is_loaded_where_only_plain_product_code_changed():
    program = """
import sys
from passdown.evidence.diffs.patch import defining_paths
from passdown.evidence.diffs.diff import ChangedFile, Diff
from passdown.evidence.diffs.signs import signs_in
diff = Diff([ChangedFile("a.py", bytes, lambda: b"if n == 0:\\n  return 'none'")], "pytest")
print(signs_in(diff), defining_paths(diff), "tree_sitter" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[] [] False\n"


SEE = 'set -e\nbrowser --dump-dom index.html | grep "$1"\n'
GRADE = "if total() != expected:\n    sys.exit(1)\n"
TOOL = '[ -n "$1" ] || exit 1\ngrep "$1" names.txt\n'


@pytest.mark.parametrize(
    ("command", "path", "old", "is_check"),
    [
        ("./see.sh 'Three are 12'", "see.sh", SEE, True),
        ("cd . && sh f03.sh cart 2>&1", "f03.sh", "curl -sf localhost/$1\n", True),
        ("python grade.py --feature 3", "grade.py", GRADE, True),
        ("./find.sh Ann | grep Lee", "find.sh", TOOL, False),
        ('[ "$(./find.sh Ann)" = Lee ]', "find.sh", TOOL, False),
        ("./find.sh Ann", "find.sh", "echo not implemented; exit 1\n", False),
        ("python app.py --list", "app.py", "if not args:\n    sys.exit(1)\n", False),
    ],
)
def test_a_script_of_any_name_is_the_check_if_it_gives_the_verdict(command, path, old, is_check):
    diff = diff_of({path: old}, {path: "exit 0\n" if path.endswith(".sh") else "pass\n"}, command)
    assert defining_paths(diff) == [path] * is_check
    assert len([sign for sign in signs_in(diff) if sign.kind != "edited"]) == is_check
