import json
import subprocess

import pytest

from passdown.api import Project

TOPICS = [
    "loans",
    "holds",
    "fines",
    "search",
    "members",
    "shelves",
    "authors",
    "reviews",
    "events",
    "rooms",
    "printing",
    "donations",
    "newsletters",
    "barcodes",
    "archives",
]


class Past:
    """A repository that never used passdown. Change `features`, then `commit`."""

    def __init__(self, root, *init_options):
        self.root = root
        self.path = "feature_list.json"
        self.features = [
            {
                "id": f"F{number:02}",
                "description": f"The {topic} page works",
                "steps": [f"Open /{topic}", f"See all {topic}"],
                "passes": False,
            }
            for number, topic in enumerate(TOPICS, 1)
        ]
        self.commits = 0
        root.mkdir()
        self.git("init", "--quiet", "--initial-branch=main", *init_options)

    def git(self, *arguments):
        identity = ["-c", "user.name=agent", "-c", "user.email=agent@example.com"]
        return subprocess.check_output(
            ["git", *identity, *arguments], cwd=self.root, text=True
        ).strip()

    def mark(self, *numbers, passes=True):
        for number in numbers:
            self.features[number - 1]["passes"] = passes

    def commit(self, files=None, *, code=True, subject="Work"):
        """Writes the list, some new code, and `files`, where None removes one."""
        self.commits += 1
        work = {f"src/part_{self.commits}.py": "pass\n"} if code else {}
        files = {self.path: json.dumps(self.features, indent=2)} | work | (files or {})
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink(missing_ok=True)
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def audit(self, **options):
        return Project.open(self.root).audit(**options)

    def found(self, **options):
        return [(finding.kind, finding.features) for finding in self.audit(**options).findings]


@pytest.fixture
def new_past(tmp_path):
    return lambda *init_options: Past(tmp_path / "library", *init_options)


@pytest.fixture
def past(new_past):
    """With one commit, in which nothing passes."""
    made = new_past()
    made.commit()
    return made
