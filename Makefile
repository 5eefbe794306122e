PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: bench test test-all test-hardware test-hardware-offline lint results snapshots

bench: .venv/ready
	$(BIN)/bench run --quick

test: .venv/ready-dev
	$(PYTEST)

test-all: .venv/ready-dev
	$(PYTEST) -m ""

test-hardware: .venv/ready-hardware
	$(BIN)/pytest tests/hardware -m hardware -s -rfEs --tb=short

# For a machine without a network: it installs nothing, so PYTHON must have bench and pytest.
test-hardware-offline:
	BENCH_OFFLINE=1 HF_HUB_OFFLINE=1 $(PYTHON) -m pytest tests/hardware -m hardware -s -rfEs --tb=short

results: .venv/ready
	$(BIN)/python scripts/write_results.py

lint: .venv/ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) scripts/set_up_venv.py
	touch $@

.venv/ready-dev: pyproject.toml constraints.txt
	$(PYTHON) scripts/set_up_venv.py dev
	touch .venv/ready $@

.venv/ready-hardware: pyproject.toml constraints.txt
	$(PYTHON) scripts/set_up_venv.py hardware
	touch .venv/ready $@

snapshots: .venv/ready-dev
	PYTHONPATH=tests $(BIN)/python tests/snapshots/test_reports.py
