"""Whether a change to a file was made here, or only came along with other people's commits."""

from collections.abc import Container

from passdown.store.git.repository import Repository, only_moves_head


def is_others_work(
    git: Repository,
    path: str,
    since: str | None,
    ours: Container[str] = (),
    theirs: Container[str] = (),
) -> bool:
    """`ours` and `theirs` hold the commits whose side is known. The reflog tells of the rest."""
    literal = f":(literal){path}"
    if since is None or git.ask("status", "--porcelain", "--ignored", "--", literal):
        return False
    commits = git.log("--format=%H", f"{since}..HEAD", "--", literal)
    moves = [row.partition(" ") for row in git.log("-g", "-n2000", "--format=%H %gs", "HEAD", "--")]
    made = {commit for commit, _, how in moves if not only_moves_head(how)}
    return bool(commits and moves) and all(
        commit not in ours and (commit in theirs or commit not in made) for commit in commits
    )
