"""Where in a document the features are: one array, several, or an object keyed by id."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from passdown.exports.jsonc.syntax import Route
from passdown.exports.plans.dialect import FLAGS, Dialect, Keys, fold

_LISTS = ("features", "featurelist", "userstories", "stories")
_OTHER_LISTS = ("tests", "testcases", "tasks", "items", "requirements")
_HEADINGS = ("phases", "milestones", "epics", "categories", "sprints", "sessions", "releases")
_ABOUT = (
    "meta|history|changelog|version|revision|approv|stakeholder|persona|risk|author|integration"
)
_DEEPEST = 8


class Group(NamedTuple):
    """An array or object whose members are features."""

    route: Route
    container: Any

    @property
    def values(self) -> list[Any]:
        return self.container if type(self.container) is list else list(self.container.values())


def find_groups(document: Any, dialect: Dialect) -> list[Group]:
    """The groups of features, in the order of the text."""
    found = [(group, _sample(group, dialect)) for group in _candidates(document, (), dialect)]
    for names in (_LISTS, _OTHER_LISTS):
        if named := [pair for pair in found if _is_under(pair[0], names)]:
            model = next((keys for _, keys in named if keys), None)
            return [
                group
                for group, keys in found
                if _is_under(group, names) or (_alike(keys, model) and not _is_heading(group))
            ]
    with_status = [group for group, keys in found if keys and keys.status]
    # With neither a telling name nor a status, only a document that is nothing else will do.
    return with_status or [group for group, _ in found if _is_all(group, document)]


def is_description(groups: list[Group], dialect: Dialect) -> bool:
    """Whether all that was found is a document's own header, history, risks or the like."""

    def is_work(group: Group) -> bool:
        entries = [*filter(dialect.is_feature, group.values)]
        if any(fold(key) in FLAGS for entry in entries for key in dialect.keys(entry).status):
            return True
        if _is_under(group, (*_LISTS, *_OTHER_LISTS)):
            return True
        if type(group.container) is dict:  # Entries are keyed by id, and sections by their subject.
            return any(re.search(r"\d", key) for key in group.container) or (
                len(entries) > 1 and all(dialect.keys(entry).status for entry in entries)
            )
        return not any(re.search(_ABOUT, fold(str(key))) for key in group.route)

    return not any(map(is_work, groups))


def _is_all(group: Group, document: Any) -> bool:
    """Whether the document is this group, or a title or two above it and it is a list of phases."""
    if len(group.route) != 1 or not _is_heading(group):
        return not group.route
    return sum(type(value) in (dict, list) for value in document.values()) == 1


def _candidates(value: Any, route: Route, dialect: Dialect) -> Iterable[Group]:
    if type(value) not in (dict, list) or len(route) > _DEEPEST:
        return
    if _holds_features(value, route, dialect):
        yield Group(route, value)
        return
    for key, child in value.items() if type(value) is dict else enumerate(value):
        yield from _candidates(child, (*route, key), dialect)


def _holds_features(value: Any, route: Route, dialect: Dialect) -> bool:
    if not value:
        return fold(str(route[-1])) in _LISTS if route else type(value) is list
    if type(value) is dict:
        # Keys such as `_comment` and `$schema` may stand beside keyed entries.
        value = [item for key, item in value.items() if not key.startswith(("_", "$"))]
        if not all(map(dialect.is_feature, value)):
            return False
    first = next(filter(dialect.is_feature, value), None)
    return first is not None and not _is_section(first, route, dialect)


def _is_section(item: dict[str, Any], route: Route, dialect: Dialect) -> bool:
    """Whether this is a phase or the like, which has a name too but holds the features."""
    keys = dialect.keys(item)
    if any(fold(key) in FLAGS for key in keys.status):
        return False
    for key, child in item.items():
        if type(child) not in (dict, list) or key in (keys.steps, keys.depends_on):
            continue
        first = next(filter(dialect.is_feature, Group((), child).values), None)
        if fold(key) in _LISTS and (first or not child):
            return True
        is_phase = route and fold(str(route[-1])) in _HEADINGS and fold(key) in _OTHER_LISTS
        if first and not keys.status and (is_phase or dialect.keys(first).status):
            return True
    return False


def _sample(group: Group, dialect: Dialect) -> Keys | None:
    return next((dialect.keys(v) for v in group.values if dialect.is_feature(v)), None)


def _alike(keys: Keys | None, model: Keys | None) -> bool:
    if not (keys and model and keys.status):
        return False
    return (keys.id, keys.description, keys.status) == (model.id, model.description, model.status)


def _is_under(group: Group, names: tuple[str, ...]) -> bool:
    return any(fold(str(key)) in names for key in group.route)


def _is_heading(group: Group) -> bool:
    return fold(str(group.route[-1])) in _HEADINGS
