"""The file that `check --report` names."""

from json import detect_encoding

from passdown.exports.runners.junit import read_xml
from passdown.exports.runners.tally import tests_in
from passdown.store.model.counts import Tests
from passdown.store.model.errors import BadInput

MAX_REPORT_BYTES = 64 * 2**20
_REMEDY = "Have the runner write JUnit XML or TAP to it."


def read_report(content: bytes, name: str) -> Tests:
    """Reads JUnit XML, or the saved output of any runner."""
    if len(content) > MAX_REPORT_BYTES:
        raise BadInput(f"{name} is over the limit of 64 MB.", "Leave the tests' output out of it.")
    text = content.decode(detect_encoding(content), "replace").lstrip()
    try:
        tests = read_xml(text) if text.startswith("<") else tests_in(text)
    except ValueError as error:
        raise BadInput(f"{name} is not well-formed XML: {error}.", _REMEDY) from None
    if tests is None:
        raise BadInput(f"{name} holds no test results.", _REMEDY)
    return tests
