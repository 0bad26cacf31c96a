"""Runs the examples on a page of the manual, and holds what they print against what it shows.

A page is one shell script. Its `console` and `python` blocks run in order, and a block with a file
name as its title is written to that file. A command must exit 0, or as its `# exit N` comment says.

The lines under a command must be all that it prints, but for ids and times. A line of `...` stands
for any number of lines. Where a page shows nothing, the output is left out and is not compared.
A block that opens with `text title="passdown demo"` shows a stretch of what the demo prints.
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches

GAP = "..."
DEMO = "passdown demo"
BLOCK = re.compile(
    rf'^```(console|python|text title="{DEMO}"|(?:sh|html) title="([\w.]+)")\n(.*?)^```',
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
VARYING = {
    "TIME": r"\b\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:[\d.]+)?)?",
    "DURATION": r"\b\d+(\.\d+)? ?m?s( ago +|\b)",
    "ID": r"\b[0-9a-f]{7,64}\b|(?<=\d-)[0-9a-f]{6}\b",
}


@dataclass
class Step:
    command: str
    shown: str = ""
    offset: int = 0  # Where `shown` begins in the page.
    is_excerpt: bool = False

    @property
    def wanted_exit(self):
        comment = re.search(r"# exit (\d+)$", self.command)
        return int(comment[1]) if comment else 0


def steps_of(page):
    steps = []
    for block in BLOCK.finditer(page):
        language, file, text = block.groups()
        if file:
            steps.append(Step(f"cat > {file} <<'END_OF_FILE'\n{text}END_OF_FILE"))
        elif language == "python":
            steps.append(Step(f"{sys.executable} - <<'END_OF_EXAMPLE'\n{text}END_OF_EXAMPLE"))
        elif language == "console":
            for line in COMMAND.finditer(page, *block.span(3)):
                steps.append(Step(line[1], line[2], line.start(2)))
        else:
            once = f'echo "${{demo:=$({DEMO} 2>&1)}}"'
            steps.append(Step(once, text, block.start(3), is_excerpt=True))
    return steps


def run(steps, folder):
    """What each step printed, with stdout and stderr in the order that a terminal has them."""
    script = "".join(f"{step.command}\nprintf '\\0%s\\0' $?\n" for step in steps)
    output = subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        env=os.environ | {"PYTHONUNBUFFERED": "1", "USER": "dev", "GIT_AUTHOR_NAME": "dev"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout
    *fields, rest = output.replace(str(folder.parent), "/home/dev").split("\0")
    assert len(fields) == 2 * len(steps), f"The shell stopped early: {rest}"
    printed, exits = fields[::2], fields[1::2]
    for step, text, status in zip(steps, printed, exits, strict=True):
        assert int(status) == step.wanted_exit, f"exit {status}: {step.command}\n{text}"
    return printed


def refreshed(page, folder):
    """The page as it would be with today's output. That is the same page, unless it is stale."""
    steps = steps_of(page)
    for step, printed in reversed(list(zip(steps, run(steps, folder), strict=True))):
        if not step.shown:
            continue
        shown = step.shown.splitlines()
        if step.is_excerpt:
            lines = mended([GAP, *shown, GAP], printed.splitlines())[1:-1]
        else:
            lines = mended(shown, printed.splitlines())
        text = "".join(f"{line}\n" for line in lines)
        page = page[: step.offset] + text + page[step.offset + len(step.shown) :]
    return page


def mended(shown, printed):
    """The shown lines, made true. Gaps stay, and so do the ids and times of lines that hold."""
    if _agree(shown, printed):
        return shown
    lines = []
    matcher = SequenceMatcher(None, _steady(shown), _steady(printed), autojunk=False)
    for verdict, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        old, new = shown[old_start:old_end], printed[new_start:new_end]
        if verdict == "equal":
            lines += old
        elif GAP in old:
            for line in old:
                lines += [GAP] if line == GAP else get_close_matches(line, new, n=1)
        else:
            lines += new
    return lines if _agree(lines, printed) else printed


def _agree(shown, printed):
    pattern = "".join(
        r"(?:.*\n)*" if line == GAP else re.escape(f"{line}\n") for line in _steady(shown)
    )
    return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in _steady(printed))))


def _steady(lines):
    """The lines without what differs from run to run."""
    for name, pattern in VARYING.items():
        lines = [re.sub(pattern, name, line) for line in lines]
    return [line.rstrip() for line in lines]
