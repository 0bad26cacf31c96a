"""What every `Vendor` promises. Whole conversations through the hooks are in test_hooks.py."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, strategies as st

from passdown.agents.setup import Setup
from passdown.agents.vendors import TOOLS, vendor_named
from passdown.agents.vendors.vendor import Moment
from passdown.api import Caller

every_vendor = pytest.mark.parametrize("vendor", list(map(vendor_named, TOOLS)), ids=TOOLS)


@every_vendor
def test_its_variables_name_the_caller_even_inside_claude(vendor):
    outer = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "outer"}

    for chat in vendor.chat_variables:
        caller = Caller.from_environment(outer | {chat: "inner"})
        assert (caller.tool, caller.conversation) == (vendor.name, "inner")
    if vendor.mark_variable:
        assert Caller.from_environment({vendor.mark_variable: "1"}).tool == vendor.name
    assert Caller.from_environment({f"{vendor.name.upper()}_API_KEY": "x"}).tool is None


@every_vendor
def test_its_pieces_go_in_once_and_come_out_again(vendor):
    vendor.set_up(setup := Setup(vendor.name, vendor.hooks_file, lambda _: ""))

    assert {piece.path for piece in setup.hooks} == {vendor.hooks_file}
    for piece in setup.pieces(mcp=True):
        added = piece.add("")
        assert piece.is_in(added)
        assert piece.add(added) == added
        assert not piece.is_in(piece.remove(added, ()))


@every_vendor
@pytest.mark.parametrize("kind", ["start", "before", "stop"])
def test_it_reports_and_answers_each_moment_that_needs_an_answer(vendor, kind):
    assert kind in vendor.events.values()
    assert "hear this" in json.dumps(vendor.answer(Moment(vendor.name, kind, "a", {}), "hear this"))


@every_vendor
def test_no_field_of_the_wrong_type_upsets_it(vendor):
    keys = "cwd tool_input toolArgs tool_response toolResult tool_output error args workspace_roots"
    junk = st.sampled_from([None, 1, "x", "{", [], [1], {"command": 1, "llmContent": [1]}])
    tools = st.sampled_from(["Bash", "bash", "Shell", "run_shell_command", "Write", "apply_patch"])

    @given(st.dictionaries(st.sampled_from(keys.split()), junk), tools | junk)
    def read(payload, tool):
        payload |= dict.fromkeys(("tool", "tool_name", "toolName"), tool)
        for event in vendor.events:
            moment = vendor.moment(event, payload)
            assert moment is None or isinstance(moment.command + moment.output, str)
        assert vendor.moment("no such event", payload) is None

    read()


def test_no_vendor_imports_anything_heavy():
    program = (
        "import json, os, sys; known = set(sys.modules)\n"
        "from passdown.agents.vendors import TOOLS, vendor_named\n"
        "list(map(vendor_named, TOOLS))\n"
        "print([name for name in set(sys.modules) - known if not name.startswith('passdown')])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
