"""The project's masker. It knows the secrets at hand: in variables and in ignored `.env` files.

A value that is known is masked wherever it stands, whatever it looks like. Tool-call hooks use this
module, so git is imported and asked only once a text holds such a value.
"""

import os
import re
import time
from itertools import islice

from passdown.model.masking import MASK, Masker, Span, secrets_in
from passdown.model.secret_names import (
    is_generated,
    is_secret_name,
    is_short_secret,
    is_stand_in,
    is_stock_word,
)
from passdown.system.places import FOLDER, read_text

TYPE_CHECKING = False  # Hooks import this module, and no more than they must.
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from passdown.store.secrets.redacted import RedactedTexts
    from passdown.system.git.repository import Repository

REDACTED = "a redacted text"
_SHORTEST = 6
_LONG = 8  # A shorter value counts only as a whole word, since hashes hold it by chance.
_MOST_FOLDERS = 100  # On each of the two levels that are searched for `.env` files.
_MOST_ENTRIES = 1000  # Of a folder down there. One with more holds data, and is slow to list.
_LONGEST_TICK_SECONDS = 2  # Within it, a second change can leave a folder's time as it is.
_LISTED: dict[tuple[str, int | None], tuple[tuple[int, int], set[str]]] = {}

_SAFE_IN_URL = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"
_CUES = ("PASS", "_PW", "_PSK", "SECRET", "TOKEN", "CREDENTIAL", "KEY", "AUTH", "SALT", "_PAT")
_ASSIGNMENT = (
    r"""(?m)^[\ufeff \t]*(?:export +)?([\w.-]+) *= *"""
    r"""(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*?)(?: +#.*)?\s*$)"""
)
# A setting such as `development`, `localhost:5432`, `./data` or `https://example.com/api`.
_PLAIN = r"[A-Za-z _-]+|[\d.:]+|[~.]*/[\w./-]*|(?:\w+://)?[a-z.-]+(?::\d+)?(?:/[a-z\d./_-]*)?"


class KnownSecrets(Masker):
    """`patterns` are the user's own.

    `.env` files are read in the root, in `folders`, and with `in_packages` two levels down.
    """

    def __init__(
        self,
        root: str,
        patterns: "Iterable[str]" = (),
        folders: "Iterable[str]" = (),
        redacted: "RedactedTexts | None" = None,
        in_packages: bool = True,
    ) -> None:
        super().__init__(patterns)
        self._root = root
        self._redacted = redacted
        self._forms_of: dict[str, set[str]] = {}
        self._is_secret: dict[tuple[str, str, str], bool] = {}
        packages = _subfolders(root) if in_packages else []
        listed: dict[str, int | None] = dict.fromkeys(
            [*packages, *_subfolders(*packages)], _MOST_ENTRIES
        )
        listed |= dict.fromkeys([root, *folders])
        # Each value with its name, and its file if it has one.
        self._known = {found for place in listed.items() for found in _in_env_files(*place)}
        for name, value in os.environ.items():
            if any(cue in name.upper() for cue in _CUES) and not os.path.exists(value):
                self._known |= {(line.strip(), name, "") for line in value.splitlines()}

    def for_command(self, command: str) -> "KnownSecrets":
        """A command can set variables too, as in `TOKEN=... make`."""
        known = KnownSecrets(self._root, self._patterns, (), self._redacted, in_packages=False)
        known._known |= self._known
        known._known |= {(command[a:b], "SECRET", "") for (a, b), _ in secrets_in(command)}
        return known

    def own_secrets_in(self, text: str) -> set[str]:
        """The project's values, patterns and redacted texts. Only these become known late."""
        found = {text[start:end] for (start, end), _, _ in self._values_in(text)}
        found |= self.redacted_in(text)
        found |= {match[0] for pattern in self._patterns for match in re.finditer(pattern, text)}
        return {secret for secret in found if secret not in MASK}

    def redacted_in(self, text: str) -> set[str]:
        spans = self._redacted.spans(text) if self._redacted else ()
        return {text[start:end] for start, end in spans}

    def sources(self) -> list[str]:
        """The values and patterns at hand, to tell when they change."""
        return [*sorted({known[0] for known in self._known}), *self._patterns]

    def _sure(self, text: str) -> "Iterator[tuple[Span, str]]":
        if self._redacted:
            yield from ((span, REDACTED) for span in self._redacted.spans(text))
        yield from super()._sure(text)
        for span, name, is_sure in self._values_in(text):
            if is_sure:
                yield span, f"the value of {name}"

    def _spans(self, text: str) -> list[Span]:
        """`MODEL=gpt-4o-mini` in a `.env` file is masked in doubt, but refuses no file."""
        unsure = [span for span, _, is_sure in self._values_in(text) if not is_sure]
        return super()._spans(text) + unsure

    def _values_in(self, text: str) -> "Iterator[tuple[Span, str, bool]]":
        for known in self._known:
            value, name, _ = known
            for form in filter(text.__contains__, self._forms(value)):
                pattern = re.escape(form)
                if len(value) < _LONG:
                    pattern = rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"
                for match in re.finditer(pattern, text) if self._counts(known) else ():
                    yield match.span(), name, is_surely_secret(name, value)

    def _forms(self, value: str) -> set[str]:
        if value not in self._forms_of:
            self._forms_of[value] = {value, *_encoded(value)} if len(value) >= _LONG else {value}
        return self._forms_of[value]

    def _counts(self, known: tuple[str, str, str]) -> bool:
        value, name, file = known
        if len(value) >= _SHORTEST and not is_stock_word(value) and known not in self._is_secret:
            is_secret = is_secret_name(name) or (file and not _is_plain(value))
            if len(value) < _LONG:
                is_secret = is_short_secret(name, value)
            self._is_secret[known] = bool(is_secret) and not self._is_public(*known)
        return self._is_secret.get(known, False)

    def _is_public(self, value: str, name: str, file: str) -> bool:
        """Whether git has it, or will. A leak into passdown's own files makes nothing public."""
        from pathlib import Path

        from passdown.system.git.command import GitFailed
        from passdown.system.git.repository import Repository

        git = Repository(Path(self._root))
        try:
            if file and git.usable and not git.ignored([file]):
                return True
            return git.usable and self._is_in_git(git, value, name)
        except GitFailed:
            return False  # In doubt, it is masked.

    def _is_in_git(self, git: "Repository", value: str, name: str) -> bool:
        return git.mentions_in("", value, outside=FOLDER, as_word=len(value) < _LONG)


