"""How English admits that the work fails its check, rests on a stand-in, or lacks a part."""

from passdown.exports.admissions.cues import CAVEAT, FAILING, STUB, Cue
from passdown.exports.admissions.english_phrases import AS_PASSING, BE, PROVED, QUITE
from passdown.exports.admissions.outcomes import EXCUSE

_SUITE = r"(?:tests?|specs?|suites?|checks?|scenarios?|cases?|assertions?|steps?|e2e)"
_SOME = r"(?<![\w#./-])(?<!test )(?<!step )(?:[1-9]\d?|one|two|three|four|five|some|several|a few)"
_FAIL = r"(?:fail(?:s|ed|ing)?|tim(?:es?|ed|ing) out|red|flaky|(?:do|does|did) not pass)\b"

_DID_NOT_HOLD = (  # Ratios are read in ratios.py.
    Cue(
        FAILING,
        "failed",
        r"\d+ passed\W+[1-9]\d* failed|\b[1-9]\d* failed\W+\d+ passed"
        r"|passed: \d+\W+failed: [1-9]",
    ),
    Cue(
        FAILING,
        "fail| out| red|flaky|not pass",
        rf"{_SOME} (?:[\w-]+ ){{0,3}}?{_SUITE} {BE}{_FAIL}"
        rf"|\b(?:tests?|specs?|suite|e2e) {BE}{_FAIL}"
        rf"|{_SOME} (?:\w+ )?(?:failures?|failing) (?:is|are|was|were|due|remain|\()",
        beside=EXCUSE,
        unless=r"\b(?:will|would|may|might|can|should|to) fail|\bfeatures? remain",
    ),
    Cue(
        FAILING,
        "fail| out",
        rf"{_SOME} (?:[\w-]+ ){{0,2}}?{_SUITE} (?:still )?(?:fail(?:s|ed)?|time[sd]? out)\b"
        r"(?! \w+ly)",
        unless=r"\b(?:will|would|should|expect\w*|without|remain\w*|revert\w*|mutat\w+)\b",
    ),
    Cue(
        FAILING,
        "still",
        r"\b(?:specs?|suite|e2e|build|(?:the|one|its|this) (?:\w+ )?test) "
        rf"(?:is |are )?still {_FAIL}",
    ),
    Cue(
        FAILING,
        "most|all but|remaining|rate",
        rf"\b(?:most|all but \w+) (?:of the )?{_SUITE} (?:are )?pass"
        r"|\bpass rate\W+(?:of )?[5-9]\d(?:\.\d+)?%"
        r"|\bthe (?:\w+ )?remaining (?:\w+ )?failures? (?:is|are)\b",
        unless=r"\b(?:features?|overall|total|progress)\b|\d{2,}/\d{2,}",
    ),
    Cue(FAILING, "step", r"\bstep #?\d+(?:\W+(?:still )?fail(?:s|ed)\b(?! \w)|\b.*❌ *$)|❌ step"),
    Cue(FAILING, "despite|though", rf"{AS_PASSING}.*\b(?:despite|though)\b.*\b(?:fail|error)"),
)

_STAND_INS = "mock|stub|placeholder|fake|dummy|coded|canned|simulat|synthetic"
_STAND_IN = (
    r"(?<![\w/.-])(?:mock(?:s|ed)?|stub(?:s|bed)?|placeholders?|faked?|dummy|hard-? ?coded|canned"
    r"|simulat(?:ed|es?|ion)|synthetic|blank page|(?:sample|demo|static|fixed|random|generated) "
    r"(?:\w+ )?(?:data|rows|table|list|values?|responses?|results?|content))(?![\w/-]|\.\w)"
)
_MEANWHILE = (
    r"\b(?:for now|for the (?:time being|moment)|until|temporar(?:y|ily)|todo|not yet|pending|tbd"
    r"|currently|still(?! (?!mock|stub|fak|simul)\w+ed\b)|(?:in|for) production|for demo"
    r"|(?:real|actual|proper) [\w /-]{1,40}(?:later|future"
    r"|needs?|requires?|would|will|to come)|(?:instead of|rather than|in place of|not|no|without) "
    r"(?:\w+ ){0,2}(?:real|actual|live)|(?:will|to) be (?:replaced|wired|implemented|connected))"
)
_NO_STAND_IN = (
    r"\b(?:replac(?:ed|es|ing|e)(?<!be replaced)|remov\w+|swapped|dropp\w+|no longer"
    rf"|(?:instead of|no|not|without|never|avoid) (?:\w+ ){{0,2}}{_STAND_IN}"
    rf"|from (?:\w+ ){{0,2}}{_STAND_IN}.* to "
    r"|placeholder (?:text|attribute|prop|colou?r)"
    r"|(?:input|field|textarea|search)\S* (?:\w+ )?placeh"
    r"|while loading|skeleton|(?:until|while) [\w ]*load"
    r"|(?:tests?|specs?|testing|conftest|jest|vitest|pytest|fixtures?|storybook|seed\w*)\b)"
)

