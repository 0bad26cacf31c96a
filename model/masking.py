"""Finds secrets in text and in bytes, and masks them.

Hooks run this on every tool call, and compiling a pattern costs more than all their other work.
So each pattern has cue words, and is compiled only for text that holds one.
"""

import re

from passdown.model.secret_names import CUES, is_generated, is_stand_in, settings_in

TYPE_CHECKING = False  # Hooks import this module, and no more than they must.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    # Whether to leave a secret as it is. It is also given the text before it, if only that tells.
    Spare = Callable[[str, str], bool]

MASK = "[masked]"

# Kind, and the prefixes that an issuer puts before a long generated body.
PREFIXES = {
    "a GitHub token": "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
    "a GitLab token": "glpat- glptt- glrt- gldt- glcbt- glft- glffct- glimt- glagent- gloas-"
    " glsoat- GR1348941",
    "a Slack token": "xoxa- xoxb- xoxc- xoxd- xoxe- xoxe. xoxo- xoxp- xoxr- xoxs- xapp-",
    "a Google key": "AIza ya29. GOCSPX- 1//0",
    "an AWS key": "ABSK bedrock-api-key-",
    "a private key": "AGE-SECRET-KEY-1",
    "an API key": "sk- sk_ rk_live_ rk_test_ rk_prod_ whsec_ gsk_ xai- pplx- r8_ nvapi- pcsk_ tvly-"
    " lsv2_ SG. xkeysib- key- re_ sq0atp- sq0csp- EAAA EAAC EAAM EZAK EZTK FLWSECK shippo_live_"
    " shippo_test_ duffel_live_ duffel_test_ shpat_ shpca_ shppa_ shpss_ lin_api_ PMAK- NRAK-"
    " NRII- rdme_ ico- p8e- LTAI AKCp cmVmd API- HRKU- phx_ sb_secret_ s-s4t2",
    "an access token": "npm_ pypi- hf_ api_org_ rubygems_ CLOJARS_ dckr_pat_ dckr_oat_ dapi doo_v1_"
    " dop_v1_ dor_v1_ dp.pt. dp.st. dp.sa. dp.ct. dt0c01. fo1_ fm1a_ fm1r_ fm2_ fio-u- glc_ glsa_"
    " eyJrIjoi ZXlK hvs. hvb. hvr. ntn_ secret_ ops_eyJ pnu_ pul- pscale_tkn_ pscale_oauth_"
    " pscale_pw_ sbp_ sgp_ sha256~ sm_aat_ sm_pat_ sm_sat_ sntrys_ sntryu_ tk-us- tskey- nfp_"
    " figd_ ATATT3 ATBB bkua_ CCIPAT_ sqp_ squ_ sqa_ sl. pat. sat. v1.0-",
}

# Kind, cue words in lower case, and a pattern whose last matched group is the secret.
SHAPES = (
    (
        "a private key",
        ("private key",),
        r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr])*"
        r"(?:[\w+/=]{16}|[\w-]+: |[^-]{0,200}-----END).*?(?:[A-Z ]*KEY(?: BLOCK)?-----|\Z))",
    ),
    (
        "a private key",  # Its first line was cut off, as at the start of an output's tail.
        ("private key",),
        r"\A((?:[A-Za-z0-9+/=]{1,80}\r?\n){2,}-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----)",
    ),
    ("an AWS key", ("akia", "asia", "abia", "acca"), r"\b(A(?:KI|SI|BI|CC)A[0-9A-Z]{16})\b"),
    ("a signed token", ("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"),
    (
        "a webhook's address",
        ("hooks.slack.com/", "/api/webhooks/", "/webhookb2/"),
        r"(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks|/webhookb2)/([\w/@+-]{24,})",
    ),
    ("a Telegram token", (":aa",), r"(?<!\d)(\d{6,12}:AA[\w-]{30,})"),
    ("an Azure secret", ("q~",), r"(?<![\w~.])([\w~.]{3}\dQ~[\w~.-]{31,})"),
    ("a Terraform token", (".atlasv1.",), r"\b(\w{14}\.atlasv1\.[\w=-]{40,})"),
    ("a 1Password key", ("a3-",), r"\b(A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5})\b"),
    ("an access token", ("pat",), r"\b(pat[A-Za-z0-9]{14}\.[a-f0-9]{64})\b"),
    ("a private key", ("key-data",), r"key-data[\"']?: *[\"']?([A-Za-z0-9+/=]{40,})"),
    ("a licence key", ("_mmk",), r"\b(\w{6}_\w{29}_mmk)\b"),
    ("a session", ("_session=",), r"_session=([\w%+/=-]{24,})"),
    ("a Sentry key", ("sentry.io",), r"://([0-9a-f]{32})@"),
)

