"""A journal reader written from docs/journal-format.md alone. Usage: reader.py PROJECT"""

import json
import sys
from collections import Counter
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
    by_event, made, closed = {}, [], {}
    for id, event in events(project):
        kind, data, ids = event["type"], event["data"], [*event.get("was", []), id]
        if event["v"] > 1 or kind.startswith("x."):
            continue
        if kind == "feature.added":
            by_event |= dict.fromkeys(ids, add(made, closed, data, ids[0]))
        elif kind == "plan.closed":
            closed[data["plan"]] = [by_event[key] for key in data["features"] if key in by_event]
            for feature in closed[data["plan"]]:
                feature.update(retired=True, plan=data["plan"])
        elif kind == "plan.opened":
            for feature in closed.pop(data["plan"], []):
                feature["retired"] = False
        elif feature := by_event.get(data.get("feature")):
            change(feature, kind, data, id)
    present = [feature for feature in made if not feature["retired"]]
    names = Counter(feature["id"] for feature in present)
    return {
        f"{f['plan']}/{f['id']}" if f["plan"] and names[f["id"]] > 1 else f["id"]: f
        for f in present
    }


def add(made, closed, data, id):
    feature = {"plan": "", "steps": [], "verify": "", "wording": None, "marks": {}} | data
    twins = [f for f in made if (f["plan"], f["id"]) == (feature["plan"], feature["id"])]
    if twin := next((f for f in twins if not (f["retired"] and f["plan"])), None):
        if not twin["retired"] and twin["description"] == feature["description"]:
            return twin
        feature["id"] += f"-{id[:4]}"
    feature["retired"] = feature["plan"] in closed
    closed.get(feature["plan"], []).append(feature)
    made.append(feature)
    return feature


def change(feature, kind, data, id):
    if kind == "feature.edited":
        if any(data.get(key, feature[key]) != feature[key] for key in ("description", "steps")):
            feature["wording"], feature["same"] = id, []
        elif feature["wording"] and data.keys() & {"description", "steps"}:
            feature["same"].append(id)
        if data.get("verify", feature["verify"]) != feature["verify"]:
            for mark in feature["marks"].values():
                if mark.get("grade") == "verified":
                    mark["grade"] = "checked"
        feature.update(data)
    elif kind in ("feature.retired", "feature.restored"):
        feature["retired"] = kind == "feature.retired"
    elif kind in ("feature.passed", "feature.failed"):
        for superseded in data.get("supersedes", []):
            feature["marks"].pop(superseded, None)
        is_same = data.get("wording") in feature.get("same", [])
        feature["marks"][id] = data | {"wording": feature["wording"]} if is_same else data
    elif kind == "proof.tried":
        mark = feature["marks"].get(data["mark"])
        if mark and mark.get("grade") != "verified":
            mark["grade"] = data["grade"]


def grade(feature):
    marks = feature["marks"].values()
    if any("grade" not in mark for mark in marks):
        return None
    grades = [mark["grade"] for mark in marks if mark.get("wording") == feature["wording"]]
    return min(grades, key=GRADES.index, default=None)


if __name__ == "__main__":
    print(json.dumps({name: grade(feature) for name, feature in features(sys.argv[1]).items()}))
