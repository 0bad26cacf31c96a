PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FOLDERS := $(patsubst %/py.typed,%,$(wildcard */py.typed))

.PHONY: test lint types layers compiled demo stress test-agents bench docs

test: lint types layers compiled
	$(BIN)/pytest -q -n auto

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow an editable install's finder, so it reads the folders through links.
types: $(VENV)/installed
	mkdir -p $(VENV)/types/passdown
	for folder in $(FOLDERS); do ln -sfn "$(CURDIR)/$$folder" $(VENV)/types/passdown/$$folder; done
	MYPYPATH=$(VENV)/types $(BIN)/mypy --strict -p passdown

layers: $(VENV)/installed
	$(BIN)/lint-imports

# Where Python may not write bytecode, each of the tests' processes would compile the source anew.
compiled: $(VENV)/installed
	$(BIN)/python -m compileall -q $(FOLDERS)

demo: compiled
	$(BIN)/passdown demo

stress: compiled
	$(BIN)/pytest -q -n auto -m stress -rP --show-capture=stdout

test-agents: compiled
	$(BIN)/pytest -q -m agents tests/agents

bench: $(VENV)/installed
	$(BIN)/python -m benchmarks $(ARGS)

docs: compiled
	$(BIN)/python -m passdown.cli.reference > docs/commands.md
	$(BIN)/python -m passdown.agents.plugins
	$(BIN)/pytest -q -n auto tests/docs -k examples --refresh-docs

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
