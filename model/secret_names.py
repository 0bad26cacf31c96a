"""Tells `DB_PASS=plumtree99` from `token=TOKEN`, by the name and by the look of the value."""

import re

TYPE_CHECKING = False  # Hooks import this module, and no more than they must.
if TYPE_CHECKING:
    from collections.abc import Iterator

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
    " changeme"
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
    for match in _settings(text):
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


def _settings(text: str) -> "Iterator[re.Match[str]]":
    """The pattern is tried only where a cue stands, which is far quicker than a search by it."""
    lowered = text.encode("ascii", "replace").lower()  # `str.lower` can change the length.
    places = set()
    for cue in map(str.encode, CUES):
        place = lowered.find(cue)
        while place >= 0:
            places.add(place)
            place = lowered.find(cue, place + 1)
    setting = re.compile(_SETTING)
    return filter(None, (setting.match(text, place) for place in sorted(places)))


def is_short_secret(name: str, value: str) -> bool:
    """Settings and words are short too, so both the name and the value must leave no doubt."""
    is_mixed = re.search("[A-Za-z]", value) and re.search(r"[\d!@#$%^*]", value)
    return bool(is_mixed) and _rank(_words(name), name) > 2 and not is_stand_in(value)


def is_secret_name(name: str) -> bool:
    """For a variable. Any `_KEY` counts, since its value is judged as well."""
    words = _words(name)
    if words[-1] in ("id", "url", "file", "path", "dir", "sock", "name") or name.endswith("OLDPWD"):
        return False
    return any(_rank(words[:count], name) > 1 for count in range(1, len(words) + 1))


def is_stock_word(value: str) -> bool:
    """What a development set-up has in place of a secret, as in `POSTGRES_PASSWORD=postgres`."""
    return value.lower() in _STAND_INS.split()


def is_stand_in(value: str) -> bool:
    """A reference to a secret (`$TOKEN`, `<token>`), or what is written in place of one."""
    if re.match(r"\$[{(]|\$[A-Za-z_]+\b|\$[A-Z_\d]+$|[<{(\[…]|%[\w(]+[%)]|%s|\*\*|\.\.\.", value):
        return True
    if value.endswith(("...", "…")) and not is_generated(value):
        return True
    if is_stock_word(value) or re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+|\W+", value):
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
    is_test_data = re.fullmatch(_TEST_DATA, value.lower())
    if is_test_data and is_data and before.removesuffix(name).rstrip().endswith(("(", ",")):
        return False  # An argument in a test, as in `login(password="wrong-password")`.
    if rank > 2 and (sign == "=" or is_option):
        return (len(value) > 3 or name.isupper()) and (not sign.isspace() or not _is_prose(value))
    if is_test_data:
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
