import pytest

from support import Repo


@pytest.fixture
def project(tmp_path):
    """Makes a repository that holds these files, committed, and runs `init` with the options."""

    def make(files, *options):
        repo = Repo(tmp_path / "project")
        for path, text in ({"app.txt": "start\n"} | files).items():
            repo.write(path, text)
        repo.git("init", "-q")
        repo.commit_all("Start")
        repo.said = repo.run("init", *options) if options != (None,) else None
        return repo

    return make
