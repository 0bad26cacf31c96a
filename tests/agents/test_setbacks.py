from datetime import UTC, datetime

import pytest

from passdown.agents.limits import setback

FRIDAY_NOON = datetime(2026, 12, 25, 12, 0, 20, tzinfo=UTC)

LIMITS = """\
You've hit your weekly limit · resets Mon 12:00am
You've reached your Fable 5 limit.
You're out of usage credits
Your org is out of usage · add funds to continue
Your org is out of usage · contact your admin
Your seat type doesn't include usage credits
Your seat type doesn't include usage
Your usage allocation has been disabled by your admin
Your group's usage limit is set to $0
Fable 5 requires usage credits
You're out of extra usage
Your seat type doesn't include extra usage
Claude AI usage limit reached|1798124400
API Error: 429 {"type":"error","error":{"type":"rate_limit_error"}}
{"type":"result","is_error":true,"result":"You've hit your limit"}
■ You hit your spend cap set in your workspace.
\x1b[31mERROR:\x1b[0m You’ve hit your usage limit. Try again at 3:00 PM.
{"type":"turn.failed","error":{"message":"exceeded retry limit, last status: 429 Too Many"}}
An unexpected critical error occurred: Rate limit exceeded (Status: 429)
✕ [API Error: You have exhausted your capacity on this model.]
Error: Rate limit exceeded
Error 429: rate limit exceeded
Error code: 429 - {"type": "rate_limit_error"}
HTTP 429
[2026-12-25T10:00:00] ERROR: You've hit your usage limit. Try again in 4 days
stream error: exceeded retry limit, last status: 429 Too Many Requests
ERROR: exceeded retry limit, last status: 429 Too Many Requests
litellm.RateLimitError: slow down
You've run out of your AI credits for this month.
You've run out of your included AI credits.
You've used all your Copilot Free chat requests for the month.
You've hit the rate limit for this model.
402 You exceeded your quota"""
OVERLOADS = """\
API Error: Repeated 529 Overloaded errors
API Error: 529 {"type":"error","error":{"type":"overloaded_error"}}
ERROR: Selected model is at capacity. Please try a different model.
The model is overloaded. Please try again later.
API Error: Connection error.
API Error: Request timed out.
API Error: Unable to connect to API (ECONNRESET)
API Error: 500 {"type":"error","error":{"type":"api_error"}}
{"type":"result","is_error":true,"result":"API Error: Connection error."}
ERROR: stream disconnected before completion: error sending request for url
ERROR: unexpected status 502 Bad Gateway
[API Error: exception TypeError: fetch failed sending request]
litellm.APIConnectionError: Connection error."""
NEITHER = """\
Context limit reached · /compact or /clear to continue
  File "app.py", line 429, in main
You've reached your context limit
You've reached your goal: F01 passes
- Rate limit exceeded returns 429 (done)
Too many requests test passes
Error: 503 returned by my test server
429 passed
402 passed in 3.1s
  "error": "Rate limit exceeded. Try again in 24 hours."
{"error": "Too many requests"}
{"type":"result","is_error":false,"result":"Rate limit exceeded: that is what it answers now."}
Error: connect ECONNREFUSED 127.0.0.1:3000
Error: Connection refused
TypeError: fetch failed
529 passed in 3.1s
OSError: [Errno 122] Disk quota exceeded
Disk quota exceeded
FAILED test_api.py::test_quota
E   AssertionError: You've hit your limit
I added a rate limit, so the API now answers 429 Too Many Requests.
You've used 90% of your session limit
Overloaded operators are now documented."""


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        (line, kind)
        for lines, kind in ((LIMITS, "limit"), (OVERLOADS, "overload"), (NEITHER, None))
        for line in lines.split("\n")
    ],
)
def test_only_a_tools_own_message_is_a_setback(line, kind):
    found = setback(f"working\n{line}\n", FRIDAY_NOON)

    assert (found and found.kind) == kind


@pytest.mark.parametrize(
    ("words", "at"),
    [
        ("· resets 3:45pm", "2026-12-25T15:45:00+00:00"),
        ("· resets 9am", "2026-12-26T09:00:00+00:00"),
        ("· resets 12pm", "2026-12-25T12:00:00+00:00"),
        ("· resets Mon 12:00am", "2026-12-28T00:00:00+00:00"),
        ("· resets Fri 9am", "2027-01-01T09:00:00+00:00"),
        ("· resets 6:50pm (Asia/Tokyo)", "2026-12-26T18:50:00+09:00"),
        ("· resets Jan 2 at 3pm (UTC)", "2027-01-02T15:00:00+00:00"),
        (". Try again at 3:00 PM.", "2026-12-25T15:00:00+00:00"),
        (", or try again at Dec 28th, 2026 9:05 AM.", "2026-12-28T09:05:00+00:00"),
        (". Try again in 1 day 2 hours 3 minutes.", "2026-12-26T14:03:20+00:00"),
        (". Your quota will reset after 1h2m10s.", "2026-12-25T13:02:30+00:00"),
        ("|1798124400", "2026-12-24T15:00:00+00:00"),
        ("· resets 31:99pm", None),
        ("· resets 3pm (Mars/Base)", None),
        (". Try again later.", None),
    ],
)
def test_the_reset_time_is_read_from_the_message(words, at):
    found = setback(f"You've hit your limit {words}", FRIDAY_NOON)

    assert (found.resets_at and found.resets_at.isoformat()) == at
