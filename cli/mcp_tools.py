"""The MCP server's tools. Each class is a tool's schema, and its docstring the description.

An agent pays for these words in every request, so they are few.
"""

from typing import Any

from msgspec import Struct, structs

from passdown.api import Project
from passdown.evidence.marks import Marked
from passdown.exports.features import write_card


class Tool(Struct, forbid_unknown_fields=True):
    def run(self, project: Project) -> str:
        raise NotImplementedError


class StatusTool(Tool):
    """The briefing: where the work stands and what is next. With `feature`, all of that one."""

    feature: str = ""

    def run(self, project: Project) -> str:
        if self.feature:
            return write_card(project.feature_show(self.feature))
        return project.status().briefing


class StartTool(Tool):
    """Open a session on the next feature, or take over one that was cut off. Runs no check."""

    feature: str = ""
    keep_changes: bool = False
    take_over: bool = False

    def run(self, project: Project) -> str:
        started = project.start(
            self.feature or None,
            keep_changes=self.keep_changes,
            take_over=self.take_over,
            base_check=False,
            recheck=False,
        )
        return (
            f"{started.status.briefing}\nSkipped the base check and any recheck: this server runs"
            " no command. Where there is a base check, run `passdown check --base` in the shell."
        )


class NoteTool(Tool):
    """Record the step just finished and the next one, or a blocker."""

    text: str
    next: str = ""
    blocker: bool = False

    def run(self, project: Project) -> str:
        recorded = project.note(self.text, next=self.next, blocker=self.blocker)
        return f"{'Blocker' if self.blocker else 'Note'} {recorded.id[:7]} recorded."


class DecideTool(Tool):
    """Record a decision, so that later sessions do not make it again."""

    choice: str
    why: str
    revisit_if: str = ""
    replaces: str | None = None
    ruled_out: bool = False

    def run(self, project: Project) -> str:
        recorded = project.decide(
            self.choice,
            self.why,
            revisit_if=self.revisit_if,
            replaces=self.replaces,
            ruled_out=self.ruled_out,
        )
        return f"Decision {recorded.id[:7]} recorded."


class PassTool(Tool):
    """Mark a feature passing, after a green `passdown check` in the shell.

    `manual`: you followed its steps yourself.
    """

    feature: str
    observed: str
    manual: bool = False

    def run(self, project: Project) -> str:
        return _verdict(project.pass_feature(self.feature, self.observed, manual=self.manual))


class FailTool(Tool):
    """Record that a feature does not work."""

    feature: str
    why: str

    def run(self, project: Project) -> str:
        return _verdict(project.fail_feature(self.feature, self.why))


class EndTool(Tool):
    """Close the session: what works now, and the next session's first step. Makes no commit."""

    state: str
    next: str
    broken: str = ""

    def run(self, project: Project) -> str:
        ended = project.end(
            self.state, self.next, broken=self.broken, commit=False, base_check=False
        )
        return (
            f"{ended.entry.rstrip()}\nSkipped the base check and the commit: this server runs no"
            " command. passdown's files are staged; commit them in the shell."
        )


TOOLS = {tool.__name__.removesuffix("Tool").lower(): tool for tool in Tool.__subclasses__()}


def describe(name: str) -> dict[str, Any]:
    fields = structs.fields(TOOLS[name])
    types = {f.name: {"type": "boolean" if f.type is bool else "string"} for f in fields}
    required = [field.name for field in fields if field.required]
    return {
        "name": name,
        "description": " ".join((TOOLS[name].__doc__ or "").split()),
        "inputSchema": {"type": "object", "properties": types, "required": required},
        "annotations": {
            "readOnlyHint": name == "status",
            "destructiveHint": False,
            "openWorldHint": False,
        },
    }


def _verdict(mark: Marked) -> str:
    verdict = f"passes ({mark.grade})" if mark.passes else "does not pass"
    return f"{mark.feature} {verdict}. {mark.passing} of {mark.total} passing."
