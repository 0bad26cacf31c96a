"""One small plan in each format: the first task passes, and two are open."""

CHECKLIST = "# Garden\n\n- [x] 1. Sow\n- [ ] 2. Weed  \n  - By hand\n- [ ] 3. Reap à la main"
BACKLOG = "---\nid: task-{}\ntitle: {}\nstatus: {}\n---\n"
BEAD = '{{"id": "g-{}", "title": "{}", "status": "{}"}}\n'


def alone(path, text):
    return path, {path: text}


SAMPLES = {
    "markdown": alone("TODO.md", CHECKLIST),
    "kiro": alone(".kiro/specs/garden/tasks.md", CHECKLIST),
    "openspec": alone("openspec/changes/garden/tasks.md", CHECKLIST),
    "speckit": alone("specs/001-garden/tasks.md", CHECKLIST),
    "taskmaster": alone(
        ".taskmaster/tasks/tasks.json",
        '{"master": {"tasks": [\n{"id": 1, "title": "Sow", "status": "done", "subtasks": [\n'
        '{"id": 1, "title": "Weed", "status": "pending"}]},\n'
        '{"id": "2", "title": "Reap \\u00e0 la main", "status": "review"}]}}',
    ),
    "backlog": (
        "backlog",
        {
            "backlog/completed/task-1 - Sow.md": BACKLOG.format(1, "Sow", "Done"),
            "backlog/tasks/task-2 - Weed.md": BACKLOG.format(2, "Weed", "To Do"),
            "backlog/tasks/task-10 - Reap.md": BACKLOG.format(10, "Reap: à la main", "'To Do'"),
        },
    ),
    "bmad": alone(
        "docs/sprint-status.yaml",
        "at: {root}/docs\ndevelopment_status:\n  epic-1: done\n  1-1-sow: done\n"
        "  1-2-weed: backlog  # Soon\n  1-3-reap: review\n",
    ),
    "beads": alone(
        ".beads/issues.jsonl",
        BEAD.format(1, "Sow", "closed")
        + BEAD.format(2, "Weed", "open")
        + BEAD.format(3, "Reap", "open"),
    ),
    "json": (
        "features.json",
        {
            "features.json": '[\n {"id": "A", "title": "Sow", "passes": true},\n'
            ' {"id": "B", "title": "Weed",  "passes": false},\n'
            ' {"id": "C", "title": "Reap à la main", "passes": false}\n]'
        },
    ),
}
