"""beads: `issues.jsonl`. It is only an export of a database, so passdown never writes it."""

import re
import shlex
from typing import Any

from passdown.model.config import Config
from passdown.model.errors import BadInput
from passdown.plans import jsonc
from passdown.plans.formats.entries import Entry, priority_of, text_in
from passdown.plans.formats.format import Files, PlanFile, Wanted
from passdown.plans.formats.tasks import (
    USUAL_PRIORITY,
    OwnedFile,
    OwnedFormat,
    require_tasks,
    task,
    text_of,
)

Issue = dict[str, Any]

_LOOKED_FOR = "one object to a line, with an `id` and a `title`"


class Beads(OwnedFormat):
    name = "beads"
    usual = r"\.beads/(?:issues|beads)\.jsonl"
    suffixes = (".jsonl",)
    editor = "`bd`"

    def rank(self, path: str) -> int:
        return not path.endswith("issues.jsonl")

    def read(self, files: Files, path: str, config: Config) -> OwnedFile:
        text = text_of(files, path)
        lines = {n: line for n, line in enumerate(text.split("\n"), 1) if line.strip("\ufeff \t\r")}
        require_tasks(len(lines), path, _LOOKED_FOR)
        parsed = {number: _issue(line, number, path) for number, line in lines.items()}
        issues = {number: issue for number, issue in parsed.items() if issue}
        require_tasks(len(issues), path, _LOOKED_FOR)
        by_id = {text_in(issue["id"]): issue for issue in issues.values()}
        shelved = frozenset(name for name, i in by_id.items() if i.get("status") == "tombstone")
        entries = [
            _entry(issue, by_id, shelved, path, number)
            for number, issue in issues.items()
            if issue.get("status") != "tombstone"
        ]
        return OwnedFile(
            name=path,
            entries=entries,
            shelved=shelved,
            texts={path: text},
            spots={},
            words=("", ""),
        )

    def patch(self, file: PlanFile, wanted: Wanted) -> dict[str, str]:
        return {}

    def command(self, name: str, passes: bool) -> str:
        return f"bd {'close' if passes else 'reopen'} {shlex.quote(name)}"


def _issue(line: str, number: int, path: str) -> Issue | None:
    try:
        value, _ = jsonc.parse(line, path)
    except BadInput:
        raise BadInput(f"{path}, line {number}: not valid JSON.", "Export it again.") from None
    jsonc.check_nesting(value, path)
    is_issue = type(value) is dict and value.get("_type", "issue") == "issue" and "id" in value
    return value if is_issue else None


def _entry(
    issue: Issue, by_id: dict[str, Issue], shelved: frozenset[str], path: str, line: int
) -> Entry:
    links = issue["dependencies"] if type(issue.get("dependencies")) is list else []

    def linked(kind: str) -> list[str]:
        own = [link for link in links if type(link) is dict and link.get("type") == kind]
        names = [text_in(link.get("depends_on_id")) for link in own]
        return [name for name in names if name not in shelved]

    criteria = text_in(issue.get("acceptance_criteria")).split("\n")
    priority = priority_of(issue.get("priority"))
    return task(
        text_in(issue["id"]),
        text_in(issue.get("title")),
        issue.get("status") == "closed",
        [re.sub(r"^\s*(?:[-*+]|\d+[.)])\s+(?:\[.\]\s*)?", "", line) for line in criteria],
        detail=text_in(issue.get("description")),
        depends_on=linked("blocks"),
        priority=USUAL_PRIORITY if priority is None else priority,
        on_hold=issue.get("status") in ("blocked", "deferred", "pinned"),
        context=[
            f"{p} {text_in(by_id[p].get('title'))}" for p in linked("parent-child") if p in by_id
        ],
        path=path,
        line=line,
    )
