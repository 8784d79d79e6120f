PYTHON ?= python3
BIN := .venv/bin
IN_PARALLEL := -q -n auto --dist loadfile --no-loadscope-reorder

# What `make test-quick` runs. Add a file if it tests a pure core, and takes under five seconds.
QUICK := tests/checks \
	$(addprefix tests/records/test_, policies.py policy_laws.py lost_points.py remedies.py shares.py) \
	$(addprefix tests/lms/test_, roster.py workbooks.py downloads.py names.py) \
	$(addprefix tests/grading/test_, reconcile.py flow.py) \
	$(addprefix tests/parameters/test_, drawing.py filling.py) \
	$(addprefix tests/forms/test_, allotment.py origins.py across_forms.py) \
	tests/reports/test_key_alerts.py tests/authoring/test_closing.py tests/manual/test_pages.py
# These release, collect, grade in the sandbox and export.
QUICK += tests/test_api_example.py tests/lms/test_seams.py

.PHONY: install demo test test-quick test-slow test-lowest idioms lint benchmark lock

install: .venv/installed

demo: .venv/installed
	$(BIN)/psetkit demo

test: .venv/installed
	$(BIN)/psetkit environment
	$(BIN)/pytest $(IN_PARALLEL) -m "not slow"

test-quick: .venv/installed
	$(BIN)/psetkit environment
	$(BIN)/pytest $(IN_PARALLEL) -m "not slow" $(QUICK)

# The longest end-to-end tests. docs/architecture.md lists them.
test-slow: .venv/installed .venv-newest/installed
	$(BIN)/psetkit environment
	$(BIN)/pytest $(IN_PARALLEL) -m slow

# All of the tests, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: .venv-lowest/installed .venv-newest/installed
	.venv-lowest/bin/psetkit environment
	.venv-lowest/bin/pytest $(IN_PARALLEL)

idioms: .venv/installed
	PYTHONPATH=tests $(BIN)/python tests/environments/idioms.py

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

# Colab's everyday libraries in their newest versions, as a student has them at home. The solved homework runs in both.
.venv-newest/installed: .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --compile-bytecode --constraint requirements.txt \
		ipykernel matplotlib numpy pandas scipy seaborn sympy
	touch $@

.venv-lowest/installed: .venv/installed
	$(BIN)/uv venv --quiet --clear --python 3.11 $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --compile-bytecode --resolution lowest-direct \
		--all-extras --requirement pyproject.toml --editable .
	touch $@
