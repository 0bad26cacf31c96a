"""Where the commands of a line run."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from posixpath import join
from string import Template

from msgspec import Struct

from passdown.store.model.shell.programs import ASSIGNMENT, Purpose, bare, purpose, script_of
from passdown.store.model.shell.syntax import Phrase

_FOLDER_OPTION = r"--(?:prefix|cwd|dir|directory|chdir|rootdir|rootDir|root|project|manifest-path)"
_TAKE_C = ("make", "gmake", "git", "go", "env", "pnpm", "npm", "ninja", "cargo", "poetry")
_IMPORT_PATHS = ("PYTHONPATH", "NODE_PATH")
_TOOL = r"(?:venv|\.?env|\.tox/[^/]+)/bin/|node_modules/"  # Work trees often share these.


class Stand(Struct):
    """A command, the folder in which it works, and the code that it names."""

    folder: str
    code: list[str]
    runs_folder: bool  # It takes its code from the folder, as `./t` and `make` do.


def stands(line: Phrase, folder: str, resolve: Callable[[str], str]) -> Iterator[Stand]:
    """`resolve` makes a path plain. What a variable hides is left out."""
    return _stands(line, {"PWD": folder}, resolve)


def _stands(
    phrase: Phrase, variables: dict[str, str], resolve: Callable[[str], str]
) -> Iterator[Stand]:
    if phrase.kind in ("(", "sh", "|", "&"):
        variables = dict(variables)

    def place(path: str) -> str:
        return resolve(path if path.startswith(("~", "$")) else join(variables["PWD"], path))

    typed = [Template(word).safe_substitute(variables) for word in phrase.words]
    moves = [place(path) for path in _folder_options(typed)]
    if phrase.kind == "sh" and moves:
        variables["PWD"] = moves[-1]
    for part in phrase.parts:
        yield from _stands(part, variables, resolve)
    if phrase.kind != "command":
        return
    words, why = bare(typed), purpose(typed)
    assigned = {m[1]: m[2] for word in typed if (m := re.fullmatch(ASSIGNMENT, word))}
    if not words or words[0] == "export":
        variables.update(assigned)
    elif words[0] in ("cd", "pushd", "popd"):
        target = words[-1] if len(words) > 1 else {"popd": "-"}.get(words[0], "~")
        target = variables.get("OLDPWD", ".") if target == "-" else target
        variables.update(OLDPWD=variables["PWD"], PWD=place(target))
    elif why >= Purpose.CHORE and "$" not in (here := moves[-1] if moves else variables["PWD"]):
        script, settings = script_of(words), variables | assigned
        named = [script] if "/" in script and not re.search(_TOOL, script) else []
        if why is Purpose.TESTS:
            named += [
                now for before, now in pairwise(words) if now[:1] != "-" and before[:2] != "--"
            ]
        named += [path for name in _IMPORT_PATHS for path in settings.get(name, "").split(":")]
        code = [place(path) for path in named if "/" in path or path == ".."]
        is_local = why is Purpose.TESTS or script.startswith("./") or words[0] == "make"
        yield Stand(here, [path for path in code if "$" not in path], is_local)


def _folder_options(words: list[str]) -> Iterator[str]:
    """The values of `make -C`, `npm --prefix` and their like."""
    takes_c = any(word in _TAKE_C for word in words[:3])
    option = _FOLDER_OPTION + ("|-C" if takes_c else "")
    for word, following in pairwise([*words, ""]):
        if found := re.fullmatch(rf"(?:{option})(?:=(.+)|(?<=-C)(.+))?", word):
            yield found[1] or found[2] or following
