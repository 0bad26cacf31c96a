"""A project's door. What git has already is no news, and what git ignores is not for git."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache, partial

from passdown.model.config import Config
from passdown.model.errors import Refused
from passdown.model.masking import without_terminal_codes
from passdown.model.screen import Door
from passdown.model.text import some
from passdown.store.secrets.known import REDACTED, KnownSecrets
from passdown.system.charsets import encoding_of
from passdown.system.git.repository import Repository
from passdown.system.home import Home
from passdown.system.places import CONFIG, FOLDER

_MOST_NAMED = 100  # Files on one command line.
_ESCAPE = r"\\(?:u001b\[[\d;]*m|u[0-9a-fA-F]{4}|[nrt])"
_MASK_SETTING = r"(?ms)^\s*mask\s*=.*?\]\s*(#[^\n]*)?$"


class ProjectDoor(Door):
    """git is asked only once a text holds a secret."""

    masker: KnownSecrets

    def __init__(self, masker: KnownSecrets, home: Home, git: Repository, config: Config) -> None:
        super().__init__(masker)
        self._home = home
        self._git = git
        self._config = config
        # By path, the files whose words may come this way. None until git's version is read.
        self._tracked: dict[str, str | None] = dict.fromkeys(config.views)
        self._admitted: list[str] = []
        self._names: str | None = None

    def expect(self, paths: Iterable[str]) -> None:
        """Names more files whose words may come this way."""
        self._tracked = dict.fromkeys(paths) | self._tracked

    def admit(self, path: str, text: str) -> tuple[int, str] | None:
        """Refuses a file with a secret that git has not. Returns the first that git has."""
        self.require_plain_name(path)
        self.expect([path])
        known = self.masker.find(text)
        if known and (new := self.find(text)):
            way_out = "" if new[1] == REDACTED else " If it is no secret, `git add` the file first."
            raise Refused(
                f"{path}, line {new[0]}, seems to hold {new[1]}, so the file is not stored.",
                f"Remove it and try again.{way_out}",
                code="secret-found",
            )
        self._admitted.append(without_terminal_codes(text))
        return known

    def require_plain_name(self, path: str) -> None:
        """For a file that passdown must find again, so that its name cannot be masked."""
        if why := self._secret_in_name(path):
            hint = "Rename it. If it is no secret, `git add` the file first."
            raise Refused(why, hint, code="secret-found")

    def find(self, text: str) -> tuple[int, str] | None:
        return None if text in self._admitted else super().find(text)

    def shown(self, text: str) -> str:
        """A stored text, without the secrets that have become known since."""
        return self.quoted(text) if self.masker.own_secrets_in(text) else text

    def is_in_files(self, secret: str, before: str = "") -> bool:
        if self.masker.redacted_in(secret):  # git has it again once an old file is checked out.
            return False
        texts = [*self._admitted, *map(self._in_git, self._tracked)]
        return any(_holds(text, secret, before) for text in texts)

    def is_in_names(self, secret: str, before: str = "") -> bool:
        if self._names is None:
            tracked = self._git.indexed() if self._git.usable else ()
            self._names = "\0".join([*tracked, *self._config.views])
        return _holds(self._names, secret, before)

    def unfit_for_git(self, paths: Iterable[str], staged_too: bool = False) -> dict[str, str]:
        """By path, why passdown must not stage a file as it now is."""
        unfit: dict[str, str] = {}
        for path in paths if staged_too else self._changed(paths):
            file = self._home.root / path
            if why := self._secret_in_name(path):
                unfit[path] = why
            elif file.is_file() and not file.is_symlink():
                secret = self._new_secret(path, _text_of(file.read_bytes()), staged_too)
                if secret:
                    unfit[path] = f"{path}, line {secret[0]}, seems to hold {secret[1]}."
        return unfit

    def private(self, paths: Iterable[str]) -> list[str]:
        """Those that git ignores while it takes the journal. Their words must stay out of that.

        passdown's own local files and its live note are ignored for other reasons.
        """
        own = self._config.handoff
        asked = [path for path in paths if path != own and not path.startswith(f"{FOLDER}/")]
        if not (asked and self._git.usable) or self._home.is_local:
            return []
        ignored = self._git.ignored([*asked, CONFIG])
        return [] if CONFIG in ignored else [path for path in asked if path in ignored]

    def require_not_private(self, paths: Iterable[str]) -> None:
        if private := self.private(paths):
            raise Refused(
                f"git ignores {some(private, 3)}, so passdown keeps that out of the journal.",
                "If git may have it, `git add --force` it first.",
                code="ignored-by-git",
            )

    def _changed(self, paths: Iterable[str]) -> list[str]:
        """Those that are not as the index has them. Only they can hold something new."""
        paths = list(paths)
        named = paths if len(paths) <= _MOST_NAMED else []
        unchanged = self._git.indexed(*named) - self._git.unstaged(*named)
        return [path for path in paths if path not in unchanged]

    def _secret_in_name(self, path: str) -> str:
        secret = self.masker.find(path, self.is_in_names)
        return f"The name of {self.path(path)} seems to hold {secret[1]}." if secret else ""

    def _new_secret(self, path: str, text: str, staged_too: bool = False) -> tuple[int, str] | None:
        if path == CONFIG:  # A pattern can match its own spelling.
            text = re.sub(_MASK_SETTING, lambda match: "\n" * match[0].count("\n"), text)
        tracked = self._in_head(path) if staged_too else self._in_git(path)
        old = set(tracked.splitlines())
        # Lines that git has are blanked, not dropped, so that the others keep their numbers.
        new = "\n".join("" if line.rstrip("\r") in old else line for line in text.split("\n"))
        return self.masker.find(new, partial(_holds, tracked))

    def _in_head(self, path: str) -> str:
        """With what a merge brings in, which is no more new than the rest."""
        versions = (self._git.file_at(commit, path) for commit in ("HEAD", "MERGE_HEAD"))
        return without_terminal_codes(_text_of(b"\n".join(filter(None, versions))))

    def _in_git(self, path: str) -> str:
        text = self._tracked.get(path)
        if text is None:
            # Amid a conflict, the index has no one version of a file.
            content = self._git.file_at("", path) or self._git.file_at("HEAD", path)
            text = without_terminal_codes(_text_of(content or b""))
            if path in self._tracked:
                self._tracked[path] = text
        return text


def _holds(text: str, secret: str, before: str) -> bool:
    """Whether the text gives a secret away. `loan` does so only after the word that named it.

    Quotes and escapes do not count, since the words may have been read from JSON or YAML.
    """
    escaped = (json.dumps(secret, ensure_ascii=ascii)[1:-1] for ascii in (True, False))
    if not any(form in text for form in (secret, *escaped)):
        return False
    named = _words(before + secret).split()[-len(_words(secret).split()) - 1 :]
    return not before or f" {' '.join(named)} " in _words(text)


@lru_cache(maxsize=32)  # A plan is asked about once for each secret in it.
def _words(text: str) -> str:
    words = re.findall("[A-Za-z0-9]+", re.sub(_ESCAPE, " ", text))
    return f" {' '.join(words)} "


def _text_of(content: bytes) -> str:
    return content.decode(encoding_of(content), "replace")