def is_surely_secret(name: str, value: str) -> bool:
    return is_generated(value) or (is_secret_name(name) and not is_stand_in(value))


def _encoded(value: str) -> "Iterator[str]":
    """As programs print it: in a URL, in JSON, and in base64."""
    from binascii import b2a_base64  # Needed only where a secret is known.

    data = value.encode(errors="replace")
    yield "".join(chr(byte) if byte in _SAFE_IN_URL else f"%{byte:02X}" for byte in data)
    yield value.replace("\\", "\\\\").replace('"', '\\"')
    # Base64 goes by three bytes. These are the letters that no neighbouring byte has a part in.
    for shift, first in enumerate((0, 2, 3)):
        yield b2a_base64(bytes(shift) + data).decode()[first : (shift + len(data)) * 4 // 3]


def _subfolders(*folders: str) -> list[str]:
    entries = (entry for folder in folders for entry in _entries(folder, _MOST_ENTRIES))
    found = (e.path for e in entries if e.name[0] != "." and e.is_dir(follow_symlinks=False))
    return [path for path in found if not path.endswith("node_modules")][:_MOST_FOLDERS]


def _entries(folder: str, most: int | None) -> "list[os.DirEntry[str]]":
    try:
        with os.scandir(folder) as entries:
            return list(islice(entries, most))
    except OSError:
        return []


def _env_names(folder: str, most: int | None) -> set[str]:
    """One command asks several times, so the answer is kept while the folder stays as it is."""
    try:
        stat = os.stat(folder)
    except OSError:
        return set()
    version = (stat.st_ino, stat.st_ctime_ns)
    listed, names = _LISTED.get((folder, most), (None, set()))
    if listed != version:
        is_settled = time.time() - stat.st_ctime > _LONGEST_TICK_SECONDS
        found = (entry.name for entry in _entries(folder, most))
        names = {name for name in found if name.startswith(".env") or name.endswith(".env")}
        if is_settled:
            _LISTED[folder, most] = version, names
    return names


def _in_env_files(folder: str, most: int | None) -> "Iterator[tuple[str, str, str]]":
    named = {".env", *_env_names(folder, most)}
    # Some password managers put a pipe here, and reading that would wait.
    for file in filter(os.path.isfile, (os.path.join(folder, name) for name in named)):
        for name, *values in re.findall(_ASSIGNMENT, read_text(file)):
            value = "".join(values)
            yield from ((line.strip(), name, file) for line in re.split(r"\n|\\n", value))
            if "@" in value and (password := re.match(r"[\w+]+://[^/:@]*:([^/]+)@", value)):
                yield password[1], "PASSWORD", file


def _is_plain(value: str) -> bool:
    return bool(re.fullmatch(_PLAIN, value)) and not is_generated(value)
