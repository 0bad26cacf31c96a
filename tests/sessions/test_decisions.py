"""Decisions that are replaced, dead ends, and which of them a briefing gives."""


def decide(repo, choice, *options, **more):
    return repo.run("decide", choice, "--why", "reasons", *options, "--json", **more)


def test_a_replaced_decision_no_longer_stands(repo):
    old = decide(repo, "use MySQL").json["id"][:7]
    decide(repo, "use SQLite", "--replaces", old)
    packet = repo.run("handoff", "export", "--next", "n", "--return-when", "r").out
    for view in (repo.run("status").out, repo.read("HANDOFF.md"), packet):
        assert "SQLite" in view and "MySQL" not in view
    for name in (old, "", "nosuch"):
        assert "no decision that stands" in decide(repo, "x", "--replaces", name, code=2).err
    assert len(repo.events("--type", "decision")) == 2


def test_what_bears_on_the_feature_comes_first_however_old(repo):
    project = repo.project()
    project.decide("Renewals count from today", "fairer")
    project.decide("Keep F02 synchronous", "simpler")
    repo.run("start", "F02")
    decide(repo, "a cron job", "--ruled-out")
    repo.run("end", "--state", "s", "--next", "n")
    repo.run("start", "F03")
    for number in range(20):
        project.decide(f"Members get colour {number}", "taste")
    repo.run("end", "--state", "s", "--next", "n")
    lines = [line for line in repo.run("start", "F02").out.splitlines() if "ecision" in line]
    assert [line.split(": ", 1)[1] for line in lines[:3]] == [
        "Ruled out: a cron job: reasons",
        "Keep F02 synchronous: simpler",
        "Renewals count from today: fairer",
    ]
    assert "colour 19" in lines[4] and "18 more decisions left out" in lines[5]