# These have no prefix that a word could not have, so they are matched as whole words.
WORDS = r"SK[0-9a-fA-F]{32}|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,40}|[0-9a-f]{32}-us\d\d?"

# Places where a password stands. What is found there counts unless it is a stand-in.
_ARGUMENT = r"""(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`;&]+))"""
PLACES = (
    ("a password in a URL", ("://",), r"://[^\s/:@]*:([^\s/]+)@"),
    (
        "an authorization header",
        ("authorization", "bearer "),
        r"(?i)(?:authorization[\"']?[:=] *[\"']?(?:(?:basic|bearer|token|bot|api-?key) +)?"
        r"|bearer +(?=[\w.~+/-]{20}))(?=[a-z]*[\d=]|[\w+/=]{16}|[\w.~+/-]{0,99}\d)([\w.~+/=-]{6,})",
    ),
    (
        "a cookie",
        ("cookie",),
        r"(?i)cookie[\"']?(?::| ) *[\"']?[\w.-]+=((?=[^\n\"']{0,500}?(?:\d[a-z]|[a-z]\d|\w{16}))"
        r"[^\s\"';]+(?:; *(?!path|domain|expires|max-age|samesite)[\w.-]+=[^\s\"';]+)*)",
    ),
    (
        "a password",
        ("curl ",),
        rf"curl [^\n]{{0,500}}?(?:-u|--user)[ =]*[\"']?[\w.@-]*:{_ARGUMENT}",
    ),
    (
        "a password",
        ("mysql", "mariadb"),
        rf"\b(?:mysql|mariadb)[\w-]*(?: [^\n|;&]{{0,300}}?)? -p{_ARGUMENT}",
    ),
    (
        "a password",
        ("sshpass", " login ", "mongo", "redis-cli", "sqlcmd"),
        r"\b(?:sshpass(?= -p)|(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore)"
        rf"|redis-cli(?=.* -a )|sqlcmd)(?: [^\n|;&]{{0,300}}?)? -[paP] ?(?!\d{{2,5}}\b){_ARGUMENT}",
    ),
    (
        "a password",
        ("identified by", "password '"),
        r"(?:(?i:identified by|(?:with|encrypted|login) password)|PASSWORD) '([^'\n]+)'",
    ),
    (
        "a password",
        ("pass:", "storepass ", "keypass "),
        rf"-(?:pass(?:in|out)? pass:|(?:src|dest)?(?:store|key)pass ){_ARGUMENT}",
    ),
    (
        "a password",
        ("define(",),
        r"""define\( *["']\w*(?:PASSWORD|SECRET|TOKEN|_KEY|_SALT)["'], *["']([^"'\n]+)""",
    ),
    ("a password", ("jdbc:oracle",), r"jdbc:oracle:\w+:\w+/([^@\s]+)@"),
    ("a password", (":5432:",), r"(?m)^[\w.*-]+:5432:[\w*-]+:[\w*-]+:(\S+)\r?$"),  # .pgpass
    ("a password", ("machine ",), r"\bmachine \S+\s+login \S+\s+password (\S+)"),
    (
        "a password",
        ("</", "value="),
        r"""(?i)(?:password|secret|token|api_?key)(?:>(?=[^<\s]+</)|" +value=")([^<"\s]+)""",
    ),
)

_ALL_CUES = (*{cue for _, cues, _ in (*SHAPES, *PLACES) for cue in cues}, *CUES)
_TERMINAL_CODE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][A-Z0-9]|[=>78M])"
_SHORTEST_TOKEN = 20
_SHORTEST_WORD = 15  # That a prefix and its body can make.

# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_WIDE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_READABLE = rb"[\t\n\r\x1b -~]"

Span = tuple[int, int]


