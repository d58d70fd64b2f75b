PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
DEV_READY := .venv/dev-ready
NEW_TMUX := $(CURDIR)/.cache/clients/tmux/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run test lint test-agents test-new-tmux test-install test-race test-night snapshots screenshots bench fuzz guards tmux

run: tmux $(READY)
	@$(BIN)/sessionwatch demo

test: tmux $(DEV_READY)
	$(BIN)/pytest -q -n 4 --dist worksteal

lint: $(DEV_READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test-agents: tmux $(DEV_READY)
	tests/lab/install.sh 2.1.240
	$(BIN)/pytest -q -n 2 -m agents tests/lab

test-new-tmux: tmux $(DEV_READY)
	tests/lab/install.sh
	@test -x $(NEW_TMUX)/tmux || { echo 'this needs micromamba, to install tmux 3.6 or later' >&2; exit 1; }
	PATH="$(NEW_TMUX):$$PATH" $(BIN)/pytest -q -n 2 -m keys tests/lab

test-night: tmux $(DEV_READY)
	tests/lab/install.sh
	$(BIN)/pytest -q -n 4 --dist loadgroup -m night tests/lab

test-install: tmux $(DEV_READY)
	$(BIN)/pytest -q -m install tests/e2e

test-race: tmux $(DEV_READY)
	tests/lab/install.sh 2.1.240
	$(BIN)/pytest -q -m race tests/lab

snapshots: $(DEV_READY)
	$(BIN)/pytest -q tests/ui --snapshot-update

screenshots: tmux $(DEV_READY)
	$(BIN)/python -m screenshots.make

bench: tmux $(DEV_READY)
	tests/lab/install.sh
	exec $(BIN)/python -m benchmarks.run $(SCENES) $(LOADS)

guards: tmux $(DEV_READY)
	$(BIN)/python tools/guards.py $(PARTS)

fuzz: $(DEV_READY)
	$(PIP) 'atheris>=3,<4'
	$(BIN)/python -m benchmarks.fuzz $(TARGETS)

tmux:
	@command -v tmux >/dev/null || { echo 'tmux is missing; install it with `sudo apt install tmux` or `brew install tmux`' >&2; exit 1; }

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("sessionwatch needs Python 3.11 or later; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

$(READY): pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) -e .
	@touch $@

$(DEV_READY): pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) -e '.[dev]'
	@touch $@ $(READY)
