"""Secrets stay in, and bad packets stay out."""

import json
import random
import stat
import zipfile

import pytest

from passdown.handoff import archive
from passdown.model.errors import PassdownError
from support import Repo

KEY = "AKIA" + "Q7" * 8


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("conf/aws.ini", f"[default]\nid = {KEY}\n"),
        ("app.txt", f"start\n{KEY}\n"),
        ("wide.txt", f"a\n{KEY}".encode("utf-16")),
        (".env", "DATABASE=plain"),
    ],
)
def test_a_secret_stops_the_export_until_its_file_is_left_out_or_allowed(pair, name, content):
    pair.sender.write(name, content)
    pair.sender.write("fine.txt", "fine")
    said = pair.export(code=1).err
    assert f"{name} seems to hold" in said
    assert KEY not in said
    assert not list(pair.zip.parent.glob("*packet.zip*"))
    assert pair.sender.status()["ownership"] == []

    contents = pair.export("--leave-out", name, "--json").json["contents"]
    assert (contents["uncommitted"], contents["left_out"]) == (["fine.txt"], [name])
    assert name.encode() not in pair.members()["uncommitted.patch"]

    assert name in pair.export("--allow-secret", name, "--json").json["contents"]["uncommitted"]


def test_a_secret_is_found_in_the_index_and_in_a_commit_that_a_later_one_undid(pair):
    pair.sender.write("keys.txt", KEY)
    pair.sender.git("add", "keys.txt")
    pair.sender.write("keys.txt", "gone")
    assert "keys.txt seems to hold an AWS key in line 1." in pair.export(code=1).err
    pair.sender.git("commit", "-q", "-m", "Oops")
    commit = pair.sender.git("rev-parse", "HEAD")
    pair.sender.commit_all("Remove it")
    assert f"in commit {commit[:7]}" in pair.export(code=1).err


def test_a_secret_is_found_in_adopted_text(plain_repo, make_pair):
    plain_repo.write("progress.txt", f"Session 1: the key is {KEY}\n")
    plain_repo.commit_all("Log")
    plain_repo.run("init")
    pair = make_pair(plain_repo, None)
    assert "progress.txt seems to hold an AWS key" in pair.export(code=1).err
    assert not list(pair.zip.parent.glob("*other.zip*"))
    pair.export("--allow-secret", "progress.txt")


def test_ordinary_code_and_what_is_already_pushed_are_no_secrets(pair):
    pair.sender.write("fixture.txt", f"{KEY}\n")
    pair.sender.commit_all("A fixture")
    pair.sender.git("push", "-q")
    pair.sender.write("fixture.txt", f"{KEY}\nmore\n")
    pair.sender.write("db.py", "connect(password=password, token=os.environ['T'])\n")
    pair.export()


def test_a_packet_cut_short_is_refused(sent):
    sent.zip.write_bytes(sent.zip.read_bytes()[:-200])
    assert "cut short" in sent.refused("--apply", code=2)


def test_no_damage_to_the_bytes_of_a_packet_crashes_or_changes_its_meaning(sent, tmp_path):
    whole, chance = sent.zip.read_bytes(), random.Random(6)

    def meaning():
        read = archive.read(sent.zip, tmp_path)
        return read.journal, {name: path.read_bytes() for name, path in read.code.items()}

    expected, refused = meaning(), 0
    for place in [*range(len(whole) - 600, len(whole)), *chance.sample(range(len(whole)), 200)]:
        damaged = bytearray(whole)
        damaged[place] ^= chance.randrange(1, 256)
        sent.zip.write_bytes(damaged)
        try:
            assert meaning() == expected
        except PassdownError:
            refused += 1
    assert refused > 400


