"""The project's own test command, for features whose plan names none."""

import re
import shutil
from pathlib import Path

from passdown.evidence.runners.focus import package_scripts

_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
_PYTEST_FILES = (
    "pytest.ini",
    "conftest.py",
    "test_*.py",
    "test*/**/test_*.py",
    "test*/**/*_test.py",
)
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run"}
# Spellings of a command that run the same tests.
_SPELLING = r"^(?:(?:uv|poetry) run )?(?:\S*/)?(?:python[\d.]* -m )?|(?<= )run (?=test)| -[qv]+\b"


def project_test_command(root: Path) -> str | None:
    """None unless it is plain. A project in several languages must have a `make test`."""
    commands = [
        _pytest(root),
        _test_script(root),
        "cargo test" if (root / "Cargo.toml").is_file() else None,
        "go test ./..." if (root / "go.mod").is_file() else None,
    ]
    found = [command for command in commands if command]
    if len(found) == 1:
        return found[0]
    return "make test" if re.search(rb"(?m)^test *:(?!=)", _read(root / "Makefile")) else None


def is_project_test_command(line: str, root: Path) -> bool:
    own = project_test_command(root)
    return own is not None and re.sub(_SPELLING, "", line.strip()) == re.sub(_SPELLING, "", own)


def _pytest(root: Path) -> str | None:
    is_set_up = any(
        re.search(rb"(?m)^\[(?:tool[.:])?pytest", _read(root / name)) for name in _PYTEST_SETTINGS
    )
    if not (is_set_up or any(any(root.glob(pattern)) for pattern in _PYTEST_FILES)):
        return None
    # With `python -m`, a project that is not installed can be imported from its root.
    for folder in (".venv", "venv"):
        if (root / folder / "bin/pytest").is_file():
            return f"{folder}/bin/python -m pytest"
    for tool in ("uv", "poetry"):
        if b'name = "pytest"' in _read(root / f"{tool}.lock") and shutil.which(tool):
            return f"{tool} run python -m pytest"
    program, python = shutil.which("pytest"), shutil.which("python3")
    if program and python and Path(program).parent == Path(python).parent:
        return "python3 -m pytest"
    return "pytest" if program else None


def _test_script(root: Path) -> str | None:
    script = package_scripts(_read(root / "package.json")).get("test")
    if not script or "no test specified" in script:  # As `npm init` leaves it.
        return None
    manager = next((name for lock, name in _LOCKS.items() if (root / lock).is_file()), "npm")
    return f"{manager} test" if shutil.which(manager.split()[0]) else "npm test"


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""
