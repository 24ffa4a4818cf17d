PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The cuda extra, wherever an NVIDIA GPU answers.
CUDA ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo cuda)
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable

.PHONY: run test test-all lint lowest

run: $(VENV)/installed-run$(CUDA)
	$(BIN)/python -m arena.league $(ARGS)

# The tests start hundreds of processes, which should not each compile the source.
test: MARKS = not slow
test test-all: $(VENV)/installed-dev$(CUDA)
	$(BIN)/python -m compileall -q arena games tests/support
	$(BIN)/python -m pytest -m "$(MARKS)" $(ARGS)

lint: $(VENV)/installed-dev$(CUDA)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The oldest release of each dependency that pyproject.toml allows. Its torch is a download of several GB.
lowest: $(VENV)/installed-dev$(CUDA)
	$(BIN)/uv venv --clear --python $(BIN)/python $(VENV)/lowest
	$(BIN)/uv pip install --python $(VENV)/lowest --resolution lowest-direct --editable ".[onnx,video]"
	$(VENV)/lowest/bin/python tests/support/lowest_versions.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed-run$(CUDA): pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".$(CUDA:%=[%])"
	touch $@

$(VENV)/installed-dev$(CUDA): pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$(CUDA:%=%,)dev]"
	touch $@
