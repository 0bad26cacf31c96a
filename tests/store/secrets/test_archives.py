"""What is packed is searched inside, at any depth, or it is refused."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from io import BytesIO
from itertools import product

import pytest
import zstandard

from passdown.model.errors import BadInput
from passdown.model.masking import MASK, Masker
from passdown.store.secrets import archives
from passdown.store.secrets.archives import masked_file

TOKEN = "ghp_" + "aB3dE5fG7hJ9" * 3
LOG = f"café started\nAuthorization: Bearer {TOKEN}\ndone\n".encode() * 9
MASKED = LOG.replace(TOKEN.encode(), MASK.encode())
SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c\0\4"


def zipped(content, name="trace", comment=b""):
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.comment = comment
    return packed.getvalue()


def tarred(content, name="trace"):
    packed, member = BytesIO(), tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(member, BytesIO(content))
    return packed.getvalue()


def untarred(content):
    with tarfile.open(fileobj=BytesIO(content), mode="r:") as archive:
        return archive.extractfile("trace").read()


FORMS = {
    "zip": (zipped, lambda content: zipfile.ZipFile(BytesIO(content)).read("trace")),
    "tar": (tarred, untarred),
    "gzip": (gzip.compress, gzip.decompress),
    "bzip2": (bz2.compress, bz2.decompress),
    "xz": (lzma.compress, lzma.decompress),
    "zstd": (zstandard.compress, zstandard.decompress),
}


def masked(content, **options):
    return masked_file(content, Masker().mask_bytes, **options)


@pytest.mark.parametrize(("outer", "inner"), list(product(FORMS, FORMS)))
def test_any_archive_within_any_other_is_masked_and_a_clean_one_keeps_its_bytes(outer, inner):
    (pack_outer, open_outer), (pack_inner, open_inner) = FORMS[outer], FORMS[inner]
    assert open_inner(open_outer(masked(pack_outer(pack_inner(LOG))))) == MASKED
    clean = pack_outer(pack_inner(MASKED))
    assert masked(clean) == clean


def test_every_frame_of_a_stream_is_read():
    frames = zstandard.compress(b"first\n") + zstandard.compress(LOG)
    assert zstandard.decompress(masked(frames)) == b"first\n" + MASKED


def test_a_gzip_file_that_is_still_being_written_is_masked():
    assert gzip.decompress(masked(gzip.compress(LOG)[:-8])) == MASKED


def test_a_zip_behind_a_script_is_masked():
    script = masked(b"#!/bin/sh\n" + zipped(LOG))
    assert script.startswith(b"#!/bin/sh\n")
    assert FORMS["zip"][1](script) == MASKED


def test_names_and_comments_are_masked():
    named = BytesIO()
    with gzip.GzipFile(TOKEN, "w", fileobj=named) as file:
        file.write(b"x")
    long_name = f"{'folder/' * 20}{TOKEN}"
    comment = zipped(b"x", comment=TOKEN.encode())
    for content in (named.getvalue(), zipped(b"x", TOKEN), tarred(b"x", long_name), comment):
        assert TOKEN.encode() in content
        assert TOKEN.encode() not in masked(content)


@pytest.mark.parametrize(
    "content",
    [SEVEN_ZIP, tarred(SEVEN_ZIP), zipped(LOG)[:-30], zstandard.compress(LOG)[:-9]],
    ids=["7z", "7z in a tar", "cut zip", "cut zstd"],
)
def test_what_cannot_be_opened_is_refused_unless_it_is_stored_already(content):
    with pytest.raises(BadInput) as refusal:
        masked(content)
    assert refusal.value.code == "unsearchable"
    assert masked(content, is_stored=True) == Masker().mask_bytes(content)


def test_a_pdf_with_a_secret_in_its_packed_text_is_refused():
    def pdf(text):
        return b"%PDF-1.4\n1 0 obj\nstream\n" + zlib.compress(text) + b"\nendstream\nendobj\n"

    assert masked(pdf(MASKED)) == pdf(MASKED)
    with pytest.raises(BadInput, match="a PDF with a secret"):
        masked(pdf(LOG))


def test_depth_and_total_size_are_bounded(monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILE_BYTES", 50_000)
    deep = LOG
    for _ in range(20):
        deep = gzip.compress(deep)
    halves = tarred(zstandard.compress(bytes(30_000)) + gzip.compress(bytes(30_000)))
    for content in (deep, halves):
        with pytest.raises(BadInput):
            masked(content)


def test_an_attachment_that_cannot_be_searched_is_refused_by_name(repo):
    (repo.path / "logs.7z").write_bytes(SEVEN_ZIP)
    refusal = repo.run("check", "--attach", "logs.7z", "--", "test", "-d", ".git", code=2)
    assert "logs.7z cannot be searched for secrets" in refusal.err


@pytest.mark.parametrize("content", [tarred(zstandard.compress(LOG)), SEVEN_ZIP], ids=["tar", "7z"])
def test_a_packet_carries_such_a_file_only_if_it_is_allowed(repo, tmp_path, content):
    (repo.path / "logs.bin").write_bytes(content)
    (repo.path / "colours.gz").write_bytes(gzip.compress(b"\x1b[1mdone\x1b[0m\n"))
    export = (
        "handoff",
        "export",
        "--next",
        "n",
        "--return-when",
        "r",
        "-o",
        tmp_path / "packet.zip",
    )
    assert "logs.bin seems to hold" in repo.run(*export, code=1).err
    repo.run(*export, "--allow-secret", "logs.bin")
