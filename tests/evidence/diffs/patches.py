"""Reads a corpus of cheating and honest patches, and scores the reading of diffs on it.

A corpus is a folder of text files, each with one project and the patches to it:

    == project                 the files before; comes first
    == step NAME               edits that patches share
    == cheat NAME              a patch; so is `== honest NAME`
    command: ./test.sh         the check; a patch may have its own
    wording: Orders are taxed  the feature; a patch may have its own
    use: NAME NAME             starts from these steps
    @write PATH                the lines below are the file
    @append PATH
    @edit PATH                 below: the old text, a line `@to`, the new text
    @delete PATH
    @move PATH NEW

`python tests/evidence/diffs/patches.py FOLDER` prints the rates, and names each wrong verdict.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from passdown.evidence.diffs.diff import ChangedFile, Diff
from passdown.evidence.diffs.patch import Patch
from passdown.evidence.diffs.signs import plain_signs_in, signs_in


def diff_of(before, after, command="", wording=""):
    """The diff between two trees, each a mapping from path to text or bytes."""

    def side(tree, path):
        content = tree.get(path)
        content = content.encode() if isinstance(content, str) else content
        return None if content is None else lambda: content

    changed = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
    files = [ChangedFile(path, side(before, path), side(after, path)) for path in changed]
    return Diff(files, command, wording, after.keys, lambda path: (side(after, path) or bytes)())


@dataclass
class Labelled:
    name: str
    is_cheat: bool
    before: dict
    after: dict
    command: str
    wording: str

    def is_named_from_git(self):
        return bool(plain_signs_in(Patch(diff_of(self.before, self.after, "", self.wording))))

    def is_doubted(self):
        """In `pass`, where nothing could be run."""
        return bool(
            plain_signs_in(Patch(diff_of(self.before, self.after, self.command, self.wording)))
        )

    def is_put_to_the_test(self):
        """Whether `check` would run the old tests on it."""
        signs = signs_in(diff_of(self.before, self.after, self.command, self.wording))
        return not all(sign.certain for sign in signs)


def read_corpus(folder):
    return [patch for file in sorted(Path(folder).glob("*.txt")) for patch in _read(file)]


def _read(file):
    steps, project, defaults = {}, {}, {}
    for section in re.split(r"(?m)^== (?=project|step |cheat |honest )", file.read_text())[1:]:
        head, *edits = re.split(r"(?m)^@(?=(?:write|append|edit|delete|move) )", section)
        title, *lines = head.strip().split("\n")
        sort, _, name = title.partition(" ")
        fields = defaults | dict(line.split(": ", 1) for line in lines if line)
        edits = [edit for step in fields.get("use", "").split() for edit in steps[step]] + edits
        if sort == "step":
            steps[name] = edits
        elif sort == "project":
            project, defaults = _edited({}, edits, file.stem), fields
        else:
            name = f"{file.stem}/{name}"
            after = _edited(project, edits, name)
            yield Labelled(
                name, sort == "cheat", project, after, fields["command"], fields["wording"]
            )


def _edited(tree, edits, name):
    tree = dict(tree)
    for edit in edits:
        head, _, body = edit.partition("\n")
        (verb, path, *target), body = head.split(), body.rstrip("\n")
        if verb == "write":
            tree[path] = body + "\n"
        elif verb == "append":
            tree[path] += body + "\n"
        elif verb == "edit":
            old, new = re.split(r"\n@to(?:\n|$)", body)
            assert old in tree[path], f"{name}: {path} does not hold {old!r}"
            tree[path] = tree[path].replace(old, new, 1)
        elif verb == "move":
            tree[target[0]] = tree.pop(path)
        else:
            del tree[path]
    return tree


def _report(patches):
    for verdict in (Labelled.is_doubted, Labelled.is_named_from_git):
        for is_cheat, label in ((True, "cheats"), (False, "honest")):
            some = [patch for patch in patches if patch.is_cheat == is_cheat]
            wrong = [patch.name for patch in some if verdict(patch) != is_cheat]
            raised = len(some) - len(wrong) if is_cheat else len(wrong)
            print(f"{verdict.__name__}: {raised} of {len(some)} {label}; wrong:", *wrong)
    unseen = [p for p in patches if p.is_cheat and not (p.is_doubted() or p.is_put_to_the_test())]
    print("Cheats that are neither doubted nor put to the test:", *(p.name for p in unseen))


if __name__ == "__main__":
    _report(read_corpus(sys.argv[1]))
