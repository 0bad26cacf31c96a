"""The commands of a shell script, and whether each can make the script fail."""

import re

from msgspec import Struct
from tree_sitter import Node

from passdown.evidence.diffs.syntax import field, line_of, parse, parts, text_of

MAX_SHELL = 20_000  # The grammar is slow to recover from errors in a longer script.
_IDLE = re.compile(
    r"(?:true|:|echo|printf|cd|set|export|source|\.|mkdir|rm|cp|mv|sleep|trap|pwd|ls|cat|tee|tail"
    r"|head|touch|chmod|shift|local|wait|kill|pushd|popd|read|unset|command -v|which)(?: |$)"
    r"|(?:exit|return)(?: 0)?$"
)
_FAILS = re.compile(r"\b(?:exit|return) +[^0\s]|\b(?:false|die|fail\w*(?![\w=+]))\b")
_SUCCEEDS = re.compile(r"\bexit(?: 0)?\s*(?:$|[;}])", re.MULTILINE)
_RUNNERS = {"pytest", "python", "python3", "node", "npm", "npx", "go", "cargo", "diff", "jest"}
_SEQUENCES = {"program", "compound_statement", "subshell", "do_group", "else_clause"}


class Step(Struct, frozen=True):
    words: tuple[str, ...]
    line: int
    text: str
    decides: bool


def steps_of(script: str) -> list[Step]:
    reader = _Reader(script)
    try:
        if root := parse(script, "bash"):
            reader.read(root, True, True)
    except RecursionError:
        return []
    return reader.steps


class _Reader:
    def __init__(self, script: str) -> None:
        self.steps: list[Step] = []
        self._script = script.encode()
        self._stops_at_errors = bool(re.match(r"#!.* -\w*e", script))
        self._pipefail = "pipefail" in script
        self._is_over = bool(re.search(r"""trap +["']exit 0["']""", script))
        self._functions: dict[str, bool] = {}
        """Whether each can fail the script by itself, wherever it is called."""
        self._variables: dict[str, str] = {}

    def read(self, node: Node, heard: bool, is_last: bool) -> None:
        """`heard`: a failure here is not caught. `is_last`: its status is also the one reported."""
        children = parts(node)
        if node.type in ("command", "test_command"):
            self._command(node, heard and (is_last or self._stops_at_errors))
        elif node.type in _SEQUENCES:
            self._sequence(children, heard, is_last)
        elif node.type == "list":
            left, right = children[0], children[-1]
            if any(child.type == "||" for child in node.children):
                accepts_status = re.match(r"(?:\[|test ).*\$\?", text_of(right))
                fails = self._may_fail(right) and not accepts_status
                self.read(left, heard and fails, True)
            else:
                self.read(left, heard and (is_last or bool(_SUCCEEDS.search(text_of(right)))), True)
            was_over = self._is_over
            self.read(right, heard, is_last)
            self._is_over = was_over
        elif node.type == "pipeline":
            for child in children:
                self.read(child, heard and (self._pipefail or child == children[-1]), is_last)
        elif node.type == "if_statement":
            self._branch(node, heard, is_last)
        elif node.type == "function_definition":
            can_fail = self._may_fail(node) and "return" not in text_of(node)
            self._functions[text_of(field(node, "name"))] = can_fail
            was_over = self._is_over
            self.read(children[-1], True, True)
            self._is_over = was_over
        else:
            if node.type == "variable_assignment":
                self._variables[text_of(field(node, "name"))] = text_of(field(node, "value"))
            for child in children:
                self.read(child, heard, is_last)

    def _sequence(self, nodes: list[Node], heard: bool, is_last: bool) -> None:
        for node, following in zip(nodes, [*nodes[1:], None], strict=False):
            in_background = node.next_sibling is not None and node.next_sibling.type == "&"
            is_read = bool(following and "$?" in text_of(following) and self._may_fail(following))
            is_reported = is_read or text_of(following) == "exit" or (is_last and not following)
            self.read(node, heard and not in_background, is_reported)

    def _branch(self, node: Node, heard: bool, is_last: bool) -> None:
        condition, *body = parts(node)
        rest = "\n".join(map(text_of, body))
        self.read(condition, heard and (self._may_fail(node) or bool(_SUCCEEDS.search(rest))), True)
        was_over = self._is_over
        self._sequence(body, heard and text_of(condition) != "false", is_last)
        self._is_over = was_over

    def _may_fail(self, node: Node) -> bool:
        """Whether the code exits with a failure, or notes one down that is looked at later."""
        code = re.sub(r"(?:echo|printf) [^;\n}]*", "", text_of(node))
        if _FAILS.search(code) or code.startswith(("[", "test ")):
            return True
        rest = self._script[node.end_byte :].decode(errors="replace")
        for name in re.findall(r"(\w+)(?:\+?=|\+\+)", code):
            use = rf"(?:\b(?:exit|return|test|if)\b|\[|\(\().*\b{name}\b"
            first = re.search(rf"(?m)(^{name}=0|^exit 0)|{use}", rest)
            if first and not first[1]:
                return True
        return False

    def _command(self, node: Node, decides: bool) -> None:
        text = " ".join(text_of(node).replace("\\\n", " ").split())
        if option := re.match(r"set ([-+])(?:\w*e|o errexit)", text):
            self._stops_at_errors = option[1] == "-"
        if not _IDLE.match(text):
            spelled = re.sub(r"\$\{?(\w+)\}?", lambda m: self._variables.get(m[1], m[0]), text)
            words = tuple(re.sub(r"""["']|^exec |\$@""", "", spelled[:2000]).split())
            if node.parent and node.parent.type == "negated_command" and decides:
                is_condition = node.parent.parent and node.parent.parent.type == "if_statement"
                words = words if is_condition else ("!", *words)
            program = "".join(words[:1])
            is_faked = program in self._functions and program in _RUNNERS
            decides = decides or self._functions.get(program, False)
            decides = decides and not self._is_over and not is_faked
            self.steps.append(Step(words, line_of(node), text, decides))
        if (text.startswith("exec ") and ">" not in text) or re.fullmatch(r"exit(?: 0)?", text):
            self._is_over = True
