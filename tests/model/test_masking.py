import pytest

from passdown.store.model.masking import MASK, find_secret, mask

# Put together here, so that secret scanners do not take this file for a leak.
BODY = "a1B2c3D4" * 5


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("key {}", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("token is {}", "ghp_" + BODY),
        ("use {} now", "sk-ant-api03-" + BODY),
        ("{}", "xoxb-" + BODY),
        ("{}", f"eyJ{BODY}.{BODY}.{BODY}"),
        ("postgresql://app:{}@db/app", "hunter2"),
        ("redis://:{}@db", "p@ss"),
        ("API_KEY={} pytest", "hunter"),
        ("export DB_PASSWORD='{}'", "two words"),
        ("deploy --api-token {}", "hunter"),
        ('{{"password": "{}"}}', "hunter2hunter"),
        ("curl -H 'Authorization: Bearer {}' x", "abcdef123"),
        ("curl -u admin:{} x", "hunter"),
        ("{}", f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_a_secret_is_masked_and_the_rest_is_kept(template, secret):
    assert mask(template.format(secret)) == template.format(MASK)
    assert find_secret("first line\n" + template.format(secret))[0] == 2
    assert find_secret(template.format(MASK)) is None


@pytest.mark.parametrize(
    "text",
    [
        "the token: expired, so the password reset fails",
        "API_KEY=$API_KEY pytest",
        "pytest tests/test_password.py -k token",
        "llm --max-tokens 200",
        "task-list-with-a-very-long-name-indeed",
        "https://example.com:8080/a@b",
        "assert token == expected",
        "it adds an Authorization: Bearer header",
        "commit 3f2a9c1d3f2a9c1d3f2a9c1d3f2a9c1d3f2a9c1d",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text
    assert find_secret(text) is None
