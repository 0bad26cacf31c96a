"""Which commands of a line are the check, so that their failure must be the line's."""

import re

from passdown.store.model.shell.programs import Purpose, is_quiet, purpose
from passdown.store.model.shell.syntax import Phrase


def at_stake(line: Phrase) -> dict[Phrase, Purpose]:
    """The rest prepare, tidy up, or feed an assertion, and may fail in silence."""
    phrases = list(line.walk())
    piped = {stage for phrase in phrases if phrase.kind == "|" for stage in phrase.parts[1:]}
    conditions = [loop.parts[0] for loop in phrases if loop.kind in ("while", "until")]
    waits = {p for part in conditions for p in part.walk() if purpose(p.words) < Purpose.TESTS}
    functions = {phrase.words[0] for phrase in phrases if phrase.kind == "function"}
    commands = {
        phrase: purpose(phrase.words, phrase in piped)
        for phrase in phrases
        if phrase.kind == "command"
        and phrase not in waits
        and functions.isdisjoint(phrase.words[:1])
    }
    serious = {command: why for command, why in commands.items() if why >= Purpose.CHORE}
    helpers = {helper for phrase in phrases for helper in _helpers(phrase, commands)}
    helpers |= _helpers_by_order(commands)
    main = {c: why for c, why in serious.items() if why > Purpose.CHORE and c not in helpers}
    return main or dict(list(serious.items())[-1:])


def _helpers(phrase: Phrase, commands: dict[Phrase, Purpose]) -> list[Phrase]:
    """The commands that this phrase shows to serve others."""

    def within(parts: list[Phrase], most: Purpose) -> list[Phrase]:
        return [p for part in parts for p in part.walk() if p in commands and commands[p] <= most]

    match phrase.kind:
        case "&" | "command":  # A server, or a substitution.
            return within(phrase.parts, Purpose.PROGRAM)
        case "if" | "||":  # A question.
            return within(phrase.parts[:1], Purpose.PROBE)
        case "&&" if all(commands.get(p, 0) <= Purpose.CHORE for p in phrase.parts[1].walk()):
            return within(phrase.parts[:1], Purpose.PROBE)
        case "|":  # What a later stage judges. Tests judge themselves, unless that is strict.
            judges = [
                at
                for at, p in enumerate(phrase.parts)
                if commands.get(p, Purpose.PROGRAM) >= Purpose.PROBE
            ]
            if judges:
                is_judged = _is_strict(phrase.parts[judges[-1]].words)
                return within(
                    phrase.parts[: judges[-1]], Purpose.TESTS if is_judged else Purpose.PROGRAM
                )
    return []


def _helpers_by_order(commands: dict[Phrase, Purpose]) -> set[Phrase]:
    """Whatever comes before tests, writes what a probe reads, or follows the last `status=$?`."""
    helpers: set[Phrase] = set()
    probed: set[str] = set()
    saves = [at for at, command in enumerate(commands) if _saves_status(command)]
    tests_follow = False
    for at, (command, why) in reversed(list(enumerate(commands.items()))):
        is_cleanup = bool(saves) and at > saves[-1] and why is Purpose.PROGRAM
        if why is Purpose.TESTS:
            tests_follow = True
        elif (
            (tests_follow and not _is_named_a_check(command))
            or is_cleanup
            or probed.intersection(command.writes)
        ):
            helpers.add(command)
        if why is Purpose.PROBE:
            probed.update(command.words)
    return helpers


def _saves_status(command: Phrase) -> bool:
    return any(re.fullmatch(r"\w+=\$(?:\?|\{PIPESTATUS.*)", word) for word in command.words)


def _is_strict(words: list[str]) -> bool:
    """Plain `grep` mostly picks lines to show. `grep -q` and `diff` can only mean to judge."""
    return is_quiet(words) or words[:1] in (["diff"], ["cmp"])


def _is_named_a_check(command: Phrase) -> bool:
    return bool(re.search(r"\b(?:check|verify|lint|smoke)\b", " ".join(command.words[:3])))
