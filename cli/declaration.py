"""How a command is declared: its name, parameters, help and example, and the function to call.

The quick parser, click's commands, the MCP tools and `docs/commands.md` all come from this.
"""

from collections.abc import Callable
from typing import Any, Final, Literal

from msgspec import Struct

WORD: Final = "word"
TEXT: Final = "text"  # `-` stands for standard input.
PATH: Final = "path"  # Shells complete it. It is looked for only after -C has been applied.

# It takes a `Call` and the parameters' values by name. It returns the exit code, or None for 0.
Function = Callable[..., int | None]


class Integer(Struct, frozen=True):
    least: int | None = None


class Seconds(Struct, frozen=True):
    """A number above zero."""

    most: int | None = None


Choices = tuple[str, ...]
Kind = Literal["word", "text", "path", "file", "folder"] | Integer | Seconds | Choices


class Parameter(Struct, frozen=True):
    spelling: str  # An argument's name, or an option's flags, such as "-f --feature".
    help: str = ""
    kind: Kind = WORD
    metavar: str | None = None
    into: str = ""  # What the function calls it, if not as it is spelled.
    default: object = None
    show_default: bool = False
    required: bool = False
    repeats: bool = False
    hidden: bool = False
    mcp: bool = False  # Whether the MCP tool takes it. Required parameters need not say so.

    @property
    def name(self) -> str:
        return self.into or self.spelling.split()[-1].lstrip("-").replace("-", "_")

    @property
    def when_absent(self) -> object:
        return () if self.repeats else self.default


class Argument(Parameter, frozen=True):
    required: bool = True


class Option(Parameter, frozen=True):
    @property
    def flags(self) -> list[str]:
        return self.spelling.split()


class Flag(Option, frozen=True):
    default: object = False


# Every command takes these, before or after its name. They are the attributes of its `Call`.
COMMON_OPTIONS = (
    Option("-C", "Work in this folder.", metavar="DIR", into="folder"),
    Option("--session", "Act in this session.", metavar="S"),
    Flag("--json", "Print data, not text.", into="as_json"),
)


class Tool(Struct, frozen=True):
    """Offers a command over MCP. An agent pays for these words in every request: keep them few."""

    description: str = ""  # By default, the command's help.
    extra: tuple[Parameter, ...] = ()  # Parameters that the command line lacks.
    fixed: dict[str, object] = {}  # Values that keep the server from running any command.
    footnote: str = ""  # Follows the result, and says what `fixed` has skipped.
    read_only: bool = False


class Command(Struct, frozen=True):
    path: str  # As it is typed, such as "passdown feature add".
    help: str
    example: str
    parameters: tuple[Parameter, ...]
    function: Function
    options_first: bool = False  # From its first argument on, no word is an option.
    tool: Tool | None = None

    @property
    def common_options(self) -> list[Option]:
        """Those that it does not declare itself, with a meaning of its own."""
        own = {parameter.spelling for parameter in self.parameters}
        return [option for option in COMMON_OPTIONS if option.spelling not in own]


class Group:
    """Commands that share a first word, such as `feature`, or a heading in the main help."""

    def __init__(self, help: str, path: str = "passdown", example: str = "") -> None:
        self.help = help
        self.path = path
        self.example = example
        self.members: dict[str, Command | Group] = {}

    def group(self, name: str, help: str, *, example: str) -> "Group":
        group = Group(help, f"{self.path} {name}", example)
        self.members[name] = group
        return group

    def command(
        self,
        name: str,
        *parameters: Parameter,
        example: str,
        options_first: bool = False,
        tool: Tool | None = None,
    ) -> Callable[[Function], Function]:
        """Declares the decorated function as a command, with its docstring as the help."""

        def declare(function: Function) -> Function:
            path, help = f"{self.path} {name}", function.__doc__ or ""
            self.members[name] = Command(
                path, help, example, parameters, function, options_first, tool
            )
            return function

        return declare


class Parsed(Struct):
    """A command line, as either parser reads it."""

    command: Command
    values: dict[str, Any]  # For each of the command's parameters.
    common: dict[str, Any]  # For those of the common options that were given.
