"""What is written out: the views, the briefing, the log and the reports."""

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