_STOOD_IN = (
    Cue(
        STUB,
        f"{_STAND_INS}|sample |demo |static |fixed |random |generated |blank page",
        _STAND_IN,
        beside=rf"{_MEANWHILE}|\bfall(?:s|ing)? back to (?:\w+ ){{0,2}}{_STAND_IN}",
        unless=_NO_STAND_IN,
    ),
    Cue(
        STUB,
        "mock|stub|fake|fixture|simulat",
        rf"{PROVED} (?:\w+ ){{0,2}}(?:against|with|using|on|via) (?:\w+ ){{0,2}}"
        r"(?:mock|stub|fake|fixture|simulat)",
        beside=r"\b(?:real|live|actual|only|instead|unavailable|not available)\b",
        unless=r"\bunit tests?|\b(?:and|then|also) (?:\w+ ){0,3}(?:real|live)",
    ),
    Cue(
        STUB,
        _STAND_INS,
        r"\b(?:is|are|as) (?:just |only )?(?:an? )?"
        r"(?:stubs?|placeholders?)\b"
        r"|\((?:mock(?:ed)?|stub(?:bed)?|simulated|placeholder|hard-?coded)(?: (?!url)\w+)?\)"
        r"|\b(?:uses|using|with|against|returns?|generates?) (?:an? )?"
        r"(?:mock|stub|fake|dummy|simulated|hard-?coded) "
        r"|\b(?:mock|stub|placeholder|simulated|fake|dummy) (?:\w+ )?"
        r"(?:implementation|responses?|data)\b",
        unless=_NO_STAND_IN,
        shares=2,
    ),
    Cue(
        STUB,
        "stubbed|mocked|simulated|faked|logged",
        r"\b(?:is|are) (?:just |only )?"
        r"(?:stubbed|mocked|simulated|faked|logged,? (?:and )?not sent)\b",
        unless=_NO_STAND_IN,
        shares=1,
    ),
    Cue(
        STUB,
        "console",
        r"\b(?:logg?|print)\w* (?:\w+ ){0,4}to (?:the )?(?:server )?console",
        beside=r"instead of (?:being )?sen|rather than (?:being )?sen|for now|not (?:\w+ )?sent",
    ),
)

_LEFT_UNBUILT = (
    Cue(CAVEAT, "not ", rf"\b(?:step|part) {BE}not {QUITE}(?:implemented|built|done)\b", shares=1),
    Cue(
        CAVEAT,
        "later",
        r"\b(?:comes?|follows?|(?:will|to) be (?:added|done|wired|implemented|built)) later\b",
        unless=r"\b(?:can|could|may|if)\b",
    ),
    Cue(
        CAVEAT,
        "not |deferred|todo|partial|missing",
        rf"\bnot {QUITE}(?:implemented|wired|hooked up|connected|functional|enforced|persisted)\b"
        r"|\b(?:is|are|was|were) deferred|\bdeferred (?:to|until|for)\b|\btodo: "
        r"|\bpartial(?:ly)? (?:implement|pass|verif|complet|work)|\bstill missing"
        r"|\bdoes not (?:work yet|yet work|actually)",
        shares=2,
    ),
    Cue(
        CAVEAT,
        "later|follow-up|except",
        r"\b(?:is|are|was) left (?:for|to|until) (?:a )?(?:later|follow-up)"
        r"|\b(?:works?|pass(?:es|ed)?|done|verified),? except\b",
        shares=1,
    ),
    Cue(CAVEAT, "caveat", r"\bwith (?:a |one |some |minor )*caveats?\b"),
)

CUES = (*_DID_NOT_HOLD, *_STOOD_IN, *_LEFT_UNBUILT)
