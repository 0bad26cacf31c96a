"""Which task of one version of a plan is which task of the next."""

import pytest

from passdown.model.config import Config
from passdown.plans.comparison import compare
from passdown.plans.formats.registry import FORMATS
from passdown.plans.formats.tasks import task


def changes(*versions):
    """Each version is its lines, joined by `|`. One that is no heading is a task."""

    def entries(version):
        lines = version.split("|")
        text = "".join(f"{x}\n" if x[0] in "#- " else f"- [ ] {x}\n" for x in lines)
        return FORMATS["markdown"].read({"TODO.md": text.encode()}, "TODO.md", Config()).entries

    return compare(*map(entries, versions))


def lines(pairs):
    return {old.line: new.line for old, new in pairs}


@pytest.mark.parametrize(
    ("before", "after", "paired"),
    [
        ("# A|Test|# B|Test", "# C|Test|# A|Test|# B|Test", {2: 4, 4: 6}),
        ("# A|Test|# B|Test", "# B|Test|# A|Test", {2: 4, 4: 2}),
        ("# A|Test|# B|Test", "# B|Test|# Renamed|Test", {2: 4, 4: 2}),
        ("# A|Test|# B|Test", "# C|Test|# D|Test", {2: 2, 4: 4}),
        ("# A|1. Test|# B|2. Test", "# A|1. Plan|2. Test|# B|3. Test", {2: 3, 4: 5}),
        ("# Now|Lend|Renew|# Later|Fee", "# Now|Lend|# Later|Fee|Renew", {2: 2, 3: 5, 5: 4}),
        ("Lend|  - [ ] Test|Fee|  - [ ] Test", "Fee|  - [ ] Test", {3: 1, 4: 2}),
        ("Lend|Test|Fee|Test", "Fee|Test", {3: 1, 4: 2}),
        ("# A|Lend|Renew|Test", "# B|Search|Sort|Test", {}),
        ("T001 Lend a book|T002 Renew", "T001 Export reports|T002 Send mail", {}),
    ],
)
def test_a_task_is_known_by_its_id_headings_parents_and_neighbours(before, after, paired):
    found = changes(before, after)
    assert lines(found.pairs) == paired
    assert not found.ambiguous


def test_twins_that_nothing_tells_apart_are_named():
    found = changes("Lend|Test|Test|Fee", "Lend|Test|Fee")
    assert [entry.line for entry in found.ambiguous] == [2]
    assert not changes("Test|Test", "Lend|Test|- [x] Test").ambiguous


def test_each_kind_of_change_is_listed():
    found = changes("Lend a book|Renew|Fee|Old", "Fee|Lend a rare book|- [x] Renew|Something new")
    assert lines(found.moved) == {3: 1}
    assert lines((old, new) for old, new in found.changed if old.wording != new.wording) == {1: 2}
    assert lines((old, new) for old, new in found.changed if old.passes != new.passes) == {2: 3}
    assert [entry.description for entry in found.removed + found.added] == ["Old", "Something new"]


def test_many_reworded_tasks_are_paired_after_an_insertion():
    before = [task(None, f"Show the page p{n}", False) for n in range(500)]
    after = [task(None, f"Show the whole page p{n}", False) for n in range(500)]
    found = compare(before, [task(None, "Show the page", False), *after])
    assert found.pairs == [*zip(before, after, strict=True)]
