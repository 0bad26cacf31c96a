"""The JSON Schema of a journal line, derived from the event classes."""

from typing import Any

from msgspec import json

from passdown.model.catalog import TYPES
from passdown.model.codec import FORMAT_VERSION
from passdown.model.event import Actor

_EVENT_ID = {"type": "string", "pattern": "^[0-9a-f]{64}$"}


def event_schema() -> dict[str, Any]:
    (actor, *data), definitions = json.schema_components([Actor, *TYPES.values()])
    properties = {
        "v": {"type": "integer", "minimum": 1, "description": "The format's version."},
        "type": {"type": "string", "description": "Skip a type that you do not know."},
        "clock": {"type": "integer", "minimum": 0, "description": "Order by this, then by id."},
        "at": {"type": "string", "format": "date-time"},
        "session": {"type": ["string", "null"]},
        "actor": actor,
        "branch": {"type": ["string", "null"]},
        "parents": {"type": "array", "items": _EVENT_ID},
        "data": {"type": "object"},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "passdown event",
        "description": "One line of a journal file. Its id is the SHA-256 of the line's bytes.",
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "allOf": [
            {
                "if": {"properties": {"v": {"maximum": FORMAT_VERSION}, "type": {"const": name}}},
                "then": {"properties": {"data": shape}},
            }
            for name, shape in zip(TYPES, data, strict=True)
        ],
        "$defs": definitions,
    }
