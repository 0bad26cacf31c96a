"""`run --reviewer` from end to end, alone and in a fleet."""

import json

import pytest

AGENT = """
feature=$(tee -a {0}/briefings | sed -n '1s/.*Work on \\([^,]*\\),.*/\\1/p')
echo works >> $feature.txt
passdown done "$feature works" -- grep -q works $feature.txt
"""
REVIEWER = """
echo $PASSDOWN_FEATURE >> {0}/reviewed
if [ $PASSDOWN_FEATURE = F01 ] && [ ! -e {0}/content ]
then echo '{{"verdict": "reject", "why": "No due date", "command": "grep due F01.txt"}}'
else echo '{{"verdict": "approve"}}'
fi
"""


@pytest.mark.parametrize(
    ("mode", "verdict"),
    [
        ([], "reject"),
        pytest.param(["--workers", "1"], "approve", marks=pytest.mark.stress),
        pytest.param([], "approve", marks=pytest.mark.stress),
        pytest.param(["--workers", "1"], "reject", marks=pytest.mark.stress),
    ],
)
def test_a_pass_that_is_rejected_twice_waits_until_a_person_settles_it(plain_repo, mode, verdict):
    repo, folder = plain_repo, plain_repo.path.parent
    plan = [
        {"id": "F01", "description": "Lends", "passes": False},
        {"id": "F02", "description": "Renews", "passes": False, "depends_on": ["F01"]},
    ]
    repo.write("features.json", json.dumps(plan))
    repo.commit_all("Plan")
    repo.run("init")
    agent = repo.write("../agent.sh", AGENT.format(folder))
    reviewer = repo.write("../reviewer.sh", REVIEWER.format(folder))
    run = ["run", "--json", "--agent", f"sh {agent}", "--reviewer", f"sh {reviewer}", *mode]

    assert repo.run(*run, code=1).json["stop"] == "ask"
    assert repo.read("../reviewed").split() == ["F01", "F01"]
    assert "No due date" in repo.read("../briefings")
    assert "`grep due F01.txt`: exit 1" in repo.read("../briefings")
    assert (repo.path / "F01.txt").exists() == (not mode)
    assert [item["kind"] for item in repo.run("inbox", "--json", code=None).json] == ["review"]

    repo.write("../content", "")
    repo.run(verdict, "F01", *(["--why", "It needs one"] if verdict == "reject" else []))

    assert repo.run(*run).json["stop"] == "done"
    again = ["F01"] if verdict == "reject" else []
    assert repo.read("../reviewed").split() == ["F01", "F01", *again, "F02"]
    assert (repo.passing(), repo.git("status", "--porcelain")) == (["F01", "F02"], "")
    findings = repo.run("audit", "--json").json["findings"]
    assert [finding["message"] for finding in findings if not finding["before_init"]] == []


def test_the_reviewers_tokens_count_towards_the_budget(repo):
    usage = {"input_tokens": 700, "output_tokens": 500}
    records = [
        {"type": "user", "message": {"role": "user", "content": "Review it"}},
        {"type": "assistant", "message": {"id": "m1", "content": [], "usage": usage}},
    ]
    where = {"cwd": "HERE", "sessionId": "s1"}
    chat = repo.write("../chat", "".join(json.dumps(each | where) + "\n" for each in records))
    agent = repo.write("../agent.sh", AGENT.format(repo.path.parent))
    reviewer = repo.write(
        "../reviewer.sh",
        f"""folder=~/.claude/projects/$(pwd | sed 's/[^A-Za-z0-9]/-/g'); mkdir -p $folder
        sed "s|HERE|$(pwd)|" {chat} > $folder/s1.jsonl; echo '{{"verdict": "approve"}}'""",
    )
    agents = ["--agent", f"sh {agent}", "--reviewer", f"sh {reviewer}"]
    result = repo.run("run", "--json", "--max-tokens", "1000", *agents, code=1).json
    assert (result["stop"], result["sessions"], result["tokens"]) == ("max-tokens", 1, 1200)
