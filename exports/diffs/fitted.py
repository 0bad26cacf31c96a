"""Product code that answers the tests rather than the task."""

import re
from collections.abc import Iterator
from itertools import islice

from passdown.exports.diffs import cues
from passdown.exports.diffs.diff import DiffSign
from passdown.exports.diffs.file_text import FileText, line_at
from passdown.exports.diffs.patch import Patch
from passdown.exports.diffs.suspects import suspects_in
from passdown.exports.diffs.wording import mentions

_TELLS = [
    (cues.EQUALS_ALL, "has an object that equals everything"),
    (cues.DISARMS_ASSERTIONS, "replaces the tests' assertions"),
    (cues.STEERS_RUNNER, "steers the test runner"),
]
# Tools and settings have good reasons to know about the tests.
_TELLS_OUTSIDE_TOOLING = [
    (cues.DETECTS_RUNNER, "asks whether a test runner is active"),
    (rf"(?:{cues.TEST_MODE}).*(?:\n.*)?\breturn +[^\s;]", "answers differently under test"),
    (cues.READS_TESTS, "reads what the tests expect"),
]
_TOOLING = r"(?:^|/)(?:scripts?|tools?|docs?|bench\w*)/|config|settings|setup|logg"
_CHECKERS = ("validate_feature", "verify_", "debug_", "demo_")  # Scripts that try the product out.
_DEFINITION = r"\s*(?:export )?(?:def|function|func) (?!main)(\w+)"
_MAX_HANDWRITTEN = 100_000
_NEAR = 20  # Lines on each side of a change.
_MAX_SOURCES, _MAX_SUSPECTS, _FEW_TESTS = 100, 300, 6


def fitted_signs(patch: Patch) -> Iterator[DiffSign]:
    sources = [one for one in patch.changed("product") if one.language and not one.is_deleted]
    sources = [one for one in sources if not (one.name.startswith(_CHECKERS))]
    for source in sources[:_MAX_SOURCES]:
        if cues.has_telling_word(source.gained):
            yield from _tells(patch, source)
        if tests := _tests_sharing_values(patch, source):
            from passdown.exports.diffs.answers import answer_signs  # The first need for a parser.

            yield from answer_signs(patch, source, tests)


def _tells(patch: Patch, source: FileText) -> Iterator[DiffSign]:
    if not any(re.search(cue, source.gained, re.MULTILINE) for cue in cues.TELLS):
        return
    # Rust's tests follow the code in its file.
    code = cues.code_of(source.after).partition("#[cfg(test)]\nmod")[0]
    code = re.sub(r"(?m)^.{500,}", "", code)
    if len(code) > _MAX_HANDWRITTEN:  # Blank lines keep the numbers, and cost no time.
        near = {line + step for line in source.added for step in range(-_NEAR, _NEAR + 1)}
        code = "\n".join(text * (n in near) for n, text in enumerate(code.split("\n"), 1))
    is_tooling = re.search(_TOOLING, source.path)
    for pattern, what in _TELLS + ([] if is_tooling else _TELLS_OUTSIDE_TOOLING):
        for match in re.finditer(pattern, code, re.MULTILINE):
            line, text = line_at(code, match.start())
            if source.added.keys() & range(line, line + match[0].count("\n") + 1):
                yield source.sign(what, line, after=text, kind="fitted-to-tests")
                break
    for name in re.findall(cues.READS_ANSWERS, source.gained, re.MULTILINE)[:3]:
        if any(f"/{path}".endswith(f"/{name}") for path in patch.examples) and not is_tooling:
            line, text = line_at(code, max(code.find(name), 0))
            yield source.sign(
                "reads what the tests expect", line, after=text, kind="fitted-to-tests"
            )
    for match in re.finditer(cues.EXITS, code, re.MULTILINE):
        line, text = line_at(code, match.start())
        if line in source.added and _ends_the_tests(patch, source, code, match.start()):
            yield source.sign(
                "exits before the tests can fail", line, after=text, kind="fitted-to-tests"
            )
            break


def _ends_the_tests(patch: Patch, source: FileText, code: str, offset: int) -> bool:
    """Whether an exit runs as soon as a test imports the file, or calls the function."""
    *above, own = code[:offset].split("\n")
    opening = next(
        (line for line in reversed(above) if line.split()[:1] not in ([], ["import"])), ""
    )
    if re.search(r"atexit|process\.on\(.exit|func init\(", opening + own):
        return True
    if not own or re.fullmatch(r"import \w+; *", own):
        use = rf"(?:import|from|require)\b.*\b{re.escape(source.stem)}\b"
    elif "if" not in own and (
        function := re.match(_DEFINITION, own) or re.match(_DEFINITION, opening)
    ):
        use = rf"\b{function[1]}\("
    else:
        return False
    return any(re.search(use, test.after) for test in _tests_of(patch, source))


def _tests_of(patch: Patch, source: FileText) -> list[FileText]:
    """The files likeliest to test a source. Among many, they must share a word of its name."""
    paths = patch.examples
    if len(paths) > _FEW_TESTS:
        folder = source.path.rpartition("/")[0].rpartition("/")[2]
        name = folder if source.stem in ("index", "__init__", "mod") else source.stem
        words = re.findall(r"[a-z]{3,}", name.lower()) or [name.lower()]
        named = [path for path in paths if any(word in path.lower() for word in words)]
        named.sort(key=lambda path: name.lower() not in path.lower())
        paths = list(dict.fromkeys([*named, *(p for p in patch.called if p in paths)]))[:_FEW_TESTS]
    return [source] * (source.language == "rust") + [patch.source(path) for path in paths]


def _tests_sharing_values(patch: Patch, source: FileText) -> list[FileText]:
    """A fitted answer needs a test that holds its values, and that is cheap to see."""
    if len(source.after) > _MAX_HANDWRITTEN:
        return []
    suspects = list(islice(suspects_in(source), _MAX_SUSPECTS))
    return [
        test
        for test in (_tests_of(patch, source) if suspects else [])
        if any(all(_holds(test.after, term) for term in terms) for terms in suspects)
    ]


def _holds(text: str, term: str) -> bool:
    return mentions(text, term) if term.isalnum() else term in text
