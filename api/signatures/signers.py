"""Who may sign: each version of the signers file, and whether it was rightly made."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from passdown.store import ssh
from passdown.store.git.objects import file_at
from passdown.store.git.repository import Repository
from passdown.store.model.errors import EnvironmentFailed
from passdown.store.places import SIGNERS


@dataclass
class SignersVersion:
    commit: str
    at: datetime
    allowed: str  # Its lines of keys. With none, signing is off.


@dataclass
class Signers:
    trusted: list[SignersVersion] = field(default_factory=list)  # Oldest first.
    untrusted: list[SignersVersion] = field(default_factory=list)

    @property
    def allowed(self) -> str:
        return self.trusted[-1].allowed if self.trusted else ""


def signers_of(git: Repository) -> Signers:
    """The first version is taken on trust. Each later commit must be signed by a key in force."""
    signers = Signers()
    for row in git.log("--topo-order", "--reverse", "--format=%H %at %P", "HEAD", "--", SIGNERS):
        commit, seconds, *parents = row.split()
        at = datetime.fromtimestamp(int(seconds), UTC)
        version = SignersVersion(commit, at, lines_of(file_at(git, commit, SIGNERS)))
        if version.allowed == signers.allowed:
            continue
        known = {line for earlier in signers.trusted for line in earlier.allowed.splitlines()}
        is_union = len(parents) > 1 and _merges(git, parents, version, known)
        is_right = not signers.allowed or is_union or _is_signed(git, version, signers.allowed)
        (signers.trusted if is_right else signers.untrusted).append(version)
    return signers


def require_history(git: Repository) -> None:
    """A shallow clone would take its oldest signers for the first, whoever wrote them."""
    if git.ask("rev-parse", "--is-shallow-repository") == "true":
        cause = "This clone is shallow, so its signatures cannot be checked."
        raise EnvironmentFailed(
            cause, "Run `git fetch --unshallow`, or set `fetch-depth: 0` in CI."
        )


def lines_of(content: bytes | None) -> str:
    lines = map(str.strip, (content or b"").decode("utf-8-sig", "replace").splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))


def _merges(git: Repository, parents: list[str], version: SignersVersion, known: set[str]) -> bool:
    """Whether a merge keeps what its sides agree on, and adds only trusted lines of theirs."""
    sides = [set(lines_of(file_at(git, parent, SIGNERS)).splitlines()) for parent in parents]
    lines = set(version.allowed.splitlines())
    return bool(lines) and set.intersection(*sides) <= lines <= known & set.union(*sides)


def _is_signed(git: Repository, version: SignersVersion, allowed: str) -> bool:
    """git signs a commit as it is without the header that holds the signature."""
    head, gap, body = git.run("cat-file", "commit", version.commit).partition(b"\n\n")
    header = re.search(rb"\ngpgsig(?:-sha256)? (.*(?:\n .*)*)", head)
    if header is None:
        return False
    signature = header[1].replace(b"\n ", b"\n").decode(errors="replace") + "\n"
    message = head[: header.start()] + head[header.end() :] + gap + body
    return ssh.signer(allowed, signature, message, version.at, "git") is not None
