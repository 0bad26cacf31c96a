"""Writes the journal's marks into the plans that passdown follows."""

from collections.abc import Iterable
from hashlib import sha256

from passdown.model.config import Config
from passdown.model.state import Feature, Mark, Plan
from passdown.model.text import some
from passdown.plans import watch
from passdown.plans.comparison import Drift
from passdown.plans.copies import PlanCopies, WorkTree, encoded
from passdown.plans.formats.format import Files
from passdown.plans.formats.registry import FORMATS, Place
from passdown.store.journal import Journal
from passdown.store.workspace import Workspace


def publish(workspace: Workspace, journal: Journal) -> list[str]:
    """Returns the files that should travel with the events."""
    root, seen, paths = str(workspace.home.root), watch.sights(journal), list[str]()
    for plan in journal.state.open_plans:
        path = plan.home.path
        if (sight := seen.get(path)) is None or sight.trouble or plan.home.format not in FORMATS:
            continue
        if (sight.version, sight.marks) != (plan.version, digest(journal.state.tasks(plan.name))):
            _write(workspace, journal, plan, sight)
        names = watch.files_of(root, path, plan)
        if path not in names and workspace.git.usable:  # A task may have moved to another folder.
            names += workspace.git.indexed(path)
        paths += {*FORMATS[plan.home.format].sources(path, set(names))} - {*plan.home.companions}
    return paths


def digest(features: list[Feature]) -> str:
    return sha256(repr([latest_mark(f) for f in features if f.marks]).encode()).hexdigest()[:16]


def latest_mark(feature: Feature) -> str:
    return feature.marks[-1].event[:12] if feature.marks else ""


def agreed(journal: Journal, plan: Plan) -> set[str]:
    """The marks that the file has shown. If it says otherwise later, somebody has edited it."""
    return journal.memory.get(f"marks {plan.name}", set[str], set())


def agree(journal: Journal, plan: Plan, features: Iterable[Feature]) -> None:
    journal.memory.set(f"marks {plan.name}", sorted({*map(latest_mark, features)} - {""}))


def _write(workspace: Workspace, journal: Journal, plan: Plan, sight: watch.Sight) -> None:
    state, config, path = journal.state, workspace.config, plan.home.path
    if watch.look(workspace, path, plan).digest != sight.digest:
        return  # Its tool is at work. The next command follows that, and the next publish marks it.
    kind = FORMATS[plan.home.format]
    files = WorkTree.at(workspace, Place(kind, path))
    drift = Drift(state, plan.name, kind.read(files, path, config), workspace.secrets().mask)
    # The file was followed before this command, so other words in the journal are the newer.
    ticks = not workspace.is_off_trunk  # Two branches' ticks on adjacent lines would conflict.
    texts = kind.patch(drift.file, drift.wanted(whole=not kind.editor, ticks=ticks))
    contents = encoded(texts, files)
    if sight.is_stale:
        contents = PlanCopies(journal, plan).restored(state, config) or contents
    elif any(entry.passes and not feature.passes for entry, feature in drift.features.items()):
        # A task that is set back gets the state that it had, such as `[-]`, as `rebuild` gives it.
        copies = PlanCopies(journal, plan).restored(state, config)
        if copies and _all_ticked(plan, copies, config) == _all_ticked(plan, files, config):
            contents |= {name: copies[name] for name in contents}
    contents = {name: data for name, data in contents.items() if files.get(name) != data}
    kept = workspace.kept_as_they_are([*contents])
    for name in contents.keys() - kept:
        workspace.home.write(name, contents[name])
        watch.note_version(journal, contents[name])
    lagging = {f.key: f for entry, f in drift.features.items() if entry.passes != f.passes}
    commands = [c for f in lagging.values() if (c := kind.command(f.own_id, f.passes))]
    if commands:
        workspace.tell(f"{path} is only an export. Run {some([f'`{c}`' for c in commands])}.")
    features = state.tasks(plan.name)
    is_written = ticks and not (commands or kept)
    agree(journal, plan, (f for f in features if is_written or f.key not in lagging))
    written = watch.look(workspace, path, plan)
    written.version = plan.version
    written.marks = digest(features) if ticks and not kept else ""
    watch.remember(journal, path, written)


def _all_ticked(plan: Plan, files: Files, config: Config) -> dict[str, str]:
    """The texts, in a form that is the same whatever their marks."""
    kind, ticked = FORMATS[plan.home.format], [Mark("", 0, "claimed")]
    file = kind.read(files, plan.home.path, config)
    wanted = ((Feature("", "", e.description, e.steps, marks=ticked), e) for e in file.entries)
    return file.texts | kind.patch(file, [*wanted])
