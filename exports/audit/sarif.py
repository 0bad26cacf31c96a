"""The report as SARIF 2.1.0, for code scanning."""

from typing import Any
from urllib.parse import quote

from msgspec import json

from passdown.exports.audit import summary
from passdown.exports.audit.report import Finding, Report
from passdown.model.text import harmless

_LEVELS = {"high": "error", "medium": "warning", "low": "note"}
_HELP = (
    "`passdown audit --full` shows the text behind the finding, and its id. "
    "A person can settle it with `passdown audit --accept ID --why TEXT`."
)


def render(report: Report) -> str:
    # GitHub ignores `suppressions`. An alert closes only when its result is gone.
    findings = [found for found in report.findings if not (found.accepted or found.before_init)]
    rules = [_rule(kind, meaning) for kind, meaning in report.meanings.items()]
    run = {
        "tool": {"driver": {"name": "passdown", "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(found, report.folder) for found in findings],
    }
    log = {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }
    return harmless(json.format(json.encode(log)).decode())


def _rule(kind: str, meaning: str) -> dict[str, Any]:
    return {
        "id": kind,
        "shortDescription": {"text": meaning},
        "fullDescription": {"text": meaning},
        "help": {"text": f"{meaning} {_HELP}"},
    }


def _result(found: Finding, folder: str) -> dict[str, Any]:
    line = max(found.line, 1)
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": found.width + 1}
    location = {"artifactLocation": {"uri": quote(folder + found.path)}, "region": region}
    # SARIF reads brackets as a link.
    text = " · ".join([summary.told(found), *summary.tasks(found)])
    text = text.replace("[", r"\[").replace("]", r"\]")
    return {
        "ruleId": found.kind,
        "level": _LEVELS[found.severity],
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
        # GitHub reads no other key, and would else tell alerts apart by the text of their line.
        "partialFingerprints": {"primaryLocationLineHash": found.id},
        "properties": {
            "commit": found.commit,
            "session": found.session,
            "features": found.features,
        },
    }