class Masker:
    """Knows secrets by their look, and by the user's own `patterns`.

    Outside tests, use the project's: `workspace.secrets()`.
    """

    def __init__(self, patterns: "Iterable[str]" = ()) -> None:
        self._patterns = list(patterns)

    def mask(self, text: str, spare: "Spare | None" = None) -> str:
        """The text without terminal codes, and with each secret replaced that is not spared."""
        text = without_terminal_codes(text)
        spans = self._spans(text)
        if spare:
            spans = [span for span in spans if not self._is_spared(text, span, spare)]
        parts, done = [], 0
        for start, end in sorted(spans):
            if start >= done:  # Spans that overlap become one mask.
                parts += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def mask_bytes(self, content: bytes) -> bytes:
        """Text keeps its encoding, even a broken one. Binary data keeps its length and layout."""
        for encoding in _WIDE_ENCODINGS:
            if content.startswith("\ufeff".encode(encoding)):
                text = content.decode(encoding, "replace")
                if self._spans(without_terminal_codes(text)):
                    content = self.mask(text).encode(encoding)
                break
        if b"\0" not in content:
            text = content.decode(errors="surrogateescape")
            return self.mask(text).encode(errors="surrogateescape")
        masked = bytearray(content)
        for width in (1, 2, 4):  # A letter's bytes in UTF-8, UTF-16 and UTF-32.
            readable = b"%b(?:%b%b){7,}" % (_READABLE, b"\0" * (width - 1), _READABLE)
            for run in re.finditer(readable, content):
                text = re.sub(_TERMINAL_CODE, _blanks, run[0][::width].decode())
                for start, end in self._spans(text):
                    cover = MASK.ljust(end - start, "*")[: end - start].encode()
                    first = run.start() + start * width
                    masked[first : first + len(cover) * width : width] = cover
        return bytes(masked)

    def find(self, text: str, spare: "Spare | None" = None) -> tuple[int, str] | None:
        """The line number and kind of a secret that is sure enough to refuse a file for."""
        text = without_terminal_codes(text)
        for (start, end), kind in self._sure(text):
            is_spared = spare and self._is_spared(text, (start, end), spare)
            if text[start:end] not in MASK and not is_spared:
                return text.count("\n", 0, start) + 1, kind
        return None

    def _is_spared(self, text: str, span: Span, spare: "Spare") -> bool:
        start, end = span
        secret = text[start:end]
        return spare(secret, "" if self._spans(secret) else text[max(0, start - 100) : start])

    def _sure(self, text: str) -> "Iterator[tuple[Span, str]]":
        yield from secrets_in(text)
        for pattern in self._patterns:
            for match in re.finditer(pattern, text):
                if match[0]:
                    yield match.span(), "a text that `mask` matches"

    def _spans(self, text: str) -> list[Span]:
        """All that is to be masked, which may be more than is sure to be a secret."""
        return [span for span, _ in self._sure(text)]


def without_terminal_codes(text: str) -> str:
    """A colour can part a secret from its name, or split it in two."""
    return re.sub(_TERMINAL_CODE, "", text) if "\x1b" in text else text


def secrets_in(text: str) -> "Iterator[tuple[Span, str]]":
    """Where each secret is that shows what it is, and its kind. The surest come first."""
    long_words = " ".join({word for word in text.split() if len(word) >= _SHORTEST_WORD})
    if any(len(word) >= _SHORTEST_TOKEN for word in long_words.split()):
        yield from _tokens(text, long_words)
    lowered = text.lower()
    if not _holds(lowered, _ALL_CUES):
        return
    for table in (SHAPES, PLACES):
        for kind, cues, pattern in table:
            for match in re.finditer(pattern, text) if _holds(lowered, cues) else ():
                secret = match.lastindex or 0
                if table is SHAPES or not is_stand_in(match[secret]):
                    yield match.span(secret), kind
    if _holds(lowered, CUES) and _holds(lowered, ("=", ":", "--", "_", " is ")):
        yield from ((span, "a secret setting") for span in settings_in(text))


def _blanks(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _holds(text: str, cues: tuple[str, ...]) -> bool:
    return any(map(text.__contains__, cues))


def _tokens(text: str, long_words: str) -> "Iterator[tuple[Span, str]]":
    """Its long words are a small part of a text, so they are searched first."""
    for kind, prefixes in PREFIXES.items():
        for prefix in filter(long_words.__contains__, prefixes.split()):
            start = (
                rf"{re.escape(prefix)}(?:(?<![\w-].{{{len(prefix)}}})|(?<=\\n.{{{len(prefix)}}}))"
            )
            for match in re.finditer(start + r"([\w.+/=-]{12,}(?<!\.))", text):
                if _is_token(prefix, match[1]):
                    yield match.span(), kind
    if any(len(word) > 33 and re.search(WORDS, word) for word in long_words.split()):
        for match in re.finditer(rf"(?<![\w-])(?:{WORDS})(?![\w-])", text):
            if is_generated(match[0]):
                yield match.span(), "an API key"


def _is_token(prefix: str, body: str) -> bool:
    """Names begin with `re_`, `sk-` and `key-` too, but go on in words."""
    first = body.partition("/")[0] if re.search(r"/[a-z_]{3,}\b", body) else body
    is_unbroken = len(prefix) > 3 and re.search(r"(?<![A-Za-z0-9])(?=\w*\d)[A-Za-z0-9]{16}", first)
    is_one_run = re.fullmatch(r"(?:[a-z]+\d*-){0,2}(?:[a-z]{20,}|[A-Z]{20,}|\w*\d\w{19,})", first)
    return bool(is_unbroken or is_one_run) or is_generated(first)
