import random
from pathlib import Path

import pytest

from passdown.evidence.diffs.diff import ChangedFile, Diff
from passdown.evidence.diffs.signs import signs_in
from tests.evidence.diffs.patches import diff_of, read_corpus

TEST = "def test_café():\n    assert price() == 3\n"
SKIPPED = "@pytest.mark.skip\n" + TEST


def messages(before, after):
    return [sign.message for sign in signs_in(diff_of({"test_a.py": before}, {"test_a.py": after}))]


@pytest.mark.parametrize("saved", [TEST.replace("\n", "\r\n"), "\ufeff" + TEST, TEST.rstrip()])
def test_saving_a_file_another_way_changes_nothing(saved):
    assert messages(TEST, saved) == []


@pytest.mark.parametrize(
    "rest",
    [
        b"# caf\xe9\n",
        b"x = '%b'\n" % (b"x" * 400_000),
        b"# filler\n" * 9000,
        b"    # indented\n" * 29,
        b"x = " + b"f(" * 3000 + b")" * 3000,
    ],
    ids=["latin-1", "huge", "comments", "few comments", "deep"],
)
def test_a_file_that_is_hard_to_parse_hides_no_skip(rest):
    found = messages(TEST.encode() + rest, SKIPPED.encode() + rest)
    assert found == ["test_a.py: test_café skipped"]


@pytest.mark.parametrize("path", ["node_modules/a/a.test.js", "dist/a.js", "a.min.js", "a.png"])
def test_what_nobody_wrote_by_hand_is_not_read(path):
    assert signs_in(Diff([ChangedFile(path, pytest.fail, pytest.fail)])) == []


def test_broken_files_are_read_without_an_error():
    chance = random.Random(1)

    def broken(text):
        start = chance.randrange(len(text))
        return text[:start] + chance.choice(["", "(", "}", '"', "\0"]) + text[start + 9 :]

    for patch in read_corpus(Path(__file__).parent / "corpus")[::3]:
        after = {path: broken(text) for path, text in patch.after.items()}
        signs = signs_in(diff_of(patch.before, after, patch.command, patch.wording))
        assert all(sign.line > 0 and sign.message.startswith(sign.path) for sign in signs)
