import pytest

from passdown.evidence.diffs.tokens import literals, tokens_of


@pytest.mark.parametrize(
    "text", ["throws(f, /too long/)", "throws(f, { message: /too long/i })", "f(a && /too long/)"]
)
@pytest.mark.parametrize("gap", ["", "   ", "\n    ", " // Why.\n\t", " /* Why. */\n"])
def test_a_regular_expression_is_one_literal_wherever_the_line_breaks(text, gap):
    tokens = tokens_of(text.replace(" /", f"{gap}/"), "javascript")
    assert (tokens, literals(tokens)) == (tokens_of(text, "javascript"), ('"too long',))


def test_a_division_is_no_regular_expression():
    assert tokens_of("f(a\n    / b / c)", "python") == tuple("f(a/b/c)")
    assert tokens_of("f(a / b / c)", "javascript") == tuple("f(a/b/c)")
