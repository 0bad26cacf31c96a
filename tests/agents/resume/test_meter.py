from passdown.agents.search import Meter
from tests.agents.resume import transcripts


def test_only_what_is_spent_here_from_now_on_counts(home, app, tmp_path):
    transcripts.claude(home, app.path)
    meter = Meter(app.path)
    assert meter.spent() == 0

    transcripts.codex(home, app.path)
    transcripts.claude(home, tmp_path / "elsewhere")

    assert meter.spent() == 36070
