PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PYTEST := $(BIN)/python -m pytest -n 2
WITH_NODE := PATH="$(abspath $(BIN)):$$PATH"

.PHONY: demo test test-slow lint

demo: $(VENV)/installed
	$(BIN)/senolab demo

test: $(VENV)/installed-for-tests
	$(PYTEST) --dist loadfile -m "not slow"
	$(WITH_NODE) node --test tests/review/js/*.test.js

test-slow: $(VENV)/installed-for-tests
	$(PYTEST) --dist worksteal -m slow

lint: $(VENV)/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(WITH_NODE) npx --yes oxlint@1.89.0 src/senolab/review/static tests/review/js

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(VENV)/installed-for-tests: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --no-compile -e ".[cluster,dicom,test,lint]"
	touch $@
