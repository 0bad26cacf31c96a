"""Whether an edit tool's call would change nothing in a plan but its marks."""

import re
from pathlib import Path

from passdown.agents.vendors.vendor import Payload, fields, objects, text
from passdown.model.errors import BadInput
from passdown.plans import jsonc
from passdown.plans.formats.entries import Dialect
from passdown.system.config import load
from passdown.system.home import Home

_WHOLE = ("content", "contents", "file_text")
_PAIRS = (("old_string", "new_string"), ("old_str", "new_str"), ("oldString", "newString"))
_EVERYWHERE = ("replace_all", "replaceAll", "allow_multiple", "expected_replacements")
_BOX = r"(?m)^([ \t>]*(?:[-*+]|\d+[.)]) *)\[.?\]"
_VALUE = r"""(?m)(?<=:) *["']?([\w -]+)["']?$"""


def changes_only_marks(root: str, file: str, named: str, arguments: object) -> bool:
    """`named` is how the call spells the file's path."""
    config = load(Home(Path(root)), lambda _: None)
    try:
        before = Path(file).read_text("utf-8-sig")
        after = _edited(before, named, arguments)
        if after is None or config.hand_edits == "restore":
            return False
        dialect = Dialect(config)
        return _unmarked(before, file, dialect) == _unmarked(after, file, dialect)
    except (OSError, ValueError, RecursionError, BadInput):
        return False


def _edited(content: str, path: str, arguments: object) -> str | None:
    """The file after the call, if that can be told."""
    given = fields(arguments)
    for key in _WHOLE:
        if key in given:
            return _plain(given[key])
    edits = objects(given.get("edits")) or _hunks(arguments, path) or [given]
    for edit in edits:
        pairs = ((_plain(edit[old]), _plain(edit.get(new))) for old, new in _PAIRS if old in edit)
        old, new = next(pairs, ("", ""))
        if not old or old not in content:
            return None
        content = content.replace(old, new, -1 if any(map(edit.get, _EVERYWHERE)) else 1)
    return content


def _hunks(arguments: object, path: str) -> list[Payload]:
    """A patch's changes to the file, as replacements. One that moves or deletes it has none."""
    patch = _plain("\n".join(map(text, fields(arguments).values())) or arguments)
    hunks = []
    for section in re.split(r"(?m)^\*\*\* (?=\w+ File: |End Patch)", patch):
        head, _, body = section.partition("\n")
        if head.partition(": ")[2].strip() != path:
            continue
        if not head.startswith("Update") or body.startswith("*** Move"):
            return []
        for hunk in filter(str.strip, re.split(r"(?m)^@@.*\n", body)):
            lines = [line for line in hunk.splitlines() if not line.startswith("*** ")]
            old = "\n".join(line[1:] for line in lines if line[:1] != "+")
            new = "\n".join(line[1:] for line in lines if line[:1] != "-")
            hunks.append({"old_string": old, "new_string": new})
    return hunks


def _plain(value: object) -> str:
    return text(value).replace("\r\n", "\n").removeprefix("\ufeff")


def _unmarked(content: str, file: str, dialect: Dialect) -> object:
    def without_status(value: object) -> object:
        if isinstance(value, dict):
            status = dialect.keys(value).status
            return {k: None if k in status else without_status(v) for k, v in value.items()}
        return list(map(without_status, value)) if isinstance(value, list) else value

    def unless_status(found: re.Match[str]) -> str:
        return found[0] if dialect.meaning(found[1]) == "unknown" else ""

    if file.endswith((".json", ".jsonc")):
        return without_status(jsonc.parse(content, file)[0])
    return re.sub(_VALUE, unless_status, re.sub(_BOX, r"\1[ ]", content)).rstrip()
