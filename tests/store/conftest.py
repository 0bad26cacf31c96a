import pytest


@pytest.fixture(scope="session")
def worked_template(template, tmp_path_factory):
    repo = template.copy(tmp_path_factory.mktemp("worked") / "library")
    repo.session("F01")
    repo.run("start", "F02")
    for number in range(50):  # Enough for a checkpoint.
        repo.run("note", f"published step {number}")
    repo.run("pass", "F02", "--manual", "--observed", "the last word")
    repo.commit_all("Pass F02")
    repo.run("note", "pending one " + "long " * 2000)  # More than a page of the database.
    repo.run("decide", "pending two", "--why", "because")
    repo.run("note", "pending three")
    return repo


@pytest.fixture
def worked(worked_template, tmp_path):
    """F01 and F02 pass, all is committed, and an open session has three pending events."""
    copy = worked_template.copy(tmp_path / "library")
    copy.git("update-index", "-q", "--refresh")
    return copy
