PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/core
	$(BIN)/digesta demo

# Compiling first spares each test process from doing it.
test: .venv/everything
	$(BIN)/python -c "import digesta.estimator; digesta.estimator.prepare()"
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

.venv/everything: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable ".[cluster,dev,neural]"
	touch $@ .venv/core
