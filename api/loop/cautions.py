"""What would mislead a reader of the checkout: views that lag, and passes without their code."""

from hashlib import sha256

from passdown.api import views
from passdown.api.plan_files import watch
from passdown.api.workspace import Workspace
from passdown.exports.views.handoff import write_handoff
from passdown.store.disk import read_if_there, signature
from passdown.store.git.hashes import blob_id
from passdown.store.journal.journal import Journal
from passdown.store.model.errors import BadInput
from passdown.store.model.facts import FeaturePassed, SessionEnded
from passdown.store.model.state import Feature
from passdown.store.model.text import counted, some


def gather(workspace: Workspace, journal: Journal, every_pass: bool) -> list[str]:
    state, warnings = journal.state, _lagging_views(workspace, journal)
    handoff = views.read(workspace, workspace.config.handoff)
    is_live = handoff is not None and not workspace.config.commit_handoff
    if is_live and handoff != write_handoff(state, workspace.config).encode():
        warnings.append(f"{workspace.config.handoff} disagrees with the journal; the journal wins.")
    seen = watch.sights(journal)
    warnings += [
        sight.trouble
        for path, sight in seen.items()
        if sight.trouble and not ((plan := watch.plan_at(state, path)) and not plan.is_open)
    ]
    if missing := journal.checkout.missing:
        warnings.append(f"{counted(len(missing), 'journal file')} deleted: run `passdown rebuild`.")
    if state.unknown:
        skipped = counted(sum(state.unknown.values()), "event")
        warnings.append(f"Skipped {skipped} of a newer passdown ({some(list(state.unknown), 3)}).")
    features = state.plan if every_pass else [state.features[key] for key in state.recent_passes]
    if absent := [f.id for f in features if _lacks_its_code(workspace, journal, f)]:
        cause = f"{some(absent)} passed on code that is not in this checkout."
        warnings.append(f"{cause} Bring it back, or run `passdown recheck {absent[0]}`.")
    return warnings


def _lagging_views(workspace: Workspace, journal: Journal) -> list[str]:
    """Comparing takes a while, so the answer is kept until the files or their facts change."""
    state, config = journal.state, workspace.config
    files = [workspace.home.inside(path) for path in (config.features, config.progress)]
    signatures = [signature(file.stat()) if file.exists() else "absent" for file in files]
    marks = [(feature.key, feature.wording, feature.passes) for feature in state.listed]
    last = state.last_entry.session if state.last_entry else None
    key = sha256(repr((signatures, marks, last)).encode()).hexdigest()
    remembered = journal.memory.get("lagging", list[str], [])
    if remembered[:1] == [key]:
        return remembered[1:]
    warnings = _compare(workspace, journal, *map(read_if_there, files))
    if all(signatures):
        journal.memory.set("lagging", [key, *warnings])
    return warnings


def _compare(
    workspace: Workspace, journal: Journal, features: bytes | None, progress: bytes | None
) -> list[str]:
    config, wanted = workspace.config, views.current(workspace, journal)
    problems = {
        config.features: _list_problem(workspace, journal, features, wanted[config.features]),
        config.progress: _log_problem(journal, progress, wanted[config.progress]),
    }
    kept = workspace.kept_as_they_are([path for path, problem in problems.items() if problem])
    found = {config.features: features, config.progress: progress}
    return [
        f"{path} {what}."
        for path, what in problems.items()
        if what and path not in kept and not _awaits_publish(workspace, journal, path, found[path])
    ]


def _awaits_publish(workspace: Workspace, journal: Journal, path: str, found: bytes | None) -> bool:
    """With a trunk, the views lag after every merge, and that is as it should be."""
    if not workspace.config.trunk:
        return False
    from passdown.api import trunk
    from passdown.api.intake import hand_edits

    if not found:
        return trunk.is_awaited(workspace, path)
    return hand_edits.judge(workspace, journal, path, found) == "stale"


def _list_problem(
    workspace: Workspace, journal: Journal, found: bytes | None, wanted: bytes
) -> str | None:
    from passdown.exports.plans.reader import read_list

    if not journal.state.has_list:
        is_new = found and not views.is_familiar(journal, workspace.config.features, found)
        is_first = found and not journal.state.features
        return "is not adopted yet: run `passdown import`" if is_new or is_first else None
    if found is None:
        return "is missing: run `passdown rebuild`"
    if found == wanted or not journal.state.listed:
        return None
    try:
        on_disk, projected = (
            {(e.description, e.passes) for e in read_list(text, "it", workspace.config).entries}
            for text in (found, wanted)
        )
    except BadInput:
        return "cannot be read: run `passdown rebuild`"
    if differing := {description for description, _ in on_disk ^ projected}:
        remedy = "`passdown import` adopts hand edits, and `passdown rebuild` rewrites it"
        return f"differs from the journal in {counted(len(differing), 'feature')}: {remedy}"
    return None


def _log_problem(journal: Journal, found: bytes | None, wanted: bytes) -> str | None:
    if found == wanted:
        return None
    lines = set((found or b"").splitlines())
    if any(line.startswith(b"<<<<<<< ") for line in lines - set(wanted.splitlines())):
        return "holds conflict markers: run `passdown rebuild`"
    if any(isinstance(event.data, SessionEnded) for event in journal.table.pending(in_view=True)):
        return None  # A note took over a session, and the next publish writes its entry.
    # A merge may give a colliding session its full id, which misleads nobody.
    lacking = [
        line for line in set(wanted.splitlines()) - lines if not line.startswith(b"SESSION:")
    ]
    return "lacks text that the journal has: run `passdown rebuild`" if any(lacking) else None


def _lacks_its_code(workspace: Workspace, journal: Journal, feature: Feature) -> bool:
    """Whether the files that the pass changed are all as before, or a new one never arrived."""
    proof = feature.proof
    event = journal.table.get(proof.event) if proof and proof.grade != "claimed" else None
    if not (event and isinstance(event.data, FeaturePassed) and event.data.files):
        return False
    files = event.data.files
    if all(_holds(workspace, path, before) for path, (before, _) in files.items()):
        return True
    # A scratch file that its session deleted is gone too, but no session owns up to that one.
    state = journal.state
    session = state.sessions.get(event.session or "")
    is_away = session is not None and session.worktree != workspace.home.worktree
    new = [
        p for p, (before, _) in files.items() if not before and (is_away or p in state.uncommitted)
    ]
    gone = [path for path in new if _holds(workspace, path, None)]
    return bool(gone) and not any(workspace.git.versions(path, 1) for path in gone[:20])


def _holds(workspace: Workspace, path: str, blob: str | None) -> bool:
    file = workspace.home.root / path
    if blob is None:
        return not file.exists() and not file.is_symlink()
    if not file.is_file() or file.stat().st_size > 10**7:
        return False
    content = file.read_bytes()
    return any(blob == blob_id(form, blob) for form in (content, content.replace(b"\r\n", b"\n")))
