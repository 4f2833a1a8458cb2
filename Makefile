PYTHON ?= python3
PORT ?= 8000
CHECKER ?= $(or $(OBSERVATORY_CHECKER),MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli)
# Many tests wait on other processes, so three workers keep two cores busy. 0 runs them in one process.
WORKERS ?= 3
# These hold the locks, the raw SQL, the indexes and the queries whose results could differ between the databases.
DIFFERS := $(addprefix tests/observatory_app/,storage upkeep jobs api/test_listing.py record/test_odd_input.py) \
	tests/timeline_app $(addprefix tests/observatory_site/server/,test_setup.py test_durability.py) \
	tests/observatory_site/pages/explain/test_search.py tests/releases/test_stores.py
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder

# Compiled modules save a second for each process that the tests start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run demo meaning model test test-slow test-postgres test-release test-instrumentations test-model bench lint

run: .venv/.installed
	@$(BIN)/observatory serve --port $(PORT)

demo: .venv/.installed
	@$(BIN)/observatory serve --port $(PORT) --demo

meaning: .venv/.installed-meaning
	@OBSERVATORY_CHECKER=$(CHECKER) $(BIN)/observatory serve --port $(PORT) $(ARGS)

model:
	@PYTHON=$(PYTHON) scripts/setup-model --serve $(MODEL)

test: .venv/.installed-dev
	$(PYTEST) -m 'not slow and not release' $(ARGS)

test-slow: .venv/.installed-dev
	$(PYTEST) -m 'slow and not release' $(ARGS)

test-postgres: .venv/.installed-dev
	.ci/with-postgres $(PYTEST) -m 'not release' -k 'not 0edb2f6' --ignore tests/observatory_app/upkeep/imports $(DIFFERS) $(ARGS)

test-release: .venv/.installed-dev
	$(PYTEST) -m release $(ARGS)

test-instrumentations: .venv/.installed-dev
	$(BIN)/pytest tests/instrumentations/test_*.py $(ARGS)

test-model: .venv/.installed-dev .venv/.installed-meaning
	PYTHON=$(PYTHON) scripts/setup-model
	PYTHON=$(PYTHON) scripts/setup-model --tools
	$(BIN)/pytest tests/model/test_*.py $(ARGS)

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks.speed $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --strict --config-file= clients/python/src clients/python/examples
	PYTHONPATH=clients/python/src $(BIN)/lint-imports --no-logo
	$(BIN)/django-admin makemigrations --check --dry-run --settings tests.settings --pythonpath .

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Observatory needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev,postgres]'
	@touch $@ .venv/.installed

# Where pip's index has no CPU build of PyTorch, uv gets it from PyTorch's own.
.venv/.installed-meaning: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing what reads for meaning, about 1.2 GB…"
	$(INSTALL) --editable '.[meaning]' 2>/dev/null || { $(INSTALL) uv && $(BIN)/uv pip install --python $(BIN)/python \
		--torch-backend cpu --constraint constraints.txt --editable '.[meaning]'; }
	@touch $@ .venv/.installed
