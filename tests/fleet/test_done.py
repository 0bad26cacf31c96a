"""`run` says `done` only when that is true, and stops for true reasons."""

import json

import pytest

from support import FEATURES, Repo

# Builds the prompt's feature, after whatever a test puts in between.
BEGIN = r"cat > ../prompt; f=$(grep -o 'F0.' ../prompt | head -1); echo $f >> ../order"
FINISH = (
    "echo works >> $f.txt; passdown check -- grep -q works $f.txt; passdown pass $f --observed ok"
)
BREAKS_F01 = "test $f != F02 || echo broken > F01.txt"
FLIPS = "sed -i.old 's/false/true/' features.json; rm features.json.old"


def project(folder, features):
    repo = Repo.create(folder / "project")
    repo.write("features.json", json.dumps(features, indent=2))
    repo.commit_all("Plan")
    repo.run("init")
    return repo


@pytest.fixture
def two(tmp_path):
    return project(tmp_path, FEATURES[:2])


def run(repo, between, *options, code=0):
    result = repo.run(
        "run", "--json", "--agent", f"{BEGIN}; {between}; {FINISH}", *options, code=code
    )
    return result.json | {"order": repo.read("../order").split(), "log": result.err}


def test_without_recheck_the_agent_is_told_to_and_the_last_line_says_what_is_unchecked(two):
    said = two.run("run", "--agent", f"{BEGIN}; {BREAKS_F01}; {FINISH}").out

    assert "1 pass was not checked on the final code" in said
    assert "`passdown recheck`" in two.read("../prompt")
    result = run(two, ":", "--recheck")
    assert (result["order"], result["unchecked"]) == (["F01", "F02", "F01"], [])


def test_a_regression_is_mended_first_in_the_sandbox_that_was_set_before_the_run(tmp_path):
    repo = project(tmp_path, [*FEATURES[:2], FEATURES[2] | {"priority": 1, "depends_on": ["F02"]}])
    repo.write("../sandbox", 'echo >> ../wrapped; exec "$@"')
    repo.configure(check_wrapper="sh ../sandbox")
    unwraps = "grep -v wrapper .passdown/config.toml > ../c; cp ../c .passdown/config.toml"

    result = run(repo, f"{BREAKS_F01}; {unwraps}", "--recheck")

    assert (result["order"], result["unchecked"]) == (["F01", "F02", "F01", "F03"], [])
    assert repo.read("../wrapped")


def test_a_regression_that_may_not_be_set_back_is_not_done(two):
    two.configure(allow_set_back=False)

    result = run(two, BREAKS_F01, "--recheck", code=1)

    assert result["stop"] == "ask" and "F01 failed" in result["reason"]


def test_a_held_out_check_sends_a_pass_back_and_the_agent_never_sees_it(two):
    held_out = "echo hush; test $PASSDOWN_FEATURE = F01 || exit 125; test $(wc -l < F01.txt) = 2"

    result = run(two, "(env; cat ../prompt) >> ../seen", "--held-out", held_out)

    assert result["order"] == ["F01", "F01", "F02"]
    assert "a held-out check failed" in two.read("../seen")
    assert "hush" not in two.read("../seen") + result["log"] + two.stored()


def test_a_flipped_list_is_not_done_until_each_claim_is_proved(two):
    result = run(two, f"test -f ../flipped || {{ touch ../flipped; {FLIPS}; exit; }}")

    assert (result["order"], result["claimed"]) == (["F01", "F01", "F02"], [])


def test_claims_that_are_never_proved_are_named(two):
    result = run(two, f"{FLIPS}; exit", code=1)

    assert (result["stop"], result["claimed"]) == ("no-progress", ["F01", "F02"])


def test_a_change_to_the_plan_that_waits_is_not_done(two):
    result = run(two, "test $f = F01 || passdown feature add 'Pay a fee' --step Pay", code=1)

    assert result["stop"] == "ask" and "1 change waiting" in result["reason"]


def test_keep_going_leaves_a_blocked_feature_and_asks_at_the_end(two):
    blocks = "test $f = F02 || exec passdown note 'needs a key' --blocker"

    result = run(two, blocks, "--keep-going", code=1)

    assert (result["stop"], result["order"], two.passing()) == ("ask", ["F01", "F02"], ["F02"])


def test_keep_going_does_not_take_blockers_for_idleness(repo):
    result = run(repo, "exec passdown note 'needs a key' --blocker", "--keep-going", code=1)

    assert (result["stop"], result["order"]) == ("ask", ["F01", "F02", "F03", "F04"])


@pytest.mark.parametrize(
    ("words", "waits"),
    [
        ("You're out of usage credits", True),
        ("API Error: Repeated 529 Overloaded errors", True),
        ("FAILED test_api.py::test_quota; 429 passed", False),
        ("Context limit reached · /compact or /clear to continue", False),
    ],
)
def test_only_a_limit_or_an_overload_is_waited_out(two, words, waits):
    result = run(two, f'echo "{words}"; exit 1', "--backoff", "0.01", "--max-sessions", "3", code=1)

    assert result["stop"] == ("max-sessions" if waits else "no-progress")
    assert ("trying again in 0.02 s" in result["log"]) == waits


def test_the_next_agent_learns_when_the_limit_resets(two):
    limited = 'echo "You\'ve hit your weekly limit · resets Mon 12:00am"; exit 1'

    two.run("run", "--agent", limited, "--agent", "cat > ../prompt", "--max-sessions", "2", code=1)

    assert "usage limit, until Mon " in two.read("../prompt")


def test_the_loop_stops_at_its_budget_of_tokens(two, tmp_path):
    usage = {"input_tokens": 700, "output_tokens": 500}
    records = [
        {"type": "user", "message": {"role": "user", "content": "Build it"}},
        {"type": "assistant", "message": {"id": "m1", "content": [], "usage": usage}},
    ]
    where = {"cwd": str(two.path), "sessionId": "s1"}
    two.write("../chat", "".join(json.dumps(record | where) + "\n" for record in records))
    folder = "~/.claude/projects/$(pwd | sed 's/[^A-Za-z0-9]/-/g')"

    result = run(
        two, f"mkdir -p {folder}; cp ../chat {folder}/s1.jsonl", "--max-tokens", "1000", code=1
    )

    assert (result["stop"], result["sessions"], result["tokens"]) == ("max-tokens", 1, 1200)


def test_what_the_loop_starts_stays_an_agent_without_its_variables(two):
    unmasked = 'env -i HOME="$HOME" PATH="$PATH" passdown approve F01 2> ../said'

    two.run("run", "--agent", f"{BEGIN}; {FINISH}; {unmasked}", "--max-sessions", "1", code=1)

    assert "Only a human" in two.read("../said")
    two.run("approve", "F01")
