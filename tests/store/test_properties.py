"""Replay does not depend on arrival, and the store's readers take any bytes."""

import shutil
from contextlib import suppress
from itertools import pairwise

import pytest
from durability_support import DATABASE, views
from hypothesis import given, settings, strategies as st

from passdown.model.codec import NotAnEvent, decode
from passdown.model.config import Config
from passdown.model.errors import BadInput
from passdown.plans.views import Views
from passdown.store import event_store, files
from passdown.store.recovery import lines, salvage
from passdown.system.config import parse
from support import Repo


def examples(quick, stress):
    return pytest.mark.parametrize(
        "examples", [quick, pytest.param(stress, marks=pytest.mark.stress)]
    )


def damaged(content, spans=4):
    """The content with some spans replaced."""
    splice = st.tuples(st.integers(0, len(content)), st.integers(0, 300), st.binary(max_size=9))

    def apply(splices):
        result = content
        for start, length, new in splices:
            result = result[:start] + new + result[start + length :]
        return result

    return st.lists(splice, min_size=1, max_size=spans).map(apply)


@pytest.fixture(scope="module")
def merged(template, tmp_path_factory):
    """Two branches that disagree, merged. Its events, in replay order."""
    repo = template.copy(tmp_path_factory.mktemp("merged") / "library")
    for branch, mark in (("a", ["pass", "--manual", "--observed"]), ("b", ["fail", "--why"])):
        repo.git("switch", "-qc", branch, "main")
        shutil.rmtree(repo.path / ".passdown/local")  # So that the two clocks tie.
        repo.run("feature", "add", f"Ünïcode on {branch}", "--id", "F05")
        for feature in ("F01", "F05"):
            repo.run(*mark, "seen", feature)
        repo.run("decide", branch, "--why", "because")
        repo.run("end", "--state", branch, "--next", "merge")
    repo.git("merge", "a")
    return repo, [decode(line) for line in repo.run("export", "events").out.encode().splitlines()]


@examples(10, 200)
def test_files_may_come_and_go_in_any_order(merged, tmp_path, monkeypatch, examples):
    monkeypatch.setattr(event_store, "EVERY", 2)
    source, events = merged
    repo = Repo(tmp_path)
    repo.write(".passdown/config.toml", source.read(".passdown/config.toml"))
    repo.git("init", "-q")
    project = repo.project()

    @settings(max_examples=examples)
    @given(st.lists(st.sets(st.sampled_from(range(len(events)))), max_size=4))
    def check(checkouts):
        for chosen in [*checkouts, range(len(events))]:
            shutil.rmtree(repo.path / ".passdown/journal", ignore_errors=True)
            for index in chosen:
                content = files.content_of([events[index]])
                repo.write(files.path_of(files.name_of(content)), content)
            expected = Views.replayed(events[index] for index in sorted(chosen))
            with project._workspace.journal() as journal:
                assert journal.state == expected.state

    check()
    repo.run("rebuild")
    assert views(repo) == Views.replayed(events).views(Config())


def test_locale_zone_and_hash_seed_change_no_byte(merged, tmp_path):
    source, events = merged
    for seed, zone, locale in (("1", "Asia/Kathmandu", "C"), ("2", "America/Adak", "tr_TR.UTF-8")):
        env = {"PYTHONHASHSEED": seed, "TZ": zone, "LC_ALL": locale, "PYTHONUTF8": "0"}
        clone = source.clone(tmp_path / seed)
        clone.spawn("rebuild", env=env)
        assert views(clone) == Views.replayed(events).views(Config())


@examples(100, 3000)
def test_any_damage_to_a_journal_file_is_noticed_and_placed(merged, examples):
    original = [event for event in merged[1] if event.branch != "b"][:8]
    assert all(earlier.id in later.parents for earlier, later in pairwise(original))
    sound = files.content_of(original)

    @settings(max_examples=examples)
    @given(damaged(sound, 1).filter(lambda content: content.replace(b"\r\n", b"\n") != sound))
    def check(content):
        assert files.parse(files.name_of(sound), content) is None
        changed = {event.id for event in original if event.line not in lines.split(content)}
        assert changed <= {problem.event for problem in lines.compare("f", content, original)}
        kept, faults = lines.judge_by_links("f", content, {}, set())
        assert faults
        assert set(map(id_of, kept)) <= set(map(id_of, original)), "an altered event was kept"

    check()


@pytest.mark.parametrize(("cut", "new"), [(33, b""), (60, b""), (8, b"00000000")])
def test_a_last_line_with_a_damaged_link_is_not_kept(merged, cut, new):
    original = [event for event in merged[1] if event.branch != "b"][:8]
    sound = files.content_of(original)
    start = sound.rindex(original[-2].id.encode()) + (64 - cut) // 2
    kept, _ = lines.judge_by_links("f", sound[:start] + new + sound[start + cut :], {}, set())
    assert kept == original[:-1]


def test_of_two_siblings_at_the_end_neither_is_vouched_for(merged):
    at = next(n for n, (a, b) in enumerate(pairwise(merged[1])) if a.clock == b.clock)
    *chain, first, second = merged[1][: at + 2]
    altered = files.content_of([*chain, first]) + second.line.replace(b'"at":"2', b'"at":"1')
    kept, faults = lines.judge_by_links("f", altered, {}, set())
    assert kept == chain
    assert [fault.kind for fault in faults] == ["altered", "altered"]


def id_of(event):
    return event.id


@examples(100, 3000)
def test_the_readers_refuse_cleanly_or_give_what_was_written(merged, examples):
    repo, events = merged
    database, config = ((repo.path / n).read_bytes() for n in (DATABASE, ".passdown/config.toml"))
    assert {event.id for event in salvage.Pages(database).stored()} == set(map(id_of, events))
    flips = st.dictionaries(st.integers(0, len(database) - 1), st.integers(0, 255), max_size=200)

    @settings(max_examples=examples)
    @given(damaged(events[-1].line), damaged(config), flips, st.integers(0, len(database)))
    def check(line, text, changes, size):
        with suppress(NotAnEvent):
            assert decode(line).line == line
        with suppress(BadInput):
            assert parse(text)[0].features
        broken = bytearray(database)
        for position, byte in changes.items():
            broken[position] = byte
        salvaged = salvage.Pages(bytes(broken[:size])).stored()
        assert {event.id for event in salvaged} <= set(map(id_of, events))

    check()


def test_a_last_line_with_an_altered_clock_does_not_explain_its_own_damage(merged):
    *earlier, last = merged[1][:4]
    altered = last.line.replace(b'"clock":4', b'"clock":1')
    kept, faults = lines.judge_by_links("f", files.content_of(earlier) + altered + b"\n", {}, set())
    assert (kept, [(fault.kind, fault.line) for fault in faults]) == (earlier, [("altered", 4)])
