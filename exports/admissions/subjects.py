"""The features that a text may speak of, and which of them a sentence means."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

_NUMBERS = (
    r"(?:(?:\b(?:features?|tests?|tasks?|stor(?:y|ies)|items?)|功能|任务)[ :：]*#?"
    r"|(?<!session )(?<!step )(?<!会话 )(?<!\w)#)"
    r"(\d+(?:(?: ?[-–,&、] ?|,? and | to | through )#?\d+)*)(?![\d/%]| (?:pass|fail))"
)
_RANGE = r"(?<![a-z\d_-])([a-z_-]*+)(\d{1,6}) ?(?:[-–~至]|\.\.|to|through) ?#?(?:\1)?(\d{1,6})"
_SHORTEST_TITLE = 16  # A shorter description turns up in sentences by chance.
_COMMON = (
    "about added after also appear before button check click complete confirm correct create "
    "display does each ensure feature file from have implement into navigate need only open page "
    "passes should show status step test that their then there they this typecheck update user "
    "using verify want were when where which will with work "
    "功能 测试 验证 通过 实现 用户 页面 完成 显示 支持 使用 当前"
)


class FeatureSubject(NamedTuple):
    id: str
    description: str
    steps: Sequence[str] = ()
    passed: bool = True  # Whether it passed here, as against earlier or not at all.

    @property
    def wording(self) -> str:
        return " ".join([self.description, *self.steps]).lower()


def named(said: str, subjects: Sequence[FeatureSubject]) -> list[FeatureSubject]:
    """The subjects that this lower-case text names: by id, in a range of ids, or by title."""
    numbers = re.sub(r"\b0+\B", "", " ".join(re.findall(_NUMBERS, said)))
    in_text, in_numbers = _ranges(said), _ranges(numbers)
    return [
        subject
        for subject in subjects
        if (
            _has_id(subject.id.lstrip("0") or "0", numbers, in_numbers)
            if subject.id.isdecimal()
            else _has_id(subject.id.lower(), said, in_text)
        )
        or (len(subject.description) >= _SHORTEST_TITLE and subject.description.lower() in said)
    ]


def shared_words(said: str, subject: FeatureSubject) -> int:
    """How many telling words the text has in common with the feature."""
    return len((_stems(said) & _stems(subject.wording)) - _stems(_COMMON))


def _ranges(said: str) -> list[tuple[str, range]]:
    """Each span such as "f3 to f9", as its prefix and its numbers."""
    found = re.findall(_RANGE, said)
    return [(prefix, range(int(first), int(last) + 1)) for prefix, first, last in found]


def _has_id(name: str, said: str, ranges: list[tuple[str, range]]) -> bool:
    if name in said and re.search(rf"(?<![a-z\d]){re.escape(name)}(?![a-z\d]|\.\d)", said):
        return True
    return any(
        name.startswith(prefix)
        and (number := name[len(prefix) :]).isdecimal()
        and int(number) in span
        for prefix, span in ranges
    )


@lru_cache(maxsize=256)
def _stems(text: str) -> set[str]:
    """The start of each word. Chinese has no spaces, so there each pair of characters counts."""
    words = {
        re.sub(r"(?:ing|e[sd]|(?<!s)s|e)$", "", word)[:5] for word in re.findall(r"[a-z]{4,}", text)
    }
    return words.union(re.findall(r"(?=([^\W\x00-\u2e7f]{2}))", text))
