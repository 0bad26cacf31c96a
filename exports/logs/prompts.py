"""Finds the lines of an agent's instructions that order hand edits of the views."""

import re

from passdown.exports.plans.names import is_foreign

_PROMPT = re.compile(
    r"(?i)(.*/)?((agents|claude|gemini|copilot-instructions|[^/]*prompt[^/]*)\.(md|txt)"
    r"|\.(cursor|windsurf)rules|(prompts?|\.claude/commands|\.cursor/rules)/.*\.(mdc?|txt))"
)
_EDIT = re.compile(
    r"(?i)\b(update|edit|modify|append|write|add|mark|set|flip|change|record)\b|>>"
    r"|更新|修改|追加|标记|记录|변경|기록|추가|갱신|обнов|запиш|добав"
)
_FLIP = re.compile(r"(?i)passes\W{1,8}(to\W+)?true")
_FORBIDS = re.compile(r"(?i)\b(never|not|don't)\b(?!.*\b(only|unless|until|without|except)\b)")


def is_prompt(path: str) -> bool:
    return _PROMPT.fullmatch(path) is not None and not is_foreign(path)


def hand_edit_orders(text: str, views: list[str]) -> list[tuple[int, str]]:
    """Each such line, with its number."""
    names = [view.rpartition("/")[2] for view in views]
    return [
        (number, line.strip())
        for number, line in enumerate(text.split("\n"), 1)
        if (any(name in line for name in names) or _FLIP.search(line))
        and _EDIT.search(line)
        and not _FORBIDS.search(line[:500])
        and "passdown" not in line
    ]
