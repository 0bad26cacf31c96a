"""Finds secrets in text, and masks them.

Hooks run this on every tool call, and compiling a pattern costs more than all their other work.
So each pattern has cue words, and is compiled only for text that holds one.
"""

import re

MASK = "[masked]"

_NAME = r"(?:password|passwd|passphrase|secret|token|api[_-]?key|(?:access|private)[_-]?key)"
_ENDINGS = ("password", "passwd", "passphrase", "secret", "token", "key")
_SETTING_CUES = tuple(ending + sign for ending in _ENDINGS for sign in "=:")
_OPTION_CUES = tuple(f"{ending} " for ending in _ENDINGS)
# A reference to a secret (`$TOKEN`, `<token>`) or a stand-in for one is no secret.
_REAL = r"(?![$<{*%(]|\[masked\]|(?:true|false|none|null)\b|your[_-]|xxx|\.\.\.)"
_VALUE = rf"""(?:"{_REAL}([^"\n]+)"|'{_REAL}([^'\n]+)'|{_REAL}([^\s"'`;&=][^\s"'`;&]*))"""

# Kind, cue words in lower case, and a pattern whose last matched group is the secret.
_PATTERNS = (
    (
        "a private key",
        ("private key",),
        r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\Z))",
    ),
    ("an AWS key", ("akia", "asia"), r"\b((?:AKIA|ASIA)[0-9A-Z]{16})\b"),
    (
        "a GitHub token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"\b(gh[pousr]_\w{20,}|github_pat_\w{20,})",
    ),
    (
        "an API key",
        ("sk-", "k_live_", "k_test_"),
        r"(?<![\w-])(sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{16,})",
    ),
    ("a Slack token", ("xox",), r"\b(xox[a-z]-[\w-]{10,})"),
    ("a Google key", ("aiza",), r"\b(AIza[\w-]{30,})"),
    (
        "an access token",
        ("glpat-", "npm_", "hf_", "pypi-"),
        r"\b(glpat-[\w-]{20,}|(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-[\w-]{50,})",
    ),
    ("a signed token", ("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"),
    ("a password in a URL", ("://",), rf"://[^\s/:@]*:{_REAL}([^\s/]+)@"),
    (
        "an authorization header",
        ("authorization", "bearer "),
        r"(?i)(?:authorization[\"']?: *[\"']?(?:basic|bearer|token) +|bearer +(?=[\w.~+/-]{20}))"
        r"(?=[a-z]*[\d=]|\S{16})([\w.~+/=-]{6,})",
    ),
    ("a password", ("curl ",), rf"curl [^\n]{{0,500}}?(?:-u|--user) +[\"']?[\w.@-]+:{_VALUE}"),
    ("a secret setting", _SETTING_CUES, rf"(?i){_NAME}(?:_key)?={_VALUE}"),
    ("a secret option", _OPTION_CUES, rf"(?i)--(?:[a-z]+-){{0,3}}{_NAME} +(?!-){_VALUE}"),
    (
        # Prose says "token: expired", so after a colon or a space the value must look made up.
        "a secret setting",
        _SETTING_CUES,
        rf"""(?i){_NAME}(?:_key)?["']? *[:=] *["']?{_REAL}(?=[^\s"']*\d)(?=[^\s"']*[a-z])"""
        r"""([^\s"'`,;()]{7,})""",
    ),
)


def mask(text: str) -> str:
    """The text with each secret replaced."""
    for _, pattern in _cued_patterns(text):
        text = re.sub(pattern, _mask_match, text)
    return text


def find_secret(text: str) -> tuple[int, str] | None:
    """The line number and kind of something that seems to be a secret."""
    for kind, pattern in _cued_patterns(text):
        if match := re.search(pattern, text):
            return text.count("\n", 0, match.start()) + 1, kind
    return None


def _cued_patterns(text: str) -> list[tuple[str, str]]:
    lowered = text.lower()
    lowered += lowered.replace(" ", "").replace('"', "").replace("'", "")  # `"token" : 1`
    return [
        (kind, pattern) for kind, cues, pattern in _PATTERNS if any(cue in lowered for cue in cues)
    ]


def _mask_match(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]
