"""What git is told about the journal's files, in a file that is committed with them."""

from passdown.store.disk import read_if_there
from passdown.store.git.repository import Repository
from passdown.store.home import Home
from passdown.store.places import FOLDER, JOURNAL

PATH = f"{FOLDER}/.gitattributes"

_RELEASED = b"# A journal file is named by the hash of its bytes.\njournal/** -text\n"
CONTENT = b"""\
# A journal file is named by the hash of its bytes, so no filter may touch it. Reviews fold it away.
journal/** -text -filter -ident !working-tree-encoding !diff !merge linguist-generated
"""


def upgrade(home: Home, git: Repository) -> None:
    """Replaces and stages the file of an earlier release. One that was edited stays as it is."""
    if (read_if_there(home.root / PATH) or b"").replace(b"\r\n", b"\n") != _RELEASED:
        return
    filtered = git.indexed(f":(attr:filter=lfs){JOURNAL}")
    home.write(PATH, CONTENT)
    git.stage([PATH])
    if filtered:  # git holds pointers, which no clone would turn back into files from now on.
        git.run("add", "--renormalize", "--", JOURNAL)
