"""Reading, matching and writing lists, with no repository."""

import difflib
import json
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

from passdown.model.config import Config
from passdown.model.errors import BadInput
from passdown.model.files import ListAdopted
from passdown.model.state import Feature, Mark, State
from passdown.plans.comparison import compare
from passdown.plans.file_names import rank_lists
from passdown.plans.formats.json_reader import read_list, require_plan
from passdown.plans.formats.json_writer import plain_entries, write_list

SHAPES = Path(__file__).parent / "shapes"
EXPECTED = json.loads((SHAPES / "expected.json").read_text())
READABLE = [name for name, reading in EXPECTED.items() if "total" in reading]
PLAIN = (SHAPES / "plain.json").read_text(encoding="utf-8")
PASS = [Mark("event", 1, "claimed")]


def read(content, previous=None, **config):
    if not isinstance(content, bytes):
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
    return read_list(content, "list.json", Config(**config), previous)


def adopted(file):
    state = State()
    for n, e in enumerate(file.entries):
        fields = e.steps, e.category, e.verify, e.depends_on, e.priority, e.on_hold
        feature = Feature(str(n), e.id or f"F{n}", e.description, *fields)
        feature.marks = PASS if e.passes else []
        state.features[feature.key] = feature
    return state, ListAdopted(file.name, file.text, list(state.features))


def said(entries):
    return [(e.description, e.steps, e.passes) for e in entries]


def flipped(content, index=0, **config):
    state, layout = adopted(read(content, **config))
    feature = state.plan[index]
    feature.marks = [] if feature.passes else PASS
    return write_list(state, layout, Config(**config))


@pytest.mark.parametrize("name", READABLE)
def test_a_mark_changes_one_line_of_any_shape(name):
    file = read((SHAPES / name).read_bytes())
    state, layout = adopted(file)
    assert write_list(state, layout, Config()) == file.text
    state.plan[3].marks = PASS
    written = write_list(state, layout, Config())
    diff = difflib.ndiff(file.text.splitlines(True), written.splitlines(True))
    assert [line[0] for line in diff if line[0] in "+-"] == ["-", "+"]
    assert said(read(written).entries) == said(state.plan)


@pytest.mark.parametrize(
    "data",
    [
        *(PLAIN.encode(e) for e in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\n\n"),
        PLAIN.replace("true", '"true"').replace("false", '"False"'),
        PLAIN.replace("true", "1").replace("false", "null"),
        PLAIN.replace('"passes"', '"Passes"').replace('"steps"', '"Acceptance_Criteria"'),
        PLAIN.replace("[\n", "[ /* a, ] */ // b\n").replace("true", "true,"),
    ],
    ids=range(11),
)
def test_an_ordinary_variation_reads_as_the_clean_file(data):
    assert said(read(data).entries) == said(read(PLAIN).entries)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "line 1, column 1.*empty"),
        (b'[\n{"description": "caf\xe9"}]', "line 2, column 21.*UTF-8"),
        (b"[\n<<<<<<< HEAD\n{}\n=======\n]", "line 2, column 1.*merge conflict"),
        (b"[" * 100_000, "64 levels"),
        (b'[{"id": 1, "x": ' + b"[" * 70 + b"]" * 70 + b"}]", "64 levels"),
        (b"[" + b'{"id":1},' * 50_000 + b"{}]", "50,000 features"),
        (b'["a", "b"]', "no entries"),
        (b"null", "no entries"),
    ],
    ids=range(8),
)
def test_an_unreadable_list_is_refused_with_its_cause(data, cause):
    with pytest.raises(BadInput, match=cause):
        read(data)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("false", "true"),
        ('"False"', '"True"'),
        ("0", "1"),
        ('"no"', '"yes"'),
        ('"FAILING"', '"PASSING"'),
        ('"pending"', '"completed"'),
        ('"Done"', '"Todo"'),
    ],
)
def test_a_new_status_is_spelled_like_the_old(before, after):
    text = '[{"name": "a", "status": %s}]'
    assert flipped(text % before) == text % after


def test_a_pass_uses_the_lists_own_word_or_that_of_config():
    entries = [{"name": "a", "status": "open"}, {"name": "b", "status": "shipped"}]
    assert json.loads(flipped(entries, passing_words=["shipped"]))[0]["status"] == "shipped"
    assert json.loads(flipped([{"name": "a"}])) == [{"name": "a", "passes": True}]


def test_config_maps_the_keys_that_passdown_does_not_know():
    names = {"id_key": "nr", "description_key": "was", "steps_key": "wie", "status_key": "ok"}
    (entry,) = read([{"nr": 7, "was": "a", "wie": "b", "ok": True}], **names).entries
    assert (entry.id, entry.description, entry.steps, entry.passes) == ("7", "a", ["b"], True)


def test_sibling_arrays_are_features_and_milestones_are_not():
    one = {"name": "a", "status": "done", "tests": [{"name": "t", "status": "done"}]}
    document = {"milestones": [one], "features": [one, one], "bugs": [one], "team": [{"name": "x"}]}
    assert len(read(document).entries) == 3


def test_priorities_holds_and_object_steps_are_read():
    steps = [{"action": "Open", "expected": "a page", "done": True}]
    entries = [
        {"name": "a", "priority": p, "status": "Deferred", "steps": steps}
        for p in ["P2", "high", "7"]
    ]
    file = read(entries)
    assert [entry.priority for entry in file.entries] == [2, 1, 7]
    assert all(entry.on_hold and entry.steps == ["Open - a page"] for entry in file.entries)


