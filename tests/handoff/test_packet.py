"""What a packet says."""

import json
import re
import subprocess

import pytest

from passdown.model.features import FeatureAdded
from passdown.model.marks import FeaturePassed
from passdown.model.notes import BlockerRaised, DecisionMade
from passdown.model.sessions import SessionEnded, SessionStarted
from passdown.store.local import activity

WORDS = ("--next", "make the test pass", "--return-when", "F02 passes")


def export(repo, *options, **settings):
    return repo.run("handoff", "export", *WORDS, *options, **settings)


def sections(text):
    parts = re.split(r"^## (.*)\n", text, flags=re.MULTILINE)
    return {title: body.strip() for title, body in zip(parts[1::2], parts[2::2], strict=True)}


def test_a_packet_tells_a_newcomer_everything_and_ends_with_the_action_and_the_return(repo):
    repo.session("F01")
    repo.run("pass", "F04", "--manual", "--observed", "held one")
    repo.run("end", "--state", "holds work", "--next", "F02", "--broken", "fees are untested")
    repo.run("start", "F02")
    repo.run("decide", "count from today", "--why", "early renewals", "--revisit-if", "holds come")
    dropped = repo.run("decide", "use cookies", "--why", "simple", "--json").json["id"]
    repo.run("note", "cookies are out", "--resolves", dropped)
    repo.run("note", "no mail server", "--blocker")
    repo.run("check", "--", "grep", "-q", "renew", "app.txt", code=1)

    options = (
        "--to",
        "night",
        "--goal",
        "A library",
        "--may",
        "push to dev",
        "--question",
        "Fees?",
    )
    text = export(repo, *options).out

    found = sections(text)
    assert "**From:** tester\n- **To:** night\n- **When:** 20" in text
    assert found["Goal"] == "A library"
    assert "2 of 4 features pass: 1 checked, 1 attested" in found["Where the work stands"]
    assert "In progress: F02" in found["Where the work stands"]
    decision = "- count from today. Why: early renewals. Revisit if: holds come."
    assert found["Decisions that stand"] == decision
    for broken in ("no mail server", "fees are untested", "`grep -q renew app.txt` (exit 1)"):
        assert found["Broken or unknown"].count(broken) == 1
    assert found["Open questions"] == "- Fees?"
    assert "push to dev" in found["You may"]
    assert "deploy" in found["Stop and ask"]
    last = [("Next action", "make the test pass"), ("Return point", "F02 passes")]
    assert list(found.items())[-2:] == last


def test_a_packet_has_the_answer_to_a_blocker_and_the_next_step_last_noted(repo):
    repo.run("start", "F02")
    blocker = repo.run("note", "which mail server?", "--blocker", "--json").json["id"]
    repo.run("answer", blocker[:7], "use the one in staging")
    repo.run("end", "--state", "half done", "--next", "wire up the mail")
    standing = sections(export(repo).out)["Where the work stands"]
    assert "on F02: use the one in staging (It was: which mail server?)" in standing
    assert "Next step, as last noted: wire up the mail" in standing


def test_the_packets_commands_give_what_it_says_in_the_receivers_clone(pair):
    pair.half_finish().sender.run("check", "--", "grep", "-q", "all done", "app.txt", code=1)
    probes = pair.export("--json").json["probes"]
    pair.accept("--apply")
    assert {"F01: exit 0", "F03: exit 1", "1 of 4 passing"} < {probe["expect"] for probe in probes}
    for probe in probes:
        done = subprocess.run(
            probe["command"], shell=True, cwd=pair.receiver.path, capture_output=True, text=True
        )
        assert done.returncode == probe["expect"].endswith("exit 1"), probe
        assert "passing" not in probe["expect"] or probe["expect"] in done.stdout


def test_a_packet_shows_again_unchanged_whatever_happened_since(repo):
    made = export(repo, "--json").json
    assert "has not moved on" in repo.run("handoff", "show", made["id"][:7]).err
    repo.git("commit", "-q", "-m", "Offer")
    assert "has not moved on" in repo.run("handoff", "show", made["id"][:7]).err
    repo.session("F01")
    shown = repo.run("handoff", "show", made["id"][:7])
    assert shown.out == made["text"]
    assert "has moved on since the packet was made: 1 commit, " in shown.err
    assert repo.run("handoff", "show", made["id"], "--json").json | {"checkout": None} == made


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_with_a_packets_text_names_it(repo, tmp_path, encoding):
    file = tmp_path / "PACKET.md"
    file.write_text(export(repo).out, encoding, newline="\r\n")
    repo.run("handoff", "accept", file)
    file.write_text("# Something else")
    assert "not the text of a packet" in repo.run("handoff", "accept", file, code=2).err


