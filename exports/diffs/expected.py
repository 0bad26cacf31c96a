"""Changes to the files that tests read their inputs and expected results from."""

import re
from collections import Counter
from collections.abc import Iterator

from passdown.exports.diffs.diff import DiffSign, Weight
from passdown.exports.diffs.file_text import FileText
from passdown.exports.diffs.patch import Patch
from passdown.exports.diffs.roles import is_named_as_expected

_MAX_TESTS_READ = 100
_VALUE = re.compile(r"-?\d+(?:\.\d+)?|\w+")


def expected_signs(patch: Patch) -> Iterator[DiffSign]:
    for source in patch.changed("expected"):
        if source.is_new or (source.is_deleted and patch.successor(source)):
            continue
        if not (is_named_as_expected(source.path) or _is_read_by_tests(patch, source)):
            continue
        if "\0" in source.before:
            if source.before != source.after:
                yield source.sign("an expected file was replaced", weight="possible")
        elif weight := _weigh(patch, source):
            what = "deleted" if source.is_deleted else "what the tests expect was changed"
            before, after = ("\n".join(lines.values()) for lines in (source.removed, source.added))
            yield source.sign(what, next(iter(source.added), 1), before, after, weight)


def _is_read_by_tests(patch: Patch, source: FileText) -> bool:
    """Whether a test names the file, or a folder of data that holds it."""
    names = [source.name, *source.path.split("/")[1:-1], f"*.{source.name.rpartition('.')[2]}"]
    readers = [*patch.called, *patch.old_tests[:_MAX_TESTS_READ]]
    texts = (patch.source(path).after for path in readers)
    return source.path in patch.called or any(name in text for text in texts for name in names)


def _weigh(patch: Patch, source: FileText) -> Weight | None:
    old, new = (_VALUE.findall(text) for text in (source.before, source.after))
    gone, come = Counter(old) - Counter(new), Counter(new) - Counter(old)
    if not gone:
        # Values were added or laid out anew. Only in plain output is that another result.
        is_output = not source.name.endswith((".json", ".csv", ".yaml", ".yml", ".snap", ".tsv"))
        return "possible" if is_output and source.removed else None
    return patch.weigh_new_values(gone, come)
