"""Reading logs, handoff notes and prompts, with no repository."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

from passdown.plans.file_names import hand_edit_orders, is_surely_a_log, rank_logs
from passdown.plans.logs.headings import find_date
from passdown.plans.logs.reader import decode_prose, log_adoption, read_log

SHAPES = Path(__file__).parent / "shapes"
EXPECTED = json.loads((SHAPES / "expected.json").read_text())
VARIATIONS = (
    lambda text: text.encode(),
    lambda text: text.encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.replace("\n", "\n\n").encode(),
)


@pytest.mark.parametrize("vary", VARIATIONS)
@pytest.mark.parametrize(
    ("name", "latest", "next_steps"),
    [
        ("log-key-value.txt", 3, ["F04; first check: open /loans."]),
        ("log-markdown-newest-first.txt", 3, ["Step 4"]),
        ("log-mixed-order-repeats.txt", 5, []),
        ("log-no-headings.txt", None, []),
    ],
)
def test_each_shape_gives_its_entries(name, latest, next_steps, vary):
    text, _ = decode_prose(vary((SHAPES / name).read_text(encoding="utf-8")), name)
    log = read_log(text)
    assert len(log.entries) == EXPECTED[name]["entries"]
    assert (log.latest.number, log.latest.next_steps) == (latest, next_steps)


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 2, 1), (2, 3, 1)])
@pytest.mark.parametrize(
    "entry",
    [
        "## Session {0}\n### Next Steps\n- step {0}\n",
        "## 会话 {0}\n**下一步：** step {0}\n",
        "## Сессия {0} (0{0}.03.2026)\nСледующие шаги:\n1. step {0}\n",
        "## 세션 {0}\n- 다음 작업: step {0}\n- 참고: other\n",
        "=====\nSESSION {0}\n=====\nNEXT STEPS\n-----\n- step {0}\n",
        "[Session {0} — a — 2026-03-0{0}]\nNEXT:\n- step {0}\nNOTES:\n- other\n",
        "## 2026-03-0{0} - US-00{0}\n- Next: step {0}\n---\n",
        "Mon Mar  {0} 10:00:00 UTC 2026\nNext: step {0}\n",
        "Mar {0}, 2026\n## Session {0}\nSession 9 did\n```\n# Session 8\n```\nTODO: step {0}\n",
        "Date: 03/0{0}/2026\nNext session should: step {0}\n",
    ],
)
def test_the_latest_entry_is_found_in_any_style_and_order(entry, order):
    log = read_log("# Progress\n\n" + "\n".join(entry.format(n) for n in order))
    assert [e.next_steps for e in log.oldest_first] == [["step 1"], ["step 2"], ["step 3"]]


@pytest.mark.parametrize(
    "line",
    [
        "2026-03-19T16:20:05Z",
        "2026/3/19 16:20",
        "March 19th, 2026, 4:20 PM",
        "Thu Mar 19 16:20:00 CET 2026",
        "19 марта 2026 16:20",
        "19/03/2026 16:20",
        "03/19/2026 16:20",
        "2026年3月19日 16:20",
    ],
)
def test_a_date_is_read_in_any_spelling(line):
    assert find_date(line) == ("2026-03-19", "16:20", 0)


FORMS = [
    "### Session {0} (Mar {0}, 2026) - Search ✅\nDone.",
    "## Session #{0}\nDone.",
    "### 会话 #{0} — 2026-03-0{0}\nDone.",
    "# Report - Coder (Session {0})\n## Done\nSearch.",
    "## 2026-03-0{0} - US-00{0}\nDone.",
    "## [2026-03-0{0}T09:10:00Z] - US-00{0}\nDone.",
    "### [2026-03-0{0} PM] Search\nDone.",
    "=====\nSESSION {0}: SEARCH\n=====\nDone.",
    "=====\nSession {0} search\n=====\nDone.",
    "=== 세션 C{0} ===\nDone.",
    "### Session #LOAN-00{0} Fees\nDone.",
    "SESSION: Feature #{0}\nDone.",
    "[2026-03-0{0} 09:10] SESSION #{0} START\nBegun.\n[2026-03-0{0} 09:50] SESSION #{0} END\nDone.",
    "## Session {0}\nBegun.\n## Session {0} summary\nDone.",
    "## Session {0}\nBegun.\n## Lessons - Session {0}\nSome.\n## Next steps (Session 9)\nMore.",
    "Update - 2026-03-0{0} (session {0})\nDone.",
    "2026-03-0{0}T09:10:00Z Finished S0{0}",
    "[2026030{0}_002] Finished search",
    "| 2026-03-0{0} | Finished search |",
    "- 2026-03-0{0}: finished search",
    "## US-00{0} - Search\n### Done\nSearch.",
    "## [Date/Time] - US-00{0}\nDone.",
    "## Task {0}: Search\nDone.",
]
NO_SESSIONS = (
    "## Session Log\nSession timeout: done\nLast session: 7\n# Created: 2026-03-01\n"
    "[2026-03-01 09:15] checkpoint\n## Checkpoint 2026-03-01 09:20\n"
)


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 2, 1)])
@pytest.mark.parametrize("form", FORMS)
def test_each_session_is_one_entry_in_any_form(form, order):
    written = [f"{form.format(number)}\n" for number in order]
    log = read_log(NO_SESSIONS + "".join(written))
    assert ["".join(filter(str.isalnum, entry.text)) for entry in log.entries] == [
        "".join(filter(str.isalnum, entry)) for entry in written
    ]


def test_one_log_may_mix_forms_and_repeat_its_numbers():
    log = read_log(
        "## Session 1 - 2026-03-01\nLoans.\n2026-03-01 10:00 ran the tests\n\n"
        "## Session 1 - Fees\n| 2026-03-09 | 4.50 |\n\n"
        "=== Session B (2026-03-02) ===\nMail.\n\n"
        "2026-03-03T09:10:00Z Finished S04\n"
    )
    assert [(entry.number, entry.day[-1:]) for entry in log.entries] == [
        (1, "1"),
        (1, ""),
        (None, "2"),
        (None, "3"),
    ]


def test_a_log_with_no_dates_is_briefed_from_its_last_story():
    fact = log_adoption("p", "## US-1\nNext: fees\n## US-2\nFees work.\n\nNext: mail\n")
    assert (fact.state[0], fact.next) == ("Fees work.", ["mail"])


def test_a_standing_section_gives_the_next_steps_that_the_latest_entry_lacks():
    fact = log_adoption("p", "## Next steps\n- ship\n\n## Session 7\nLoans work.\n")
    assert (fact.last_number, fact.state, fact.next) == (7, ["Loans work."], ["ship"])


def test_a_stray_byte_does_not_cost_the_log():
    assert decode_prose("é ".encode() + b"caf\xe9", "p") == ("é café", "Windows-1252")


PIECES = ["## Session 1", "2026-01-02", "```", "NEXT:", "- a", "===", "\n", "\r\n", "\r", " ", "é"]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_splitting_keeps_the_text_whole(text):
    log = read_log(f"{text}.")
    assert "".join(entry.text for entry in (log.preamble, *log.entries) if entry) == f"{text}."


def test_the_log_beside_the_list_comes_first():
    paths = ["progress.txt", "docs/agent-progress.md", "src/progress.py"]
    assert rank_logs(paths, "docs/features.json") == ["docs/agent-progress.md", "progress.txt"]


def test_a_history_in_a_progress_folder_is_a_log():
    assert rank_logs(["progress/current.md", "progress/history.md"]) == ["progress/history.md"]


def test_some_names_leave_no_doubt_of_a_log():
    paths = ["docs/claude-progress.md", "notes/progress.txt", "docs/progress.md"]
    assert [is_surely_a_log(path) for path in paths] == [True, True, False]


def test_only_orders_to_edit_are_pointed_out():
    prompt = "Read prd.json.\nSet `passes: true`.\nNever edit prd.json.\nAppend to progress.txt\n"
    found = hand_edit_orders(prompt, ["docs/prd.json", "progress.txt"])
    assert [number for number, _ in found] == [2, 4]