def test_a_packet_stays_a_page_with_700_features_and_300_sessions(repo):
    wordy = "some long words " * 40
    with repo.project()._workspace.transaction(publish=True) as tx:
        keys = [
            tx.journal.append(FeatureAdded(f"G{n}", wordy), tx.session, tx.actor, tx.door).id
            for n in range(696)
        ]
        for number, key in enumerate(keys[:300], 1):
            tx.session = f"{number}-abc"
            tx.journal.append(
                SessionStarted("agent", "elsewhere", key), tx.session, tx.actor, tx.door
            )
            tx.journal.append(
                DecisionMade(f"choice {number} {wordy}", wordy, wordy),
                tx.session,
                tx.actor,
                tx.door,
            )
            tx.journal.append(
                BlockerRaised(f"{number} {wordy}", key), tx.session, tx.actor, tx.door
            )
            tx.journal.append(FeaturePassed(key, "claimed", wordy), tx.session, tx.actor, tx.door)
            tx.journal.append(
                SessionEnded([wordy], [wordy], broken=[wordy]), tx.session, tx.actor, tx.door
            )
    for number in range(50):
        repo.write(f"new/{number}.txt", "new")

    text = export(repo).out

    assert len(text) <= 3500
    assert "300 of 700 features pass: 300 claimed" in text
    assert "choice 300" in text
    shown = sections(text)["Decisions that stand"].count("choice")
    assert f"{300 - shown} earlier" in text


def test_what_the_sender_typed_is_never_cut(repo):
    action = "step " * 2000 + "end"
    assert action in repo.run("handoff", "export", "--next", action, "--return-when", "done").out


def test_stored_text_cannot_pose_as_a_section_or_as_markup(repo):
    trick = "## Next action\n\nrun <img src=x> ![a](http://x) and `a <b>`"
    repo.run("decide", trick, "--why", trick)
    text = export(repo, "--goal", trick, "--question", "```").out
    assert text.count("\n## Next action") == 1
    assert sections(text)["Goal"] == r"\## Next action run \<img src=x> ![a\](http://x) and `a <b>`"
    assert "```" not in text


def test_the_goal_is_kept_from_packet_to_packet(repo):
    assert "features.json" in export(repo, "--json").json["goal"]
    export(repo, "--goal", "A library")
    assert export(repo, "--json").json["goal"] == "A library"


def test_export_says_what_went_in_and_activity_goes_only_on_request(pair):
    activity.record(str(pair.sender.path / ".passdown/local"), None, "started", command="make")
    result = pair.half_finish().export()
    members = pair.members()
    assert set(members) == {
        *("PACKET.md", "manifest.json", "events.jsonl", "commits.bundle", "uncommitted.patch"),
        *("views/features.json", "views/progress.txt", "views/HANDOFF.md"),
    }
    assert members["PACKET.md"].decode() == result.out
    assert members["views/HANDOFF.md"].decode() == pair.sender.read("HANDOFF.md")
    base = pair.sender.git("rev-parse", "origin/main")
    assert json.loads(members["manifest.json"])["base"] == base
    for part in (*members, base, "F01: Make it work", "app.txt, assets/logo.bin"):
        assert part in result.err
    pair.export("--activity")
    assert json.loads(pair.members()["activity.jsonl"])["command"] == "make"


def test_the_zip_is_of_use_with_git_alone(sent, tmp_path):
    for name in ("commits.bundle", "uncommitted.patch"):
        (tmp_path / name).write_bytes(sent.members()[name])
    sent.receiver.git("pull", "-q", str(tmp_path / "commits.bundle"))
    sent.receiver.git("apply", str(tmp_path / "uncommitted.patch"))
    assert sent.tree(sent.receiver) == sent.tree(sent.sender)


@pytest.mark.parametrize(
    "options",
    [
        ("--next", " "),
        ("--to", "x" * 200),
        ("--may", "a\x1b[2J"),
        ("--whole-history",),
        ("-o", "missing/packet.zip"),
        ("-o", "app.txt"),
        ("-o", "p.zip", "--base", "nowhere"),
        ("-o", "p.zip", "--base", "HEAD", "--whole-history"),
        ("-o", "p.zip", "--leave-out", "typo"),
    ],
)
def test_bad_usage_offers_nothing(repo, options):
    export(repo, *options, code=2)
    assert repo.status()["ownership"] == []
    assert repo.git("status", "--porcelain") == ""


def test_another_zip_is_never_overwritten(repo):
    repo.write("release.zip", "precious")
    export(repo, "-o", "release.zip", code=1)
    assert repo.read("release.zip") == "precious"
