import pytest

from passdown.model.event import Custom
from passdown.model.masking import MASK, Masker
from tests.rules_support import screened
from tests.store.secrets.masking_corpus import INNOCENT, SECRETS

mask, find_secret = Masker().mask, Masker().find


@pytest.mark.parametrize(("template", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_a_secret_is_masked_and_the_rest_is_kept(template, secret):
    assert mask(template.format(secret)) == template.format(MASK)
    assert find_secret("first line\n" + template.format(secret))[0] == 2
    assert find_secret(template.format(MASK)) is None


@pytest.mark.parametrize("text", INNOCENT)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text
    assert find_secret(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "\x1b[1mAPI_KEY\x1b[0m=plumtree99",
        "API_KEY=plum\x1b[01;31m\x1b[Ktree\x1b(B\x1b[m99",
        "\x1b]8;;file:///a\x07API_KEY\x1b]8;;\x1b\\=plumtree99",
    ],
)
def test_terminal_codes_hide_nothing(text):
    assert mask(text) == f"API_KEY={MASK}"


@pytest.mark.parametrize(
    ("data", "stored"),
    [
        ({"password": 12345678}, {"password": MASK}),
        ({"secret": {"value": "quince", "n": 1}}, {"secret": {"value": MASK, "n": 1}}),
        ({"max_token": "4096", "token": "expired"}, {"max_token": "4096", "token": "expired"}),
        ({SECRETS[0][1]: 1, SECRETS[1][1]: 2}, {MASK: 1, f"{MASK} 2": 2}),
    ],
)
def test_in_data_the_key_tells_a_secret(data, stored):
    assert screened(Custom("x.a", data)) == stored
