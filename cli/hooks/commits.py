"""Sends what is pending along with an agent's own `git commit`.

Hooks stage nothing in a clean tree, where it would stop `git pull --rebase`. They stage the
journal just before a commit that will take it. A commit by path would not, so its events get a
commit of their own. That waits for the end of the turn, since until then the agent may amend.
"""

import re
from contextlib import suppress

from passdown.cli.hooks.site import Site
from passdown.model.errors import PassdownError
from passdown.sessions.end import publish_left_over
from passdown.store import commits
from passdown.store.local import activity
from passdown.store.workspace import Workspace
from passdown.system.places import work_tree_top
from passdown.system.slot import Slot

_QUOTED = r"""(?s)<<-?\s*['"]?(\w+)['"]?.*?\n\s*\1\b|'[^']*'|"(?:\\.|[^"\\])*\""""
_COMMIT = r"\bgit(?:\s+-[cC]\s+\S+|\s+--[\w=-]+)*\s+commit(?![\w-])([^;&|\n]*)"
_VALUED = r"\s(?:-[a-z]*[mFCc]|--(?:message|file|author|date|trailer))[\s=]*\S+|\s\d?[<>]\S*\s?\S*"


def is_commit(site: Site, command: str) -> bool:
    """Whether a shell line commits in this work tree, as far as its text tells."""
    if not re.search(_COMMIT, re.sub(_QUOTED, "TEXT", command)):
        return False
    folders = re.findall(r"""(?:(?:^|[;&(\n])\s*cd|\bgit\s+-C)\s+["']?([^\s;&"']+)""", command)
    return all(work_tree_top(site.whole(each)) == work_tree_top(site.root) for each in folders)


def before(workspace: Workspace, command: str) -> None:
    git = workspace.git
    if not git.usable or workspace.home.is_local:
        return
    _head_before(workspace).write(git.head() or "none")
    if _takes_the_index(workspace, re.sub(_QUOTED, "TEXT", command)):
        _publish(workspace)


def after(workspace: Workspace) -> None:
    """While the work is still uncommitted, what is staged waits with it."""
    git, slot = workspace.git, _head_before(workspace)
    head = slot.text()
    slot.remove()
    if head and head != (git.head() or "none"):
        _last_commit(workspace).write(git.head() or "")
        _commit_staged(workspace)  # The commit left them, and they would stop a pull.


def at_turns_end(workspace: Workspace) -> None:
    """In a clean tree: a pass or an entry that the agent's commit did not take follows it."""
    slot = _last_commit(workspace)
    commit = slot.text()
    slot.remove()
    git = workspace.git
    if commit and commit == git.head() and git.branch() and publish_left_over(workspace):
        _commit_staged(workspace)


def _commit_staged(workspace: Workspace) -> None:
    if workspace.git.branch() and (own := commits.staged_paths(workspace)):
        subject = commits.own_subjects("log: journal", workspace.config.commit_format)[0]
        with suppress(PassdownError):
            workspace.git.commit_without_hooks(subject, own)


def _takes_the_index(workspace: Workspace, command: str) -> bool:
    """And has work in it: a commit that would fail as empty must not succeed with our files."""
    found = re.search(_COMMIT, command)
    if not found:
        return False
    earlier, arguments = command[: found.start()], found[1]
    words = re.sub(_VALUED, "", arguments).split()
    by_path = any(word == "--" or not word.startswith("-") for word in words)
    needs_clean_index = re.search(r"\bgit\s+(pull|rebase|merge|stash|reset|restore)\b", earlier)
    if by_path or needs_clean_index or "--dry-run" in words:
        return False
    takes_all = re.search(r"\s(-[b-ln-z]*a|--all\b)", arguments)
    git = workspace.git
    if re.search(r"\bgit\s+(add|rm|mv)\b", earlier):
        return git.has_changes(".")
    return bool(git.staged(".") or (takes_all and git.unstaged(".")))


def _publish(workspace: Workspace) -> None:
    with workspace.transaction(thorough=True) as tx:
        if tx.journal.events.pending(in_view=True):
            tx.publish()


def _head_before(workspace: Workspace) -> Slot:
    return activity.of_chat(workspace.local, workspace.caller.conversation, "commit")


def _last_commit(workspace: Workspace) -> Slot:
    return activity.of_chat(workspace.local, workspace.caller.conversation, "committed")