def test_the_plain_form_keeps_unknown_keys():
    state, layout = adopted(
        read([{"title": "a", "description": "b", "notes": "c", "status": "done"}])
    )
    (entry,) = plain_entries(state, layout, Config())
    known = {"id": "F0", "description": "a", "steps": [], "passes": True}
    assert entry == known | {"details": "b", "notes": "c"}


def test_unchanged_entries_are_reused_across_an_insertion():
    entries = json.loads(PLAIN)
    first = read(entries)
    second = read([entries[0], {"description": "new"}, *entries[1:]], first)
    assert [second.entries[0], *second.entries[2:]] == first.entries


def matched(before, after, **options):
    pairs, removed, added = compare(read(before).entries, read(after).entries, **options)[:3]
    changed = [(a.description, b.description) for a, b in pairs if a.wording != b.wording]
    return changed, [e.description for e in removed], [e.description for e in added]


def test_order_duplicates_and_new_ids_are_no_change():
    before = [{"id": n, "name": name} for n, name in enumerate("aabc")]
    after = [{"id": n, "name": name} for n, name in enumerate("cbaa")]
    assert matched(before, after) == ([], [], [])


def test_an_id_given_to_other_work_is_another_feature():
    before = [{"id": 1, "name": "Pay by card", "steps": ["Enter a number"]}]
    after = [{"id": 1, "name": "Dark theme", "steps": ["Open settings"]}]
    assert matched(before, after) == ([], ["Pay by card"], ["Dark theme"])
    assert matched(before, after, trust_ids=True) == ([("Pay by card", "Dark theme")], [], [])


def test_a_rewording_is_told_from_a_deletion_without_ids():
    before = [{"name": name} for name in ("Export to CSV", "A member renews a loan online")]
    after = [{"name": name} for name in ("A member renews a loan", "Dark theme")]
    changed = [("A member renews a loan online", "A member renews a loan")]
    assert matched(before, after) == (changed, ["Export to CSV"], ["Dark theme"])


def test_lists_rank_by_name_and_place():
    best_first = ["prd.json", "docs/feature_list.json", "v2-features.json", "archive/prd.json"]
    others = ["package.json", "node_modules/x/features.json"]
    assert rank_lists([*others, *reversed(best_first)]) == best_first


texts = st.text(st.characters(codec="utf-8"), max_size=8).map(lambda text: f"a{text}z")
WRAPPERS = (
    lambda e: e,
    lambda e: {"total": 1, "userStories": e},
    lambda e: {"phases": [{"name": "a", "features": e[:1]}, {"name": "b", "features": e[1:]}]},
    lambda e: {str(n): entry for n, entry in enumerate(e)},
)


@st.composite
def lists(draw):
    one_of = lambda *options: draw(st.sampled_from(options))  # noqa: E731
    description, steps = one_of("description", "Title", "desc"), one_of("steps", "acceptance")
    status, words = one_of(("passes", (True, False)), ("status", ("done", "In-Progress")))
    entries = []
    for n in range(draw(st.integers(1, 5))):
        entry = {description: draw(texts), steps: draw(st.lists(texts, max_size=2))}
        entry |= {status: one_of(*words), "own": draw(texts), **one_of({"id": n}, {})}
        entries.append(dict(draw(st.permutations(list(entry.items())))))
    indent, escapes = one_of(None, 2, 4, "\t"), one_of(True, False)
    text = json.dumps(one_of(*WRAPPERS)(entries), indent=indent, ensure_ascii=escapes)
    text = one_of("", "\ufeff", "// [\n") + text + one_of("", "\n")
    return text.replace("\n", one_of("\n", "\r\n"))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(lists(), st.data())
def test_any_list_survives_the_round_trip_and_any_change(text, data):
    file = read(text)
    state, layout = adopted(file)
    assert write_list(state, layout, Config()) == text

    state.features["new"] = Feature("new", "N1", data.draw(texts), ["step"])
    state.features = dict(data.draw(st.permutations(list(state.features.items()))))
    for feature in state.plan:
        feature.marks = data.draw(st.sampled_from([PASS, []]))
        feature.steps = data.draw(st.just(feature.steps) | st.lists(texts, max_size=3))
        feature.retired = feature.key != "new" and data.draw(st.booleans())
    written = write_list(state, layout, Config())

    entries = read(written).entries
    assert said(entries) == said(state.plan)
    own = [None if f.key == "new" else file.entries[int(f.key)].raw["own"] for f in state.plan]
    assert [entry.raw.get("own") for entry in entries] == own
    assert "\r\n" not in text or "\n" not in written.replace("\r\n", "")


@pytest.mark.parametrize(
    "phases",
    [
        [
            {"name": "One", "tasks": [{"title": "Dig"}]},
            {"name": "Two", "tasks": [{"title": "Sow"}]},
        ],
        [{"name": "One", "description": "Beds", "items": [{"title": "Dig"}, {"title": "Sow"}]}],
        [{"id": "P1", "title": "Dig"}, {"id": "P2", "title": "Sow"}],
    ],
)
def test_phases_need_no_status(phases):
    file = require_plan(read({"project": "Garden", "phases": phases}))
    assert [(e.description, e.passes) for e in file.entries] == [("Dig", False), ("Sow", False)]


def test_the_phases_of_a_products_description_are_no_plan():
    product = {"name": "Garden", "goals": ["Eat"], "phases": [{"name": "Pilot"}, {"name": "All"}]}
    with pytest.raises(BadInput, match="no plan"):
        require_plan(read(product))
