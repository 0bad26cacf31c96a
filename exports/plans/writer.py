"""The list view: the plan in passdown's own format, or in the dialect of an adopted list."""

from collections.abc import Iterable
from typing import Any

from msgspec import json

from passdown.exports.plans.entries import Entry, read_entry
from passdown.exports.plans.format import Files, PlanFile, Wanted
from passdown.exports.plans.names import rank_lists
from passdown.exports.plans.reader import FeatureFile, read_list, read_text, require_plan
from passdown.exports.plans.rows import Row, arrange
from passdown.exports.plans.speller import Speller
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput
from passdown.store.model.facts import ListAdopted
from passdown.store.model.state import Feature, State


class JsonList:
    name = "json"
    owned = False
    holds: tuple[str, ...] = ("category", "depends_on", "priority", "on_hold")
    editor = "an editor"
    find = staticmethod(rank_lists)

    def claims(self, path: str, files: Files) -> bool:
        return True

    def sources(self, path: str, paths: Iterable[str]) -> list[str]:
        return [path] if path in paths else []

    def companions(self, path: str) -> list[str]:
        return []

    def command(self, name: str, passes: bool) -> str | None:
        return None

    def read(self, files: Files, path: str, config: Config) -> FeatureFile:
        return require_plan(read_list(files[path], path, config))

    def patch(self, file: PlanFile, wanted: Wanted) -> dict[str, str]:
        assert isinstance(file, FeatureFile)
        return {file.name: arrange(file, _rows(file, wanted))}


def write_list(state: State, layout: ListAdopted | None, config: Config) -> str:
    """With a layout, the adopted text, changed only where it no longer says what is so."""
    if layout is None:
        return plain_json([_plain(feature, feature.extra) for feature in state.listed])
    return JsonList().patch(*_laid_out(state, layout, config))[layout.path]


def plain_entries(state: State, layout: ListAdopted | None, config: Config) -> list[dict[str, Any]]:
    """The plan in passdown's own spelling, with the keys that it does not know."""
    if layout is None:
        return [_plain(feature, feature.extra) for feature in state.plan]
    file, wanted = _laid_out(state, layout, config)
    rows = zip(state.listed, _rows(file, wanted), strict=True)
    unknown = {f.key: _unknown(read_entry(row.raw, file.dialect)) for f, row in rows}
    return [_plain(feature, unknown.get(feature.key, {})) for feature in state.plan]


def plain_json(value: Any) -> str:
    """Indented by 2, in unescaped UTF-8."""
    return json.format(json.encode(value), indent=2).decode() + "\n"


def _laid_out(state: State, layout: ListAdopted, config: Config) -> tuple[FeatureFile, Wanted]:
    # The names in config may have changed since, and with them what counts as an entry.
    for names in (config, Config()):
        try:
            file = read_text(layout.text, layout.path, names)
        except BadInput:
            continue
        if len(file.entries) == len(layout.features):
            pairs = zip(map(state.feature, layout.features), file.entries, strict=True)
            sources = {feature.key: entry for feature, entry in reversed([*pairs]) if feature}
            return file, [(feature, sources.get(feature.key)) for feature in state.listed]
    raise BadInput(
        f"The key names in .passdown/config.toml no longer fit {layout.path} as it was adopted.",
        "Put id_key, description_key and status_key back as they were.",
    )


def _rows(file: FeatureFile, wanted: Wanted) -> list[Row]:
    speller = Speller(file)
    return [
        Row(speller.updated(source, f) if source else speller.created(f), source, f.id)
        for f, source in wanted
    ]


def _unknown(entry: Entry) -> dict[str, Any]:
    # The title has taken the key `description`, so the longer text needs another.
    return {"details" if key == "description" else key: v for key, v in entry.unknown.items()}


def _plain(feature: Feature, unknown: dict[str, Any]) -> dict[str, Any]:
    known = {
        "id": feature.id,
        "category": feature.category,
        "description": feature.description,
        "steps": feature.steps,
        "verify": feature.verify or None,
        "depends_on": feature.depends_on or None,
        "priority": feature.priority,
        "status": "blocked" if feature.on_hold and not feature.passes else None,
        "passes": feature.passes,
    }
    entry = {key: value for key, value in known.items() if value is not None}
    return entry | {key: value for key, value in unknown.items() if key not in entry}
