"""What a command is there for, as far as its words tell."""

import re
from enum import IntEnum
from itertools import dropwhile

from passdown.store.model.shell.syntax import Phrase, parse

SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}
ASSIGNMENT = r"(?s)(\w+)=(.*)"
_NEVER_FAIL = "true|:|echo|printf|pwd|date|sleep|whoami|set|export|local|unset|trap|wait|disown"
_FILTERS = "cat|cut|head|sed|sort|tail|tee|tr|uniq|wc|awk|less|more|nl|tac|rev|fold|column|ts"
_PLUMBING = (
    r"cd|pushd|popd|\.|source|ls|rm|rmdir|mkdir|mktemp|cp|mv|ln|touch|chmod|tar|find|stat|du|df|ps"
    "|kill|pkill|killall|pgrep|lsof|fuser|git|jq|seq|read|which|type|command|env|printenv|uname|id"
    "|hostname|ulimit|umask|shopt|nvm|conda|clear|yes|tree|file|dirname|basename|realpath|xargs"
    "|false|exit|return|break|continue|exec"
)
_PROBES = r"test|\[\[?|[ef]?grep|rg|diff|cmp|curl|wget|nc|pg_isready"
_WRAPPERS = "env|command|builtin|exec|time|timeout|nice|nohup|sudo|stdbuf|xvfb-run|xargs|npx|uvx"
_INTERPRETERS = r"python[\d.]*|node|deno|ruby|perl|php|tsx|ts-node|(?:ba|da|z|k)?sh|source|\."
_TASK_RUNNERS = "npm|pnpm|yarn|bun|make|just|task|rake|go|cargo|uv|poetry|pipenv|bundle|dotnet"
_TEST_RUNNERS = (
    "pytest|unittest|tox|nox|jest|vitest|mocha|ava|bats|prove|rspec|phpunit|ctest|nextest"
)
_TEST_WORDS = {"t", "test", "tests", "runtests", "spec", "specs", "e2e"}
_CHORE_WORDS = (
    "setup|init|install|ci|sync|build|migrate|seed|reset|start|serve|server|runserver|dev|up"
    "|stop|down|clean|cleanup|teardown|logs|activate"
)


class Purpose(IntEnum):
    NOTHING = 0  # It always succeeds.
    PLUMBING = 1  # `cd`, `rm`, `ls`.
    CHORE = 2  # It sets up or tears down.
    PROBE = 3  # `grep`, `test`, `curl`: an assertion, or a mere question.
    PROGRAM = 4  # Any other.
    TESTS = 5


def read(line: str) -> Phrase:
    """The line, with what it hands to `sh -c` or `eval` read too."""
    tree = parse(line)
    for phrase in tree.walk():
        if phrase.kind == "command" and (script := _script(phrase)):
            phrase.kind, phrase.words, phrase.parts = "sh", script[0], [parse(script[1])]
    return tree


def bare(words: list[str]) -> list[str]:
    """The command itself, without its variables, `timeout 5` and the like."""
    words = list(dropwhile(lambda word: re.fullmatch(ASSIGNMENT, word), words))
    if words and re.fullmatch(_WRAPPERS, name_of(words[0])) and words[1:2] != ["-v"]:
        return bare(list(dropwhile(lambda word: re.match(r"[-\d{]", word), words[1:]))) or words
    return words


def name_of(program: str) -> str:
    """`/bin/true` is `true`, but `./true` is the project's own."""
    return re.sub(r"^(?:/usr)?/bin/", "", program)


def script_of(words: list[str]) -> str:
    """What a bare command runs: the `x.py` of `python -u x.py`, or else its program."""
    is_interpreter = re.fullmatch(_INTERPRETERS, words[0].rpartition("/")[2])
    operands = [word for word in words[1:] if not word.startswith("-")]
    return operands[0] if is_interpreter and operands else words[0]


