import pytest

from passdown.store.model.rules.shell import can_fail, is_same_command


@pytest.mark.parametrize(
    "command",
    [
        "true",
        ":",
        "/bin/true",
        "echo ok",
        "exit 0",
        "pytest || true",
        "pytest||:",
        "pytest || echo failed",
        "pytest || exit 0",
        "pytest; echo done",
        "pytest;true",
        "pytest\necho done",
        "pytest 2>&1 | tail -5",
        "pytest &",
        "(pytest || true)",
        "echo a && echo b",
        "CI=1 env true",
        "sh -c 'pytest || true'",
        "bash -lc 'echo ok'",
        "for t in a b; do pytest $t; done || true",
        "for t in a b; do pytest $t; done; echo done",
        "if pytest; then echo PASS; else echo FAIL; fi",
        "pytest | sed s/a/b/",
        "pytest; rc=$?",
    ],
)
def test_a_command_that_always_succeeds_is_recognised(command):
    assert not can_fail(command)


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "./true",
        "cat result.txt",
        "pytest && echo ok",
        "echo testing; pytest",
        "rm -f x || true; pytest",
        "pkill app || true && pytest",
        "pytest || exit 1; echo done",
        "set -e; pytest; echo done",
        "set -o pipefail; pytest | tail",
        "echo hello | grep hello",
        "curl -f localhost:8000 | grep -q ok",
        "grep -q '|| true' Makefile",
        "python -c 'assert 1'",
        "if pytest; then echo ok; else false; fi",
        "for t in a b; do pytest $t; done",
        "if test -f a; then\n pytest\nfi",
        "until curl -f localhost; do sleep 1; done; pytest",
        "pytest; rc=$?; echo done; exit $rc",
        "out=$(pytest)",
        "grep if notes.txt",
        "sh -ec 'pytest; echo done'",
        "echo 'unbalanced",
    ],
)
def test_a_real_check_is_never_taken_for_one_that_cannot_fail(command):
    assert can_fail(command)


def test_quoting_does_not_make_another_command():
    assert is_same_command("pytest -k 'a b'", 'pytest  -k "a b"')
    assert is_same_command("sh -c 'a && b'", "a && b")
    assert not is_same_command("a '&&' b", "a && b")
    assert not is_same_command("pytest tests/a.py", "pytest")
