"""Secrets that show what they are: by their issuer's prefix, or by their shape."""

import re

TYPE_CHECKING = False  # Hooks import this module, and no more than they must.

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator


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


# Tells `DB_PASS=plumtree99` from `token=TOKEN`, by the name and by the look of the value.

_PASSWORDS = ("password", "passwd", "passphrase")
_SECRETS = (*_PASSWORDS, "secret", "token", "credential", "credentials")
_SHORT = ("pass", "pwd", "pw", "psk")
_VAGUE = ("key", "auth", "salt", "sig", "signature", "sessionid", "pat")
CUES = ("secret", "token", "credential", *_SHORT, *_VAGUE)

_SECRET_KEYS = "api access private secret signing encryption master license account auth client app"
_NO_SECRET = (
    "primary foreign sort cache partition public publishable idempotency storage object unique"
    " max min num next page eos bos pad unk sep has is use show require allow first second last"
)
_STAND_INS = (
    "true false none null nil undefined yes no on off empty missing required optional expired valid"
    " invalid wrong incorrect correct hidden set unset reset ok str string text value test foo bar"
    " abc xyz abc123 password pass pwd secret token key user postgres root admin guest include omit"
)
_SAMPLE = r"example|sample|dummy|placeholder|change_?me|redacted|fake|^(?:your|my|some)[_-]|xxx"
# What a plan has its tester type: a telling word or two, and the digits that the form asks for.
_TEST_DATA = (
    r"(?:test(?:ing)?|demo|new|old|my|valid|wrong|strong|weak|secure|secret|admin|user|abc"
    r"|p[a@]ss(?:w[o0]rd)?|[_-])+[\d!@#$]*\.?"
)
_INSTRUCTION = r"(?i)\b(?:enter|type|fill|input|submit)(?:s|ing)? [^\n]*$"

_CODES = r"(?:\\(?:033|e|x1b|u001b)\[[\d;]*m)*"  # Colours, as a command or JSON spells them.
_SETTING = (
    rf"(?i)(?:{'|'.join(_SECRETS + _SHORT + _VAGUE)})(?:_(?:base|prod|live|\d+))?(?P<named>)"
    rf"""{_CODES}(?:\\?["']\]?|\*\*)?(?=(?P<sign> *(?:=>|:=|=(?!=)|:(?!:))[ \t]*| is | +){_CODES}"""
    r"""(?:\\?"(?P<double>[^"\n]{1,4096}?)\\?"|'(?P<single>[^'\n]{1,4096})'"""
    r"""|[`"']?(?P<bare>[^\s"'`;&=](?:(?!\\[n"])[^\s"'`;&]){0,120})))"""
)


def settings_in(text: str) -> "Iterator[tuple[int, int]]":
    """Where the text gives a secret's name a real value."""
    done = 0
    for match in re.finditer(_SETTING, text):
        group, end = match.lastgroup or "", match.end("named")
        if end < done:
            continue
        before = text[max(0, end - 100) : end].rpartition("\n")[2]
        name = re.split(r"[^\w.-]", before)[-1]
        start, value = match.start(group), match[group]
        if group == "bare" and not value.endswith("..."):
            value = value.rstrip(",.)]}") or value
        ends_line = text[start + len(value) : start + len(value) + 1] in ("", "\n", "\r")
        is_data = group != "bare" or (ends_line and not before.removesuffix(name).strip(" -\t"))
        if _is_secret(name, match["sign"], value, is_data, before):
            done = start + len(value)
            # Only the start of a long value was read, so that no text takes quadratic time.
            if group == "bare" and len(value) > 110:
                done = (re.compile(r"""[^\s"'`;&]*""").match(text, done) or match).end()
            yield start, done


def is_secret_name(name: str) -> bool:
    """For a variable. Any `_KEY` counts, since its value is judged as well."""
    words = _words(name)
    if words[-1] in ("id", "url", "file", "path", "dir", "sock", "name") or name.endswith("OLDPWD"):
        return False
    return any(_rank(words[:count], name) > 1 for count in range(1, len(words) + 1))


