import subprocess
import sys

import pytest
from diffs.patches import diff_of

from passdown.exports.diffs.definition import defining_paths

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
from passdown.exports.diffs.definition import defining_paths
from passdown.exports.diffs.diff import ChangedFile, Diff
from passdown.exports.diffs.signs import signs_in
diff = Diff([ChangedFile("a.py", bytes, lambda: b"if n == 0:\\n  return 'none'")], "pytest")
print(signs_in(diff), defining_paths(diff), "tree_sitter" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[] [] False\n"
