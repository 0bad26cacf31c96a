"""A journal reader written from docs/journal-format.md alone. Usage: reader.py PROJECT"""

import json
import sys
from hashlib import sha256
from pathlib import Path

GRADES = ["verified", "checked", "attested", "claimed"]


def events(project):
    found = {}
    for file in Path(project, ".passdown/journal").rglob("*.jsonl"):
        content = file.read_bytes()
        assert file.stem == sha256(content).hexdigest()[:32], f"{file} was altered"
        found |= {sha256(line).hexdigest(): json.loads(line) for line in content.splitlines()}
    return sorted(found.items(), key=lambda pair: (pair[1]["clock"], pair[0]))


def features(project):
    by_event, by_name = {}, {}
    for id, event in events(project):
        kind, data = event["type"], event["data"]
        if event["v"] > 1:
            continue
        if kind == "feature.added":
            twin = by_name.get(data["id"])
            if twin and not twin["retired"] and twin["description"] == data["description"]:
                by_event[id] = twin
                continue
            feature = {
                "steps": [],
                "verify": "",
                "wording": None,
                "marks": {},
                "retired": False,
            } | data
            by_event[id] = by_name[f"{data['id']}-{id[:4]}" if twin else data["id"]] = feature
        elif not (feature := by_event.get(data.get("feature"))):
            continue
        elif kind == "feature.edited":
            if any(data.get(key, feature[key]) != feature[key] for key in ("description", "steps")):
                feature["wording"] = id
            if data.get("verify", feature["verify"]) != feature["verify"]:
                for mark in feature["marks"].values():
                    if mark.get("grade") == "verified":
                        mark["grade"] = "checked"
            feature.update(data)
        elif kind == "feature.retired":
            feature["retired"] = True
        elif kind in ("feature.passed", "feature.failed"):
            for superseded in data.get("supersedes", []):
                feature["marks"].pop(superseded, None)
            feature["marks"][id] = data
    return {name: feature for name, feature in by_name.items() if not feature["retired"]}


def grade(feature):
    marks = feature["marks"].values()
    if any("grade" not in mark for mark in marks):
        return None
    grades = [mark["grade"] for mark in marks if mark.get("wording") == feature["wording"]]
    return min(grades, key=GRADES.index, default=None)


if __name__ == "__main__":
    print(json.dumps({name: grade(feature) for name, feature in features(sys.argv[1]).items()}))
