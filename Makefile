PYTHON ?= python$(shell cat .python-version)
# For a build without CUDA: 'TORCH=torch --index-url ...'
TORCH ?= torch
BIN := .venv/bin

.PHONY: demo console test

demo: .venv/base
	$(BIN)/masthead demo

console: .venv/base
	$(BIN)/masthead demo --serve

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile

# If PYTHON is not installed, uv provides the version in .python-version.
.venv/created: .python-version
	$(PYTHON) -m venv --clear .venv 2>/dev/null || { \
	  python3 -m venv .venv-uv && .venv-uv/bin/pip install --quiet uv && \
	  .venv-uv/bin/uv run --no-project python -m venv --clear .venv; }
	touch $@

.venv/base: .venv/created pyproject.toml
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: .venv/base
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable '.[train,ray,dev]'
	touch $@