def is_stand_in(value: str) -> bool:
    """A reference to a secret (`$TOKEN`, `<token>`), or what is written in place of one."""
    if re.match(r"\$[{(]|\$[A-Za-z_]+\b|\$[A-Z_\d]+$|[<{(\[…]|%[\w(]+[%)]|%s|\*\*|\.\.\.", value):
        return True
    if value.endswith(("...", "…")) and not is_generated(value):
        return True
    if value.lower() in _STAND_INS.split() or re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+|\W+", value):
        return True
    return bool(re.search(_SAMPLE, value.lower())) and not is_generated(value)


def is_generated(value: str) -> bool:
    """Long, and changing between letters, capitals and digits more often than words do."""
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    letters = sum(map(len, runs))
    is_phrase = (
        sum(len(run) for run in runs if re.fullmatch("[A-Z]?[a-z]{3,}", run)) > letters * 0.7
    )
    return letters >= 14 and letters < 3.5 * len(runs) and not is_phrase


def is_made_up(value: str) -> bool:
    """No word, number, version or name of a standard."""
    if len(value) < 7 or " " in value or re.fullmatch(r"(?i)[\d.,_:-]+-?[a-z]{0,10}", value):
        return False
    is_mixed = re.search(r"\d|\w[!@#$%^*]\w", value) and re.search("[A-Za-z]", value)
    standard = r"(?i)(?:argon2|sha-?\d|pbkdf2|aes-?\d|base64|oauth2|ed25519|[rhe]s\d{3}\b|utf-?8)"
    return bool(is_mixed and not re.match(standard, value)) or is_generated(value)


def _is_secret(name: str, sign: str, value: str, is_data: bool, before: str) -> bool:
    """`is_data` says that the value is quoted, or has a line to itself with its name."""
    words = _words(name)
    rank = _rank(words, name)
    if not rank or is_stand_in(value) or _is_code_or_path(value, name):
        return False
    is_option = name.startswith("--") and not value.startswith("-")
    if sign.isspace() and not is_option:
        return rank > 1 and "_" in name and is_generated(value)
    if rank == 1 or re.search(_INSTRUCTION, before):
        return is_generated(value) and not (rank == 1 and name.lower() == "key" and sign != "=")
    if rank > 2 and (sign == "=" or is_option):
        return (len(value) > 3 or name.isupper()) and (not sign.isspace() or not _is_prose(value))
    if re.fullmatch(_TEST_DATA, value.lower()):
        return False
    is_password = words[-1].endswith(_PASSWORDS) and not (name.istitle() and value.isalpha())
    return is_made_up(value) or (is_data and is_password and len(value) > 5 and " " not in value)


def _words(name: str) -> list[str]:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    return (words[:-1] if words[-1:] in (["base"], ["prod"], ["live"]) else words) or [""]


def _rank(words: list[str], name: str) -> int:
    """How surely this names a secret: 3 for `API_KEY`, 2 for `STRIPE_KEY`, 1 for `key`, or 0."""
    *_, previous, last = "", "", *words
    if previous in _NO_SECRET.split():
        return 0
    if last.endswith(_SECRETS) or (last in _SHORT and (previous or name in ("Pwd", "pwd"))):
        return 3
    if last.endswith("key") and (last.removesuffix("key") or previous) in _SECRET_KEYS.split():
        return 3
    if last in _VAGUE or last in _SHORT:
        return 2 if previous and name.isupper() else 1
    return 0


def _is_code_or_path(value: str, name: str) -> bool:
    code = r"[A-Za-z_][\w.]*[(\[].*|[A-Za-z_]+(?:\??\.[A-Za-z_]+)+!?|await|new|lambda"
    path = r"(?:~|\.\.?)?/[\w./-]*|https?://[^@?]*|[\w./-]+\.[a-z]{2,4}(?::\d+)*"
    if is_generated(value) and not re.search(r"\(|://|/[a-z]{3,}/", value):
        return False
    passed_on = value.replace("_", "").isalpha() and _words(value)[-1] == _words(name)[-1]
    return passed_on or bool(re.fullmatch(f"{code}|{path}", value))


