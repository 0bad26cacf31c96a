"""A packet's signatures: one on its offer, and in a zip another on the manifest."""

from msgspec import json

from passdown.api.handoff.archive import Archive
from passdown.api.signatures.keys import own_key
from passdown.api.signatures.signers import lines_of
from passdown.api.workspace import Workspace
from passdown.exports.packets.manifest import MANIFEST, Altered
from passdown.store import ssh
from passdown.store.disk import read_if_there
from passdown.store.model.errors import EnvironmentFailed, Refused
from passdown.store.model.event import Event
from passdown.store.model.facts import PacketOffered
from passdown.store.model.rules.signatures import packet_message
from passdown.store.places import SIGNERS


def sign(workspace: Workspace, project: str | None, content: object) -> str:
    """Empty without a key. One that is locked, or out of an agent's reach, stops no handoff."""
    if (key := own_key(workspace.git)) is None:
        return ""
    try:
        message = packet_message(project, json.encode(content))
        return ssh.sign(key, message, may_ask=workspace.caller.tool is None)
    except (Refused, EnvironmentFailed) as error:
        workspace.tell(f"The packet is not signed. {error}")
        return ""


def signed_by(
    workspace: Workspace, event: Event, offer: PacketOffered, portable: Archive | None
) -> str | None:
    """The signer's name in our own signers file. Refuses a packet that its signature belies."""
    if event.was:  # A redaction has changed its words, so nobody vouches for them.
        return None
    if not (offer.signature or (portable and portable.manifest.signature)):
        return None
    message = packet_message(offer.project, json.encode(json.decode(event.line)["data"]))
    if (key := ssh.key_of(offer.signature, message)) is None:
        raise Altered("its offer does not match its signature")
    if portable:
        listing = packet_message(offer.project, portable.listing)
        if ssh.key_of(portable.manifest.signature, listing) != key:
            raise Altered(f"{MANIFEST} is not what its sender signed")
    allowed = lines_of(read_if_there(workspace.home.root / SIGNERS))
    return ssh.signer(allowed, offer.signature, message) if allowed else None
