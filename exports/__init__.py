"""File formats, out and in. Data becomes text and text becomes data, with no I/O."""

# What `passdown export` can write.
FORMATS = (
    "features",
    "features-wrapped",
    "progress",
    "claude-progress",
    "handoff",
    "events",
    "schema",
)
