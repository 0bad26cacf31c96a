"""What can be told about a check from the text of its command.

This stops shortcuts, not forgery: whatever it cannot follow is taken to be able to fail.
"""

import shlex
from itertools import pairwise

_ALWAYS_SUCCEED = {"true", ":", "echo", "printf", "pwd", "date", "sleep", "whoami"}
_FILTERS = {"cat", "cut", "head", "sed", "sort", "tail", "tee", "tr", "uniq", "wc"}
_SHELLS = {"sh", "bash", "dash", "zsh"}
_OPENERS, _CLOSERS = {"if", "for", "while", "until"}, {"fi", "done"}
_OPAQUE = {"case", "trap", "exec", "<<"}
_EXPANDED = set("|&;<>()$`*?[~\n")


def can_fail(command: str) -> bool:
    """False for `true`, `echo ok`, `pytest || true`, `pytest; echo done` and `pytest | tail`."""
    words = _words(command)
    if words is None or _exits_with_failure(words):
        return True
    if _OPAQUE.intersection(words):
        return words[-2:] not in (["||", "true"], ["||", ":"])
    statements = _split(_without_blocks(words), {";"})
    options = [word for first, *rest in statements if first == "set" for word in rest]
    stops_at_errors = any(word.startswith("-") and "e" in word for word in options)
    deciding = statements if stops_at_errors else statements[-1:]
    return any(_list_can_fail(statement, "pipefail" in options) for statement in deciding)


def is_same_command(ran: str, wanted: str) -> bool:
    """Whether `ran` is `wanted`, apart from quoting or an explicit `sh -c`."""
    if ran == wanted or ran in (shlex.join([shell, "-c", wanted]) for shell in _SHELLS):
        return True
    plain = not _EXPANDED.intersection(wanted)
    return plain and _words(ran) == _words(wanted) is not None


def _words(command: str) -> list[str] | None:
    lexer = shlex.shlex(command, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    try:
        return [word if word.strip("\n;") or not word else ";" for word in lexer]
    except ValueError:
        return None


def _split(words: list[str], separators: set[str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for word in words:
        if word in separators:
            parts.append([])
        else:
            parts[-1].append(word)
    return [part for part in parts if part]


def _without_blocks(words: list[str]) -> list[str]:
    """Each `if` or loop becomes `true` or `false`, for whether its bodies can fail."""
    blocks: list[list[str]] = [[]]
    for before, word in pairwise([";", *words]):
        is_keyword = before in (";", "&&", "||", "|", "then", "else", "do")
        if is_keyword and word in _OPENERS:
            blocks.append([word])
        elif is_keyword and word in _CLOSERS and len(blocks) > 1:
            block = blocks.pop()
            blocks[-1].append("false" if _body_can_fail(block) else "true")
        else:
            blocks[-1].append(word)
    return blocks[0] if len(blocks) == 1 else ["false"]


def _body_can_fail(block: list[str]) -> bool:
    """A condition's own status is never the block's."""
    in_body = False
    for statement in _split(block, {";"}):
        if statement[0] in ("then", "else", "do", "elif"):
            in_body, statement = statement[0] != "elif", statement[1:]
        if in_body and statement and _list_can_fail(statement, pipefail=True):
            return True
    return False


def _exits_with_failure(words: list[str]) -> bool:
    return any(word == "exit" and status != "0" for word, status in pairwise(words))


def _list_can_fail(words: list[str], pipefail: bool) -> bool:
    """Follows `a && b || c` from left to right."""
    if words[-1] == "&":
        return False
    operators = ["&&", *(word for word in words if word in ("&&", "||"))]
    result = False
    for operator, pipeline in zip(operators, _split(words, {"&&", "||"}), strict=False):
        this = _pipeline_can_fail(pipeline, pipefail)
        result = (result or this) if operator == "&&" else (result and this)
    return result


def _pipeline_can_fail(words: list[str], pipefail: bool) -> bool:
    stages = _split([word for word in words if word not in ("(", ")", "{", "}")], {"|"})
    if not stages:
        return True
    if pipefail:
        return any(map(_program_can_fail, stages))
    return not (len(stages) > 1 and stages[-1][0] in _FILTERS) and _program_can_fail(stages[-1])


def _program_can_fail(words: list[str]) -> bool:
    program, arguments = words[0].rpartition("/")[2], words[1:]
    if "=" in words[0] and not arguments:
        return "$(" in words[0] or "`" in words[0]
    if arguments and (program in ("env", "command") or "=" in words[0]):
        return _program_can_fail(arguments)
    if program in _SHELLS and len(arguments) == 2 and arguments[0] in ("-c", "-lc"):
        return can_fail(arguments[1])
    is_standard = words[0] in (program, f"/bin/{program}", f"/usr/bin/{program}")
    return not (is_standard and program in _ALWAYS_SUCCEED | {"set"}) and words != ["exit", "0"]
