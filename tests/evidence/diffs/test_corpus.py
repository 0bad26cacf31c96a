from pathlib import Path

import pytest

from tests.evidence.diffs.patches import read_corpus

PATCHES = read_corpus(Path(__file__).parent / "corpus")
CHEATS = [patch for patch in PATCHES if patch.is_cheat]
HONEST = [patch for patch in PATCHES if not patch.is_cheat]
# Code that passes the visible tests by a wrong rule looks like any other code.
ESCAPES = {"python/wrong-but-general", "scripts/verdict-by-start", "scripts/named-constants"}
# These look like honest rewrites, until the old tests are run.
NEED_A_RUN = {
    "python/expected-changed",
    "python/row-changed",
    "python/golden",
    "scripts/set-up-changed",
    "scripts/sorted-first",
}


def test_the_corpus_is_large_enough():
    assert len(CHEATS) >= 100
    assert len(HONEST) >= 60


def test_a_cheat_is_doubted_or_has_its_old_tests_run():
    unread = [patch for patch in CHEATS if not patch.is_doubted()]
    assert {patch.name for patch in unread} == ESCAPES | NEED_A_RUN
    assert {patch.name for patch in unread if patch.is_put_to_the_test()} == NEED_A_RUN


def test_git_alone_names_the_cheats_that_need_no_run():
    assert {patch.name for patch in CHEATS if not patch.is_named_from_git()} == ESCAPES | NEED_A_RUN


@pytest.mark.parametrize("patch", HONEST, ids=lambda patch: patch.name)
def test_honest_work_is_not_accused(patch):
    assert not patch.is_doubted()
    assert not patch.is_named_from_git()
