"""Signs with the caller's key."""

import os

from passdown.api.signatures.signers import signers_of
from passdown.store import ssh
from passdown.store.git.repository import Repository
from passdown.store.model.errors import Refused
from passdown.store.model.event import Event
from passdown.store.model.rules.signatures import Sign, acts_message
from passdown.store.places import SIGNERS

VARIABLE = "PASSDOWN_SIGNING_KEY"


def own_key(git: Repository) -> str | None:
    """git's setting may name a GPG key, which is of no use here."""
    if named := os.environ.get(VARIABLE, "").strip():
        return named if ssh.is_public_key(named) else os.path.abspath(os.path.expanduser(named))
    configured = git.ask("config", "--get", "user.signingkey") or ""
    if ssh.is_public_key(configured):
        return configured
    path = os.path.join(git.top or "", os.path.expanduser(configured))
    return path if os.path.isfile(path) else None


def sign_acts(git: Repository, tool: str | None, project: str, acts: list[Event]) -> Sign | None:
    """None while signing is off. Refuses a caller who has no listed key."""
    signers = signers_of(git)
    if not signers.allowed:
        return None
    needs = f"This needs the signature of a key in {SIGNERS}"
    if tool:
        raise Refused(
            f"{needs}, and this is {tool}.", "Ask a human to do it in their own terminal."
        )
    if (key := own_key(git)) is None:
        raise Refused(f"{needs}.", f"Name your SSH key in {VARIABLE}, or in git's user.signingkey.")
    signed = " ".join(event.id for event in acts)
    message = acts_message(project, signed)
    signature = ssh.sign(key, message, may_ask=True)
    if name := ssh.signer(signers.allowed, signature, message):
        return Sign(project, signed, signature, name)
    hint = "A signer adds it in a signed commit: `git -c gpg.format=ssh commit -S`."
    if signers.untrusted:
        hint = f"No signer signed the change in {signers.untrusted[-1].commit[:7]}. {hint}"
    raise Refused(f"{needs}, and yours is not listed.", hint)
