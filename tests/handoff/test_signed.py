"""Packets with signatures."""

import json
import subprocess

import pytest


@pytest.fixture
def key(pair, tmp_path):
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "k"], check=True
    )
    pair.sender.git("config", "user.signingkey", str(tmp_path / "k"))
    return (tmp_path / "k.pub").read_text()


def signer(repo, packet):
    return repo.run("handoff", "show", packet, "--json").json["signed_by"]


def test_the_signer_is_named_by_the_receivers_own_file(pair, key):
    pair.sender.write(".passdown/signers", f"boss@example.com {key}")
    packet = pair.export("--json").json["id"]
    assert signer(pair.receiver, pair.zip) is None
    pair.receiver.write(".passdown/signers", f"day@example.com {key}")
    assert pair.accept("--json").json["signed_by"] == "day@example.com"
    assert signer(pair.receiver, packet) == "day@example.com"


def test_no_part_of_a_signed_packet_can_change(pair, key):
    pair.export()
    pair.rewrite({"views/features.json": b"[]"}, mend_manifest=True)
    assert "altered" in pair.refused(code=1)
    manifest = json.loads(pair.members()["manifest.json"])
    pair.rewrite({"manifest.json": json.dumps(manifest | {"signature": ""})})
    assert "altered" in pair.refused(code=1)


def test_a_key_of_no_use_stops_no_handoff(pair):
    pair.sender.git("config", "user.signingkey", "3AA5C34371567BD2")
    assert "signed" not in pair.export().err
    pair.sender.git("config", "user.signingkey", "app.txt")
    assert "not signed" in pair.export().err
    assert signer(pair.receiver, pair.zip) is None
