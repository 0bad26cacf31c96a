"""The subjects of commits, in a repository whose hooks may have rules about them."""

import re

_CONVENTIONAL = ("chore: {subject}", "chore(passdown): {subject}", "docs: {subject}")


def with_feature(message: str, feature: str) -> str:
    """A conventional subject, such as `feat(cart)!: ...`, must begin with its type."""
    is_typed = re.match(r"[a-z]+(\([^()\n]*\))?!?: |(fixup|squash|amend)! ", message)
    is_named = re.search(rf"(?<!\w){re.escape(feature)}(?!\w)", message)
    return message if is_typed or is_named else f"{feature}: {message}"


def own_subjects(subject: str, commit_format: str) -> list[str]:
    """For one of passdown's own commits: each is tried if a hook refuses the one before."""
    plain = subject.replace(":", "").lower()
    formats = [commit_format] if commit_format else _CONVENTIONAL
    formatted = [re.sub(r"\{\w*\}", lambda _: plain, each) for each in formats]
    return formatted if commit_format else [subject, *formatted]
