PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark lock

demo: .venv/installed
	$(BIN)/psetkit demo

test: .venv/installed .venv-colab/installed .venv-colab-old/installed
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: .venv/installed
	$(BIN)/python benchmarks/run.py

lock: .venv/installed
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.txt

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "psetkit needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --requirement requirements.txt --editable .
	$(BIN)/python -m compileall -q src
	touch $@

# Only what Colab ships, in current and in old versions. The tests run the solved homework in both.
.venv-colab/installed: LIBRARIES = --constraint requirements.txt ipykernel matplotlib numpy pandas scipy seaborn sympy
.venv-colab-old/installed: LIBRARIES = --requirement tests/colab-old.txt
.venv-%/installed: .venv/installed tests/colab-old.txt
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --compile-bytecode $(LIBRARIES)
	touch $@
