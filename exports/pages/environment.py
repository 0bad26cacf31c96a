"""The templates of both pages. Whatever they are given comes out as text, never as markup."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from passdown.exports.audit import summary
from passdown.exports.pages import chart
from passdown.model.text import counted, harmless, minute, one_line


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: harmless(value) if type(value) is str else value,
    )
    made.filters.update(counted=counted, one_line=one_line, minute=minute)
    made.globals.update(summary=summary, frame=chart)
    return made


def asset(*names: str) -> Markup:
    """Styles or a script, to stand inside a page."""
    folder = files(__package__) / "templates"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))


def policy_source(inline: str) -> str:
    """How a content policy allows exactly this script or these styles."""
    return f"'sha256-{b64encode(sha256(inline.encode()).digest()).decode()}'"
