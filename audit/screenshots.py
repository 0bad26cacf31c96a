"""The screenshots that the page shows."""

from base64 import b64encode

from passdown.exports.audit.report import Report
from passdown.store import attachments
from passdown.system.home import Home

_MOST_BYTES = 8_000_000  # For all together, so that the page stays easy to send.
# Told by content and not by name. SVG is markup, so it is none of these.
_TYPES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}


def images(home: Home, report: Report) -> dict[str, str]:
    """Data URIs by hash. Where there is no room for all, the latest passes have theirs."""
    found: dict[str, str] = {}
    room = _MOST_BYTES
    named = (each for claim in reversed(report.passes) for each in claim.attachments)
    for attached in (each for each in named if each.sha256.isalnum()):  # It becomes a path.
        content = b"" if attached.sha256 in found else attachments.read(home, attached) or b""
        for start, kind in _TYPES.items():
            if content.startswith(start) and len(content) <= room:
                room -= len(content)
                found[attached.sha256] = f"data:image/{kind};base64,{b64encode(content).decode()}"
    return found
