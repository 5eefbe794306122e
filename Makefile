PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench test test-all lint

bench: .venv/ready
	$(BIN)/bench run --quick

test: .venv/ready-dev
	$(BIN)/pytest

test-all: .venv/ready-dev
	$(BIN)/pytest -m ""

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

.PHONY: test-hardware
test-hardware: .venv/ready-dev
	$(BIN)/pytest tests/hardware -m hardware -s -rfEs --tb=short
