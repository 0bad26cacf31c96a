"""Secrets that show what they are: by their issuer's prefix, or by their shape."""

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
