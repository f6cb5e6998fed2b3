PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
LOCK := deploy/requirements.lock

.PHONY: demo test lint openapi lock

demo: $(INSTALLED)
	$(BIN)/everlearn demo $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: $(INSTALLED)
	$(BIN)/python -m service.http > docs/openapi.json

lock: $(INSTALLED)
	$(BIN)/pip install --quiet --upgrade --upgrade-strategy eager torch==2.13.0 -e '.[dev]'
	$(BIN)/python deploy/lock.py > $(LOCK)

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Everlearn needs Python 3.11 or later; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint $(LOCK) -e '.[dev]'
	touch $@