def _is_prose(word: str) -> bool:
    """As in "the --token flag"."""
    return word in (
        *("flag", "option", "argument", "parameter", "support", "instead", "with", "when", "from"),
        *("that", "which", "does", "works", "must", "should", "will", "takes", "reads", "only"),
        *("through", "into", "before", "after", "value", "handling", "validation", "overrides"),
    )


# Finds secrets in text, and masks them.
#
# Hooks run this on every tool call, and compiling a pattern costs more than all their other work.
# So each pattern has cue words, and is compiled only for text that holds one.

MASK = "[masked]"

Span = tuple[int, int]

_TERMINAL_CODE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][A-Z0-9]|[=>78M])"
_SHORTEST_TOKEN = 20


def mask(text: str) -> str:
    """The text without terminal codes, and with each secret replaced."""
    text = without_terminal_codes(text)
    return masked_at(text, (span for span, _ in secrets_in(text)))


def find_secret(text: str) -> tuple[int, str] | None:
    """The line number and kind of something that seems to be a secret."""
    text = without_terminal_codes(text)
    found = ((text.count("\n", 0, start) + 1, kind) for (start, _), kind in secrets_in(text))
    return next(found, None)


def without_terminal_codes(text: str) -> str:
    """A colour can part a secret from its name, or split it in two."""
    return re.sub(_TERMINAL_CODE, "", text) if "\x1b" in text else text


def masked_at(text: str, spans: "Iterable[Span]") -> str:
    """Spans that overlap become one mask."""
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def secrets_in(text: str) -> "Iterator[tuple[Span, str]]":
    """Where each secret is, and its kind. The surest come first."""
    lowered = text.lower()
    if any(len(word) >= _SHORTEST_TOKEN for word in text.split()):
        yield from _tokens(text)
    for table in (SHAPES, PLACES):
        for kind, cues, pattern in table:
            for match in re.finditer(pattern, text) if _holds(lowered, cues) else ():
                secret = match.lastindex or 0
                if table is SHAPES or not is_stand_in(match[secret]):
                    yield match.span(secret), kind
    if _holds(lowered, CUES) and _holds(lowered, ("=", ":", "--", "_", " is ")):
        yield from ((span, "a secret setting") for span in settings_in(text))


def _holds(text: str, cues: tuple[str, ...]) -> bool:
    return any(cue in text for cue in cues)


def _tokens(text: str) -> "Iterator[tuple[Span, str]]":
    for kind, prefixes in PREFIXES.items():
        for prefix in filter(text.__contains__, prefixes.split()):
            start = (
                rf"{re.escape(prefix)}(?:(?<![\w-].{{{len(prefix)}}})|(?<=\\n.{{{len(prefix)}}}))"
            )
            for match in re.finditer(start + r"([\w.+/=-]{12,}(?<!\.))", text):
                if _is_token(prefix, match[1]):
                    yield match.span(), kind
    if any(len(word) > 33 for word in text.split()):
        for match in re.finditer(rf"(?<![\w-])(?:{WORDS})(?![\w-])", text):
            if is_generated(match[0]):
                yield match.span(), "an API key"


def _is_token(prefix: str, body: str) -> bool:
    """Names begin with `re_`, `sk-` and `key-` too, but go on in words."""
    first = body.partition("/")[0] if re.search(r"/[a-z_]{3,}\b", body) else body
    is_unbroken = len(prefix) > 3 and re.search(r"(?<![A-Za-z0-9])(?=\w*\d)[A-Za-z0-9]{16}", first)
    is_one_run = re.fullmatch(r"(?:[a-z]+\d*-){0,2}(?:[a-z]{20,}|[A-Z]{20,}|\w*\d\w{19,})", first)
    return bool(is_unbroken or is_one_run) or is_generated(first)
