"""Turns of phrase that the English cues share."""

BE = r"(?:(?:is|are|was|were|has|have|had|been|be|being|still|remains?|currently|also) )*"
QUITE = r"(?:(?:yet|been|be|\w+ly|live|re|end-to-end|browser|e2e|runtime|device)[ -])*"
PROVED = r"\b(?:verif|confirm|validat|check|pass|hold|accept|mark|test|complet|look)\w*"
_MARKED = (
    r"(?<!can )(?<!to )\b(?:mark|flipp?|flagg?|sett?|count|accept|treat|consider)(?:ed|ing)?\b"
)
AS_PASSING = (
    rf"{_MARKED}[^.;]{{0,40}}\b(?:pass(?:es|ed|ing)?|(?<!already )done|complete|true|verified)\b"
)
