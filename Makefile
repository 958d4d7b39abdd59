# Every target works in its own environment. To choose the Python: make test PYTHON=python3.13
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL ?= $(BIN)/python -m pip install

.PHONY: demo test test-nbgrader lint lint-js docs figures lab notebooks bench calibrate

demo: $(VENV)/.has-base
	$(BIN)/bayes-linreg check diabetes --standardize --out results

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

test-nbgrader: $(VENV)/.has-test $(VENV)/.has-nbgrader
	$(BIN)/python -m pytest -m nbgrader tests/grading/test_nbgrader.py

lint: $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m docs.site.validate

lint-js: node_modules/.package-lock.json
	npx biome ci --error-on-warnings
	npx tsc

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --no-audit --no-fund

docs: $(VENV)/.has-docs node_modules/.package-lock.json
	$(BIN)/python -m docs.site.gather build/source
	$(BIN)/python -m sphinx --quiet --conf-dir docs/site build/source build/html $(ARGS)
	$(BIN)/python -m docs.site.links build/html
	@echo "Open build/html/index.html"

figures: $(VENV)/.has-base
	$(BIN)/python figures/draw.py
	$(BIN)/python -m docs.site.draw

lab: $(VENV)/.has-notebooks
	$(BIN)/jupyter lab notebooks

notebooks: $(VENV)/.has-test
	$(BIN)/python notebooks/run.py $(ARGS)

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.races $(ARGS)

calibrate: $(VENV)/.has-base
	$(BIN)/python -m benchmarks.calibrate $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: pass PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet --editable ".$(if $(filter base,$*),,[$*])"
	@touch $@
