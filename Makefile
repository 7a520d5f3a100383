PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt

.PHONY: demo serve test lint

demo: .venv/.installed
	$(BIN)/songform demo --port $(PORT)

serve: .venv/.installed
	$(BIN)/songform serve --port $(PORT)

test: .venv/.installed-test
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

# libfmp is the tests' numerical oracle. Its own dependencies are large, and the part that we load needs none of them.
.venv/.installed-test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[test]'
	$(INSTALL) --no-deps libfmp==1.3.0
	touch $@ .venv/.installed

.venv/.installed-lint: .venv/.installed-test
	$(INSTALL) -e '.[lint]'
	touch $@
