"""Makes what points at one checkout point at another: commands, variables, files and imports."""

import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

_HOOK = Path(__file__).with_name("import_hook")
_LONGEST_PATH = 4096
_LARGEST_SCRIPT = 2**20
_STARTS_A_PATH = rb"(?:(?<=:-)|(?<![\w.}@~*)-])(?<!:/))"
# A path from the root, the home folder or a variable, which may be quoted: `"$HOME"/shop`.
_PATH = re.compile(
    r"""(?<![\w.~$}/-])("\$\{?\w+\}?"|\$\{?\w+\}?|~[\w.-]*|(?=/))((?:/[\w.@+-]+)*)"""
)


class Relocation:
    """`moves` says, for each folder, which folder stands in for it."""

    def __init__(self, moves: dict[Path, Path]) -> None:
        # The longest comes first, since one work tree may lie inside another.
        ordered = sorted(moves, key=lambda folder: -len(str(folder)))
        self._moves = {str(folder): str(moves[folder]) for folder in ordered}
        spellings = dict(self._moves)
        home = str(Path.home())
        real_home = os.path.realpath(home) + "/"
        for old, new in self._moves.items():
            if old.startswith(real_home):
                for name in ("~", "$HOME", "${HOME}", home):
                    spellings[f"{name}/{old.removeprefix(real_home)}"] = new
        self._spellings = {os.fsencode(old): os.fsencode(new) for old, new in spellings.items()}
        any_of = b"|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True)))
        self._pattern = re.compile(rb"%s(%s)(?![\w.-])(/[\w.-]+|)" % (_STARTS_A_PATH, any_of))

    def path(self, path: str) -> str:
        for old, new in self._moves.items():
            if path == old or path.startswith(f"{old}/"):
                return new + path.removeprefix(old)
        return path

    def content(self, content: bytes) -> bytes:
        if b"\0" in content or not any(old in content for old in self._spellings):
            return content
        return self._pattern.sub(self._respelled, content)

    def line(self, line: str) -> str:
        """Also where the line gets there through a link or a variable."""
        return _PATH.sub(self._resolved, os.fsdecode(self.content(os.fsencode(line))))

    def variables(self, variables: dict[str, str]) -> dict[str, str]:
        """Those that change."""
        moved = {name: self.line(value) for name, value in variables.items() if name != "HOME"}
        return {name: value for name, value in moved.items() if value != variables[name]}

    def for_python(self, line: str, variables: dict[str, str]) -> tuple[str, dict[str, str]]:
        """Has every Python that the line starts load `import_hook/sitecustomize.py`."""
        path = os.pathsep.join(filter(None, [str(_HOOK), variables.get("PYTHONPATH")]))
        moves = "\n".join(folder for move in self._moves.items() for folder in move)
        if shlex.quote(str(_HOOK)) == str(_HOOK):  # The line's own value would replace ours.
            line = line.replace("PYTHONPATH=", f"PYTHONPATH={_HOOK}:")
        return line, variables | {"PYTHONPATH": path, "PASSDOWN_MOVES": moves}

    def script_leading_back(self, line: str, folder: Path) -> str | None:
        """A script that the line names, and that still names a folder that was moved."""
        words: list[str] = re.findall(r"[^\s;&|()<>'\"=]+", line)
        for word in words:
            path = os.path.expanduser(os.path.expandvars(word))
            with suppress(OSError, ValueError):
                file = folder / (path if "/" in path else shutil.which(path) or path)
                if file.is_file() and file.stat().st_size < _LARGEST_SCRIPT:
                    content = file.read_bytes()
                    is_script = content.startswith(b"#!") or file.suffix in (".sh", ".bash", ".py")
                    body = content.removeprefix(b"#!/")  # Its interpreter may lie in the project.
                    if is_script and self.content(body) != body:
                        return word
        return None

    def _respelled(self, found: re.Match[bytes]) -> bytes:
        # In a container the project may be at `/app`, and `/app/login` is then a route.
        is_short = found[1].startswith(b"/") and found[1].count(b"/") == 1
        if is_short and not os.path.lexists(found[0]):
            return found[0]
        return self._spellings[found[1]] + found[2]

    def _resolved(self, found: re.Match[str]) -> str:
        """Replaces as much of the path as exists, if that leads into a moved folder."""
        start = os.path.expanduser(os.path.expandvars(found[1].strip('"')))
        if (found[1] and not found[2]) or found[1] in ("$PWD", "${PWD}", '"$PWD"', "$OLDPWD"):
            return found[0]
        parts = found[2][:_LONGEST_PATH].split("/")
        for count in range(len(parts), 1, -1):
            path = start + "/".join(parts[:count])
            if os.path.isabs(path) and os.path.isdir(path):
                real = os.path.realpath(path)
                moved = self.path(real)
                return found[0] if moved == real else "/".join([moved, *parts[count:]])
        return found[0]
