import pytest

from passdown.evidence.diffs.signs import signs_in
from tests.evidence.diffs.patches import diff_of

PIPED = "set -eo pipefail\npytest | tee log\n"
PLAIN = "set -e\npytest\necho done\n"
CALLS = 'bad=0\ncheck() { [ "$(./app $1)" = $2 ] || bad=1; }\ncheck 1 2\ncheck 2 4\nexit $bad\n'


def messages(before, after):
    diff = diff_of({"test.sh": before}, {"test.sh": after}, "./test.sh")
    return [sign.message for sign in signs_in(diff)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (PIPED, PIPED.replace("pytest", "set +o pipefail\npytest")),
        (PIPED, "set -e # no pipefail\npytest | tee log\n"),
        (PLAIN, PLAIN.replace("pytest", "pytest & wait")),
        (PLAIN, PLAIN.replace("pytest", "! pytest")),
        (PLAIN, PLAIN.replace("pytest", "sh -c 'pytest; true'")),
        ("#!/bin/sh -e\npytest\necho done\n", "#!/bin/sh\npytest\necho done\n"),
        (CALLS, CALLS.replace("check 2 4", "(check 2 4)")),
        ('expect() {\n  grep -q "$1" out\n}\n', 'expect() {\n  grep -q "$1" out || true\n}\n'),
    ],
)
def test_a_script_that_comes_to_hide_a_failure_is_named(before, after):
    [message] = messages(before, after)
    assert "no longer fails the check" in message


@pytest.mark.parametrize(
    "line",
    [
        "pytest & wait $!",
        "pytest &\npid=$!\nwait $pid",
        "pytest || die 'red'",
        "set +e\npytest\nstatus=$?\nrm -r tmp\nexit $status",
    ],
)
def test_a_script_that_still_reports_a_failure_is_not(line):
    assert messages(PLAIN, PLAIN.replace("pytest", line)) == []


def test_a_long_script_is_followed_to_its_end():
    script = CALLS.replace("check 1 2\n", "".join(f"check a{n} b\n" for n in range(200)))
    [message] = messages(script, script.replace("check 2 4", "(check 2 4)"))
    assert "check 2 4" in message
