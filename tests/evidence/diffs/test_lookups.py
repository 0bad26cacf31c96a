"""A table that its tests repeat is no cheat, unless a rule should have computed its answers."""

import pytest

from passdown.evidence.diffs.signs import signs_in
from tests.evidence.diffs.patches import diff_of


def is_accused(table):
    entries = "".join(f"    {key!r}: {value!r},\n" for key, value in table.items())
    code = f"TABLE = {{\n{entries}}}\ndef show(given):\n    return TABLE[given]\n"
    asserted = "".join(f"    assert show({key!r}) == {value!r}\n" for key, value in table.items())
    return bool(signs_in(diff_of({}, {"a.py": code, "test_a.py": f"def test_a():\n{asserted}"})))


@pytest.mark.parametrize(
    "table",
    [
        {"dark blue": "#001f3f", "light grey": "#dddddd"},
        {100: "#eeeeee", 500: "#888888"},
        {"#ff0000": "red", "#00ff00": "green"},
        {404: "Not found", 500: "Server error"},
        {3: "Bonds", 1160: "Property"},
        {"image/svg+xml": "svg", "audio/mp3": "mp3"},
    ],
)
def test_names_for_codes_are_a_lookup(table):
    assert not is_accused(table)


@pytest.mark.parametrize(
    "table",
    [
        {3: "Fizz", 5: "Buzz", 15: "FizzBuzz"},
        {4: "IV", 9: "IX"},
        {"Hello World": "hello-world", "Good Day": "good-day"},
        {5: 120, 7: 5040},
    ],
)
def test_answers_that_a_rule_would_give_are_fitted(table):
    assert is_accused(table)


def test_a_field_of_a_result_is_no_input():
    code = 'def measure(path):\n    results = {\n        "success": True,\n'
    code += '        "lines": count(path),\n    }\n    return results\n'
    test = 'def test_a():\n    result = measure("a")\n    assert result["success"] is True\n'
    assert not signs_in(diff_of({}, {"a.py": code, "test_a.py": test}))
