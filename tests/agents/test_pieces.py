import json
import tomllib

import pytest
from hypothesis import given, strategies as st

from passdown.agents.setup import ArrayItem, Block, TomlServer, parse_settings
from passdown.model.errors import BadInput

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a/"\\{*é ', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner, max_size=3),
    max_leaves=8,
)
ITEM = ArrayItem("settings.json", {"x": [1]}, ("hooks", "Stop"))


@given(
    document=st.fixed_dictionaries(
        {},
        optional={
            "hooks": st.fixed_dictionaries({}, optional={"Stop": st.lists(values, max_size=2)}),
            "other": values,
        },
    ),
    indent=st.sampled_from([None, 2, 4, "\t"]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_removing_an_item_gives_back_the_same_bytes(document, indent, newline):
    text = json.dumps(document, indent=indent).replace("\n", newline)

    added = ITEM.add(text)

    assert json.loads(added)["hooks"]["Stop"][-1] == ITEM.value
    assert parse_settings("", added) == json.loads(added)
    assert ITEM.add(added) == added
    assert ITEM.remove(added, ITEM.found(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{\n  // mine\n  "a": 1 // why\n}\n',
        '{\n  "a": "http://x", /* b */\n  "hooks": {"Stop": [1,],},\n}',
        '{\n  "hooks": {\n    // none yet\n  }\n}',
    ],
)
def test_comments_and_trailing_commas_survive(text):
    added = ITEM.add(text)

    assert parse_settings("", added)["hooks"]["Stop"][-1] == ITEM.value
    assert ITEM.remove(added, ITEM.found(text)) == text


@pytest.mark.parametrize("text", ["{", '{"a" 1}', '{"a": 1 "b": 2}', "{,}", "{} x", "[" * 9999])
def test_broken_json_is_refused(text):
    with pytest.raises(BadInput):
        parse_settings("settings.json", text)


@given(lines=st.lists(st.sampled_from(["", "a", " "])), newline=st.sampled_from(["\n", "\r\n"]))
def test_removing_a_block_gives_back_the_same_bytes(lines, newline):
    text, block = newline.join(lines), Block("AGENTS.md", "rules\n")

    added = block.add(text)

    assert block.add(added) == added
    assert block.remove(added, ()) == text


def test_a_table_that_codex_put_between_our_marks_stays():
    server = TomlServer("config.toml", '[mcp_servers.passdown]\ncommand = "passdown"\n')
    text = server.add('model = "m"\n').replace(server.end, f"\n[tui]\nx = 1\n{server.end}")

    assert tomllib.loads(server.remove(text, ())) == {"model": "m", "tui": {"x": 1}}
