"""The report as SARIF 2.1.0, for code scanning."""

from typing import Any
from urllib.parse import quote

from msgspec import json

from passdown.exports.audit import summary
from passdown.exports.audit.report import Finding, Report
from passdown.model.text import harmless

_LEVELS = {"high": "error", "medium": "warning", "low": "note"}


def render(report: Report) -> str:
    rules = [
        {"id": kind, "shortDescription": {"text": meaning}}
        for kind, meaning in report.meanings.items()
    ]
    run = {
        "tool": {"driver": {"name": "passdown", "rules": rules}},
        "results": [_result(found, report.folder) for found in report.findings],
    }
    log = {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }
    return harmless(json.format(json.encode(log)).decode())


def _result(found: Finding, folder: str) -> dict[str, Any]:
    location = {
        "artifactLocation": {"uri": quote(folder + found.path)},
        "region": {"startLine": max(found.line, 1)},
    }
    excuse = found.accepted.why if found.accepted else found.before_init and "From before init."
    # SARIF reads brackets as a link.
    text = summary.told(found).replace("[", r"\[").replace("]", r"\]")
    return {
        "ruleId": found.kind,
        "level": _LEVELS[found.severity],
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"passdown/v1": found.id},
        "suppressions": [{"kind": "external", "justification": excuse}] if excuse else [],
        "properties": {
            "commit": found.commit,
            "session": found.session,
            "features": found.features,
        },
    }
