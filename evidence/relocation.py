"""Makes what points at one checkout point at another: commands, variables, files and imports."""

import os
import re
from pathlib import Path

_HOOK = Path(__file__).with_name("import_hook")
_LONGEST_PATH = 4096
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
        for old, new in self._moves.items():
            if old.startswith(home := os.path.realpath(Path.home()) + "/"):
                for name in ("~", "$HOME", "${HOME}", str(Path.home())):
                    spellings[f"{name}/{old.removeprefix(home)}"] = new
        self._spellings = {os.fsencode(old): os.fsencode(new) for old, new in spellings.items()}
        any_of = b"|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True)))
        self._pattern = re.compile(rb"(?<![\w.}-])(?:%s)(?![\w.-])" % any_of)

    def path(self, path: str) -> str:
        for old, new in self._moves.items():
            if path == old or path.startswith(f"{old}/"):
                return new + path.removeprefix(old)
        return path

    def content(self, content: bytes) -> bytes:
        if b"\0" in content or not any(old in content for old in self._spellings):
            return content
        return self._pattern.sub(lambda found: self._spellings[found[0]], content)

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
        line = re.sub(r"\bPYTHONPATH=", "PYTHONPATH=${PASSDOWN_HOOK}:", line)
        hook = {"PYTHONPATH": path, "PASSDOWN_HOOK": str(_HOOK), "PASSDOWN_MOVES": moves}
        return line, variables | hook

    def _resolved(self, found: re.Match[str]) -> str:
        """The shortest start of the path that leads into a moved folder is replaced."""
        start = os.path.expanduser(os.path.expandvars(found[1].strip('"')))
        if (found[1] and not found[2]) or found[1] in ("$PWD", "${PWD}", '"$PWD"', "$OLDPWD"):
            return found[0]
        parts = found[2][:_LONGEST_PATH].split("/")
        for count in range(2, len(parts) + 1):
            path = start + "/".join(parts[:count])
            if not (os.path.isabs(path) and os.path.isdir(path)):
                break
            real = os.path.realpath(path)
            if self.path(real) != real:
                return "/".join([self.path(real), *parts[count:]])
        return found[0]