@pytest.mark.parametrize("mend_manifest", [False, True])
def test_an_altered_part_is_refused_even_if_the_manifest_was_altered_to_match(sent, mend_manifest):
    whole, members = sent.zip.read_bytes(), sent.members()
    alterations = [
        {"PACKET.md": members["PACKET.md"].replace(b"renewal", b"library")},
        {"events.jsonl": members["events.jsonl"].replace(b"is drawn", b"is ready")},
        {"events.jsonl": members["events.jsonl"].split(b"\n", 1)[1]},
        {"events.jsonl": b"{}\n" + members["events.jsonl"]},
        {"uncommitted.patch": members["uncommitted.patch"].replace(b"half", b"well")},
        {"staged.patch": members["uncommitted.patch"]},
        {"commits.bundle": None},
    ]
    for change in alterations:
        sent.zip.write_bytes(whole)
        sent.rewrite(change, mend_manifest=mend_manifest)
        said = sent.refused("--apply", code=1)
        assert "altered" in said
        assert next(iter(change)) in said
    sent.receiver.run("handoff", "show", sent.zip, code=1)


def test_a_packet_of_another_project_is_refused(sent, tmp_path):
    sent.receiver = Repo.create(tmp_path / "shop")
    sent.receiver.run("init")
    assert "another project (library)" in sent.refused(code=1)


def test_a_packet_of_a_newer_version_is_refused(sent):
    sent.rewrite({"manifest.json": json.dumps({"format": 2, "all": "new"})})
    assert "newer passdown" in sent.refused(code=2)


def test_a_zip_of_something_else_is_refused(sent):
    sent.rewrite({"manifest.json": None})
    assert "no handoff packet" in sent.refused(code=2)


@pytest.mark.parametrize("name", ["../out", "views/../../out", "/out", "C:\\out", "..\\out"])
def test_a_path_that_leaves_the_folder_is_refused(sent, name):
    sent.rewrite({name: b"x"}, mend_manifest=True)
    assert "leaves the folder" in sent.refused(code=2)


def test_a_link_in_the_zip_is_refused(sent):
    link = zipfile.ZipInfo("views/link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(sent.zip, "a") as packet:
        packet.writestr(link, "../..")
    assert "is a link" in sent.refused(code=2)


@pytest.mark.parametrize("target", ["../outside", "absolute", ".git/config", "here/../outside"])
def test_a_link_in_the_work_that_leaves_the_folder_is_refused_at_both_ends(
    pair, monkeypatch, tmp_path, target
):
    (pair.sender.path / "here").symlink_to(".")
    (pair.sender.path / "link").symlink_to(tmp_path if target == "absolute" else target)
    assert "link links to outside" in pair.export(code=1).err
    with monkeypatch.context() as careless_sender:
        careless_sender.setattr("passdown.system.git.parcel.escapes", lambda *_: [])
        pair.export()
    assert "leaves the folder" in pair.refused("--apply", code=2)
    pair.receiver.run("handoff", "show", pair.zip, code=2)


def test_a_packet_cannot_write_into_the_private_folder(pair):
    pair.sender.write(".passdown/local/planted", "x")
    pair.sender.git("add", "-f", ".passdown/local/planted")
    pair.sender.git("commit", "-q", "-m", "By mistake")
    pair.export()
    assert ".passdown/local" in pair.refused("--apply", code=2)


def test_a_zip_that_unpacks_to_over_a_gigabyte_is_refused_before_it_is_read(sent):
    with zipfile.ZipFile(sent.zip, "a") as packet:
        packet.writestr("views/huge", b"")
        packet.getinfo("views/huge").file_size = 10**9
    assert "over the limit of 1 GB" in sent.refused(code=2)


@pytest.mark.parametrize("committed", [False, True])
def test_the_limit_counts_what_the_code_grows_to(pair, monkeypatch, committed):
    pair.sender.write("zeros.bin", bytes(2_000_000))
    if committed:
        pair.sender.commit_all("Zeros")
    pair.export()
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1_000_000)
    assert "over the limit" in pair.refused("--apply", code=2)
