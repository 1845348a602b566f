PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --constraint constraints.txt
INPUTS := pyproject.toml constraints.txt

.PHONY: demo install test lint bench reference

demo: .venv/.base ## Run the main job on the simulated market
	$(BIN)/qframe run strategies/eps_attention.toml

install: .venv/.all ## Install with every extra

test: lint ## Run the checks and the tests. Frameworks that crash together get a process each.
	$(BIN)/pytest -q -n 2 --dist loadfile --ignore tests/keras --ignore tests/torch_models
	$(BIN)/pytest -q tests/torch_models
	$(BIN)/pytest -q tests/keras

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.all .venv-peers/backtesters/.ready .venv-peers/qlib/.ready ## Measure qframe beside its baselines
	$(BIN)/python benchmarks/all.py

reference: .venv/.all ## Generate the reference and the schema from the classes
	$(BIN)/qframe plugins --markdown > docs/reference.md
	$(BIN)/qframe plugins --schema > docs/strategy.schema.json

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "qframe needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.base: $(INPUTS) | $(BIN)/python
	$(PIP) --editable .
	@touch $@

.venv/.all: $(INPUTS) | $(BIN)/python
	$(PIP) --editable '.[all,dev]'
	@touch $@ .venv/.base

.venv-peers/%/.ready: benchmarks/peers/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --requirement $<
	@touch $@
