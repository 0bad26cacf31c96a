"""How agent tools say that they have run out."""

import re

_LIMIT = (
    r"(?i)(?:usage|rate|session|weekly|hour|spend)[ _-]?limit|hit your (?:\w+ )?limit"
    r"|limit (?:reached|exceeded)|quota|too many requests|resource[ _]exhausted"
    r"|credit balance|out of credits|billing[ _]error|\b429\b"
)


def tells_of_limit(error: str) -> bool:
    return re.search(_LIMIT, error) is not None