def purpose(words: list[str], piped: bool = False) -> Purpose:
    """`piped` says that it reads another command's output."""
    if not (words := bare(words)):
        return Purpose.NOTHING
    name, arguments = name_of(words[0]), " ".join(words[1:])
    asserts = {"git": r"--exit-code|--quiet|\bgrep\b", "jq": r"(^| )-\w*e", "awk": r"\bexit\b"}
    if re.fullmatch(_PROBES, name) or (name in asserts and re.search(asserts[name], arguments)):
        return Purpose.PLUMBING if piped and _keeps_most_lines(words) else Purpose.PROBE
    if re.fullmatch(_NEVER_FAIL, name) or (piped and re.fullmatch(_FILTERS, name)):
        return Purpose.NOTHING
    if name == "find" and "-exec" in words and ";" in words:
        return Purpose.NOTHING  # It drops the status of what it runs.
    if name == "make" and any(re.fullmatch(r"-[ks]*i[ks]*|--ignore-errors", w) for w in words):
        return Purpose.NOTHING
    by_name = _purpose_by_name(words)
    if name in (".", "source"):
        return Purpose.TESTS if by_name is Purpose.TESTS else Purpose.PLUMBING
    return Purpose.PLUMBING if re.fullmatch(f"{_PLUMBING}|{_FILTERS}", name) else by_name


def runs_no_test(words: list[str]) -> bool:
    """Whether a test runner is asked only for its tests' names, its version or its help."""
    idle = "--collect-only|--co|--fixtures|--list|-list|--listTests|--no-run|--version|--help"
    is_runner = any(re.fullmatch(f"(?:.*/)?(?:{_TEST_RUNNERS})|test", word) for word in words)
    return is_runner and any(re.fullmatch(idle, word) for word in words)


def is_quiet(words: list[str]) -> bool:
    return any(re.fullmatch(r"-\w*q\w*|--quiet", word) for word in words)


def _keeps_most_lines(words: list[str]) -> bool:
    """`grep -v DEBUG` and `grep .` tidy the output, and assert next to nothing."""
    inverts = any(re.fullmatch(r"-\w*v\w*", word) for word in words) and not is_quiet(words)
    return words[0].endswith("grep") and (inverts or words[-1] in ("", "^", "$", ".*"))


def _purpose_by_name(words: list[str]) -> Purpose:
    script = script_of(words).rpartition("/")[2]
    tasks = [word for word in words[1:6] if re.fullmatch(r"[\w:][\w:-]*", word)]
    if (
        any(re.fullmatch(_TEST_RUNNERS, word) for word in [script, *tasks])
        and "install" not in tasks
    ):
        return Purpose.TESTS
    takes_tasks = re.fullmatch(rf"{_TASK_RUNNERS}|mvnw?|gradlew?|playwright|manage\.py", script)
    if not (takes_tasks or script in ("docker", "docker-compose", "pip", "pip3")):
        tasks = ["test"] if "--test" in words else []
    if "test" in tasks:
        return Purpose.TESTS
    # Code after `-c` or `-e` has no name.
    names = set(re.findall("[a-z0-9]+", " ".join([script * (" " not in script), *tasks]).lower()))
    if names.intersection(_CHORE_WORDS.split("|")):
        return Purpose.CHORE
    return Purpose.TESTS if names & _TEST_WORDS else Purpose.PROGRAM


def _script(command: Phrase) -> tuple[list[str], str] | None:
    """The words up to a script that the command runs, and that script."""
    words = command.words
    if words[:1] == ["eval"] and not command.parts:
        return [], " ".join(words[1:])
    if words[:1] == ["ssh"] and len(words) > 2 and " " in words[-1] and SHELLS.isdisjoint(words):
        return words[:-1], words[-1]
    for at, word in enumerate(words):
        if word.rpartition("/")[2] in SHELLS and words[0] not in ("echo", "printf"):
            options = list(dropwhile(lambda w: not re.fullmatch(r"-\w*c\w*", w), words[at:]))
            before = words[: len(words) - len(options)]
            if not all(re.fullmatch(r"[-+].*|pipefail|errexit", w) for w in before[at + 1 :]):
                return None
            script = options[1] if len(options) > 1 else command.stdin
            if script and word.rpartition("/")[2] in ("sh", "dash"):
                script = script.replace("&>", "& >")  # Where sh is dash, this starts a job.
            return ([*before, *options[:1]], script) if script else None
    return None
