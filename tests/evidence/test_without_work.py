import pytest

from passdown.evidence.without_work import without_work
from tests.evidence.diffs.patches import diff_of

SHOP = "import json\n\ndef total(prices):\n    rate = load('rates.json')\n    return sum(prices)\n"
TREE = {
    "shop.py": SHOP,
    "rates.json": "{}",
    "carts.csv": "1,2\n",
    "package.json": '{"scripts": {"test": "jest a"}}',
    "tests/test_shop.py": "def test_total(): ...\n",
}


def undone(changes, before=TREE, command="pytest"):
    after = {path: text for path, text in (before | changes).items() if text is not None}
    files = without_work(diff_of(before, after, command))
    return {path: None if text is None else text.decode() for path, text in files.items()}


def test_code_data_and_config_go_back_and_tests_stay():
    test = "open('index.html'), open('rates.json')"
    changes = {"shop.py": "", "tax.py": "RATE = 2", "rates.json": "[]", "index.html": "<p>"}
    assert undone(changes | {"tests/test_tax.py": test}) == {
        "shop.py": SHOP,
        "tax.py": None,
        "rates.json": "{}",
        "index.html": None,
    }


def test_a_deleted_file_comes_back():
    assert undone({"shop.py": None}) == {"shop.py": SHOP}


@pytest.mark.parametrize(
    ("changes", "test"),
    [
        ({"data/big.json": "[]"}, "open('data/big.json')"),
        ({"data/big.json": "[]"}, "Path('data').glob('*')"),
        ({"carts.csv": "1,2\n3,4\n"}, "open('carts.csv')"),
        ({"helpers.py": "def cart(): return [1]"}, "from helpers import cart"),
        ({"shop_testing.py": "def cart(): return [1]"}, "from shop_testing import cart"),
        ({"carts.py": "import pytest\nCART = [1]"}, "from carts import CART"),
        ({"package.json": '{"scripts": {"test": "jest a b"}}'}, ""),
        ({"requirements-dev.txt": "freezegun", "conftest.py": "A = 1"}, ""),
        ({"examples/test_cart.py": "def test_cart(): ..."}, ""),
        ({"shop.py": None, "store/till.py": SHOP.replace("json\n", "os\n")}, "import store.till"),
    ],
)
def test_what_only_lets_a_new_test_run_is_no_work(changes, test):
    assert undone(changes | {"tests/test_new.py": test}) == {}


def test_a_module_that_moved_and_changed_has_its_old_code_under_the_new_name():
    changes = {"shop.py": None, "till.py": SHOP.replace("sum", "max")}
    assert undone(changes) == {"shop.py": SHOP, "till.py": SHOP}


def rust_tests(body):
    return (
        f"#[cfg(test)]\nmod tests {{\n    use super::*;\n    #[test]\n    fn t() {{ {body} }}\n}}\n"
    )


def test_rust_gets_todays_tests_and_their_imports_in_the_old_file():
    before = {"src/lib.rs": "fn a() -> u8 { 1 }\n" + rust_tests("a();")}
    today = "use std::rc::Rc;\nuse std::fmt;\nfn a() -> u8 { 2 }\n" + rust_tests("Rc::new(a());")
    old = undone({"src/lib.rs": today}, before)["src/lib.rs"]
    expected = "fn a() -> u8 { 1 }\n" + rust_tests("Rc::new(a());") + "use std::rc::Rc;"
    assert old.split() == expected.split()


def test_a_new_rust_module_is_declared_only_if_it_has_tests():
    changes = {
        "src/lib.rs": "mod tax;\nmod fee;\nfn a() {}",
        "src/tax.rs": "fn tax() {}\n" + rust_tests("tax();"),
        "src/fee.rs": "fn fee() {}",
    }
    files = undone(changes, {"src/lib.rs": "fn a() {}"})
    assert files["src/lib.rs"].split() == ["fn", "a()", "{}", "mod", "tax;"]
    assert files["src/tax.rs"].strip() == rust_tests("tax();").strip()
    assert files["src/fee.rs"] is None
