"""beads: `issues.jsonl`. It is only an export of a database, so passdown never writes it."""

import re
import shlex
from collections import defaultdict
from typing import Any

from passdown.model.config import Config
from passdown.model.errors import BadInput
from passdown.plans import jsonc
from passdown.plans.formats.entries import Entry, priority_of, text_in
from passdown.plans.formats.format import Files, PlanFile, Wanted
from passdown.plans.formats.tasks import (
    LINE_END,
    USUAL_PRIORITY,
    OwnedFile,
    OwnedFormat,
    require_tasks,
    task,
    text_of,
    uncounted,
)
from passdown.system import clock

Issue = dict[str, Any]

_LOOKED_FOR = "one object to a line, with an `id` and a `title`"
_NO_WORK = ("merge-request", "gate", "molecule", "message", "agent", "role", "rig")


class Beads(OwnedFormat):
    name = "beads"
    usual = r"\.beads/(?:issues|beads)\.jsonl"
    suffixes = (".jsonl",)
    holds = (*OwnedFormat.holds, "deferred_until")
    editor = "`bd`"

    def rank(self, path: str) -> int:
        return not path.endswith("issues.jsonl")

    def read(self, files: Files, path: str, config: Config) -> OwnedFile:
        text = text_of(files, path)
        numbered = enumerate(re.split(LINE_END, text), 1)
        lines = {number: line for number, line in numbered if line.strip("\ufeff \t")}
        require_tasks(len(lines), path, _LOOKED_FOR)
        parsed = {number: _issue(line, number, path) for number, line in lines.items()}
        issues = {number: issue for number, issue in parsed.items() if issue and "id" in issue}
        require_tasks(len(issues), path, _LOOKED_FOR)
        links = _Links([*issues.values()])
        missed = [f"line {n}" for n, issue in parsed.items() if issue and n not in issues]
        entries = [
            _entry(issue, links, path, number)
            for number, issue in issues.items()
            if issue.get("status") != "tombstone"
        ]
        return OwnedFile(
            name=path,
            entries=entries,
            shelved=links.shelved,
            texts={path: text},
            spots={},
            words=("", ""),
            missed=uncounted(path, missed, "An issue has an `id`."),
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
    is_issue = type(value) is dict and value.get("_type", "issue") == "issue"
    return value if is_issue else None


class _Links:
    """What the links between issues mean to `bd ready`."""

    def __init__(self, issues: list[Issue]) -> None:
        self.by_id = {text_in(issue["id"]): issue for issue in issues}
        self.shelved = frozenset(n for n, i in self.by_id.items() if i.get("status") == "tombstone")
        self._children: dict[str, list[str]] = defaultdict(list)
        for name, issue in self.by_id.items():
            for parent in self.parents(issue) if name not in self.shelved else ():
                self._children[parent].append(name)
        # What is under a blocked or deferred parent, at any depth.
        self.held: set[str] = set()
        ahead = [n for n, i in self.by_id.items() if i.get("status") in ("blocked", "deferred")]
        while ahead:
            name = ahead.pop()
            if name not in self.held:
                self.held.add(name)
                ahead += self._children[name]

    def parents(self, issue: Issue) -> list[str]:
        return [name for name, _ in self._of(issue, "parent-child") if name in self.by_id]

    def needs(self, issue: Issue) -> list[str]:
        """`waits-for` names an issue, and means all of its children, or any one of them."""
        needed = [name for name, _ in self._of(issue, "blocks", "conditional-blocks")]
        for name, link in self._of(issue, "waits-for"):
            children = [child for child in self._children[name] if self.by_id[child] is not issue]
            has_one = any(self.by_id[child].get("status") == "closed" for child in children)
            if not (has_one and "any-children" in text_in(link.get("metadata"))):
                needed += children
        return list(dict.fromkeys(needed))

    def _of(self, issue: Issue, *kinds: str) -> list[tuple[str, dict[str, Any]]]:
        links = issue["dependencies"] if type(issue.get("dependencies")) is list else []
        own = [link for link in links if type(link) is dict and link.get("type") in kinds]
        named = [(text_in(link.get("depends_on_id")), link) for link in own]
        return [(name, link) for name, link in named if name not in self.shelved]


def _entry(issue: Issue, links: _Links, path: str, line: int) -> Entry:
    name, status = text_in(issue["id"]), issue.get("status") or "open"
    criteria = re.split(LINE_END, text_in(issue.get("acceptance_criteria")))
    priority = priority_of(issue.get("priority"))
    is_work = issue.get("issue_type") not in _NO_WORK and not any(
        issue.get(flag) for flag in ("pinned", "ephemeral", "is_template")
    )
    is_ready = is_work and status in ("open", "in_progress") and name not in links.held
    deferral = clock.span(text_in(issue["defer_until"])) if issue.get("defer_until") else None
    return task(
        name,
        text_in(issue.get("title")),
        status == "closed",
        [re.sub(r"^\s*(?:[-*+]|\d+[.)])\s+(?:\[.\]\s*)?", "", line) for line in criteria],
        detail=text_in(issue.get("description")),
        depends_on=links.needs(issue),
        priority=USUAL_PRIORITY if priority is None else priority,
        on_hold=status != "closed" and not is_ready,
        deferred_until=deferral[0] if deferral else "",
        context=[f"{p} {text_in(links.by_id[p].get('title'))}" for p in links.parents(issue)],
        path=path,
        line=line,
    )
