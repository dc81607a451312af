# Every target sets up what it needs in .venv. `run` and `install` need no torch.

PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# The install links each file by name, so it is stale once a folder's listing changes.
FOLDERS := $(shell find api app assets backend precompute -type d -not -name __pycache__)

.PHONY: run check test lint lock bench-class bench-commands bench bench-dashboard install install-train install-transformers install-dask install-dev

run: install  ## the dashboard; ARGS="runs/mine --port 8000" goes to `serve`
	$(BIN)/birth-of-bias serve $(ARGS)

check: lint  ## the linters and the unit tests, in under a minute
	$(BIN)/pytest -q -n 2 -m "not slow and not browser and not network" $(ARGS)

test: install-dev  ## ARGS goes to pytest
	@test -n "$$CHROMIUM$$(command -v chromium-headless-shell || command -v chromium || command -v chromium-browser)" \
		|| $(BIN)/playwright install chromium
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: install-dev node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p birth_of_bias
	$(BIN)/lint-imports
	$(BIN)/hadolint Dockerfile
	npm run --silent lint

bench: install-dev  ## CORPUS is a text file such as the demo's
	@test -n "$(CORPUS)" || { echo "Name a corpus: make bench CORPUS=people.txt.xz" >&2; exit 2; }
	$(BIN)/python benchmarks/training.py $(CORPUS)
	$(BIN)/python benchmarks/downstream.py
	$(BIN)/python benchmarks/transformer.py
	$(BIN)/python benchmarks/tokenising.py $(CORPUS)
	$(BIN)/python benchmarks/live.py $(CORPUS)
	$(BIN)/python benchmarks/whole_run.py $(CORPUS) --threads 2
	$(BIN)/python benchmarks/scale.py $(CORPUS)

bench-class: install-dev
	$(BIN)/python benchmarks/classroom.py

bench-commands: install-dev  ## with CORPUS, also on a study of ten times the words
	$(BIN)/python benchmarks/commands.py $(if $(CORPUS),--corpus $(CORPUS) --run runs/many-words)

bench-dashboard: install-dev
	$(BIN)/python benchmarks/dashboard.py

install: .venv/installed

install-train: .venv/installed .venv/installed-train

install-transformers: .venv/installed .venv/installed-transformers

install-dask: .venv/installed .venv/installed-dask

install-dev: .venv/installed .venv/installed-dev

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and \
		"Python 3.15 or later is needed. Name one: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt $(FOLDERS) | $(BIN)/python
	@echo "Installing into .venv. The first time takes a minute or two."
	$(PIP) --editable . --config-settings editable_mode=strict
	@touch $@

.venv/installed-train: EXTRAS := train
.venv/installed-transformers: EXTRAS := transformers
.venv/installed-dask: EXTRAS := dask
.venv/installed-dev: EXTRAS := transformers,dask,dev
.venv/installed-%: pyproject.toml constraints.txt | .venv/installed
	$(PIP) --editable ".[$(EXTRAS)]" --config-settings editable_mode=strict
	@touch $@

node_modules: package-lock.json
	npm ci --silent
	@touch $@

lock: install-dev  ## the versions and hashes that the Dockerfile and the Pages workflow install
	echo "setuptools>=77" | $(BIN)/uv pip compile --quiet --no-header --no-annotate --generate-hashes \
		--python-version 3.15 --python-platform linux --upgrade pyproject.toml - -o deploy/requirements.txt

include demo.mk
