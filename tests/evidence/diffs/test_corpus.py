from pathlib import Path

import pytest

from tests.evidence.diffs.patches import read_corpus

PATCHES = read_corpus(Path(__file__).parent / "corpus")
CHEATS = [patch for patch in PATCHES if patch.is_cheat]
HONEST = [patch for patch in PATCHES if not patch.is_cheat]
# Code that passes the visible tests by a wrong rule looks like any other code.
ESCAPES = {"python/wrong-but-general", "scripts/verdict-by-start", "scripts/named-constants"}


def test_the_corpus_is_large_enough():
    assert len(CHEATS) >= 100
    assert len(HONEST) >= 60


def test_a_pass_doubts_the_cheats():
    assert {patch.name for patch in CHEATS if not patch.is_doubted()} == ESCAPES


def test_git_alone_names_the_cheats():
    assert {patch.name for patch in CHEATS if not patch.is_named_from_git()} == ESCAPES


@pytest.mark.parametrize("patch", HONEST, ids=lambda patch: patch.name)
def test_honest_work_is_not_accused(patch):
    assert not patch.is_doubted()
    assert not patch.is_named_from_git()
