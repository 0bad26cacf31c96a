"""SSH signatures, made and checked by `ssh-keygen -Y`."""

import os
import re
import subprocess
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory

from passdown.model.errors import EnvironmentFailed, Refused
from passdown.model.text import one_line

NAMESPACE = "passdown"
_NAMESPACES = re.compile(r'\bnamespaces="([^"\n]*)"', re.IGNORECASE)
_SECONDS = 120  # Time to type a passphrase, or to touch a key.


def is_public_key(text: str) -> bool:
    """As `user.signingkey` may hold one, whose private half is with the SSH agent."""
    return re.match(r"key::|(ssh|ecdsa|sk)-\S+ AAAA", text) is not None


def sign(key: str, message: bytes, *, may_ask: bool) -> str:
    """`key` is a path or a public key. Without `may_ask`, no passphrase is asked for."""
    files = {"key.pub": key.removeprefix("key::")}
    file = "key.pub" if is_public_key(key) else key
    words = ("sign", "-n", NAMESPACE, "-f", file)
    done = _keygen(words, files, message, has_terminal=may_ask)
    if done.returncode:
        said = one_line(done.stderr.decode(errors="replace"), 200).rstrip(".")
        raise Refused(
            f"ssh-keygen cannot sign: {said}.",
            "Check the key, or run `ssh-add`.",
            code="signing-failed",
        )
    return done.stdout.decode()


def key_of(signature: str, message: bytes) -> str | None:
    """The fingerprint of the key that signed, or None if the signature does not fit."""
    done = _keygen(("check-novalidate", "-n", NAMESPACE, "-s", "sig"), {"sig": signature}, message)
    return None if done.returncode else done.stdout.split()[-1].decode()


def signer(
    allowed: str,
    signature: str,
    message: bytes,
    at: datetime | None = None,
    namespace: str = NAMESPACE,
) -> str | None:
    """The name under which an allowed-signers file lists the key, if the signature fits.

    A key's or a certificate's period of validity must cover `at`, or else the present.
    """
    files = {"sig": signature, "allowed": _NAMESPACES.sub(_with_our_namespace, allowed)}
    local = (at or datetime.now()).astimezone()
    options = ("-f", "allowed", "-s", "sig", f"-Overify-time={local:%Y%m%d%H%M%S}")
    # ssh-keygen reads every time as winter time, so it gets a zone with one fixed offset.
    offset = f"{local:%z}"
    zone = f"LOCAL{'-' if offset[0] == '+' else '+'}{offset[1:3]}:{offset[3:5]}"
    listed = _keygen(("find-principals", *options), files, b"", zone=zone)
    for name in listed.stdout.decode(errors="replace").splitlines():
        words = ("verify", *options, "-n", namespace, "-I", name)
        if _keygen(words, files, message, zone=zone).returncode == 0:
            return name
    return None


def _with_our_namespace(option: re.Match[str]) -> str:
    """People copy the lines that they have for git, so a key that git accepts counts here too."""
    patterns = option[1].split(",")
    is_barred = any(fnmatchcase("git", each[1:]) for each in patterns if each.startswith("!"))
    if is_barred or not any(fnmatchcase("git", each) for each in patterns):
        return option[0]
    return f'namespaces="{option[1]},{NAMESPACE}"'


def _keygen(
    words: tuple[str, ...],
    files: dict[str, str],
    message: bytes,
    *,
    has_terminal: bool = False,
    zone: str = "UTC",
) -> subprocess.CompletedProcess[bytes]:
    with TemporaryDirectory(prefix="passdown-ssh-") as folder:
        for name, content in files.items():
            Path(folder, name).write_text(content, "utf-8")
        try:
            return subprocess.run(
                ["ssh-keygen", "-Y", *words],
                cwd=folder,
                env=os.environ | {"TZ": zone},
                input=message,
                capture_output=True,
                timeout=_SECONDS,
                start_new_session=not has_terminal,
            )
        except FileNotFoundError:
            raise EnvironmentFailed("Signatures need ssh-keygen.", "Install OpenSSH.") from None
        except subprocess.TimeoutExpired:
            raise Refused(
                f"ssh-keygen gave no answer in {_SECONDS} s.", "Try again.", code="signing-failed"
            ) from None
