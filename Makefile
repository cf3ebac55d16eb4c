# Every target sets up what it needs. Choose another Python with `make test PYTHON=python3.13 VENV=.venv-3.13`.
PYTHON ?= python3
VENV ?= .venv
CONFIG ?= stop
ARGS ?=

BIN := $(abspath $(VENV))/bin
PEERS := $(VENV)-peers
LOWEST := $(VENV)-lowest
# The pinned torch goes only into a venv that has none, such as one made here. CI sets PIN itself.
PIN ?= $(shell $(BIN)/python -m pip show --quiet torch 2> /dev/null || echo -c constraints.txt)
INSTALL = -m pip install --disable-pip-version-check $(PIN)
PROJECT := pyproject.toml setup.py constraints.txt

.PHONY: train test test-quick test-lowest docs lint types bench wheel-check

# make train CONFIG=manaccia ARGS="--set seed=1"
train: $(VENV)/.installed
	$(BIN)/trevite train $(CONFIG) $(ARGS)

# make test ARGS=tests/envs
test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -n 2 $(ARGS)

# All but the tests that take more than about a second.
test-quick: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -n 2 -m "not slow" $(ARGS)

# The same tests, with each dependency at the lowest version that pyproject.toml allows.
# The newer packages in $(VENV) still announce their pytest plugins, which the older ones may lack.
test-lowest: export PYTEST_DISABLE_PLUGIN_AUTOLOAD := 1
test-lowest: $(LOWEST)/.installed
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/numba $(LOWEST)/bin/python -m pytest -p xdist -n 2 $(ARGS)

# The manual as a site with search, in build/docs. A broken link or docstring is an error.
docs: $(VENV)/.installed-dev
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env docs build/docs

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: $(VENV)/.installed-dev
	$(BIN)/python .ci/check_types.py

wheel-check: $(VENV)/.installed-dev
	.ci/check_wheel $(BIN)/python

# make bench ARGS="batch aec"
bench: $(PEERS)/.installed
	$(BIN)/python benchmarks/compare.py --peers $(PEERS)/bin/python $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: $(PROJECT) | $(BIN)/python
	$(BIN)/python $(INSTALL) -e .
	touch $@

$(VENV)/.installed-dev: $(PROJECT) | $(BIN)/python
	$(BIN)/python $(INSTALL) -e ".[dev]"
	touch $(VENV)/.installed $@

$(LOWEST)/.installed: $(PROJECT) | $(VENV)/.installed-dev
	.ci/layered_venv $(BIN)/python $(LOWEST)
	.ci/floors > $(LOWEST)/floors.txt
	$(LOWEST)/bin/python $(INSTALL) -c $(LOWEST)/floors.txt -e ".[serve,onnx,sweep]"
	touch $@

$(PEERS)/.installed: benchmarks/requirements.txt | $(VENV)/.installed
	.ci/layered_venv $(BIN)/python $(PEERS)
	$(PEERS)/bin/python $(INSTALL) -r benchmarks/requirements.txt
	touch $@
