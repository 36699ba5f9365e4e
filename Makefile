PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup demo test benchmark constraints

setup: $(READY)

# PyTorch goes first and alone, so that pip takes a CPU build where one is on offer.
$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet "$$(grep '^torch==' constraints.txt)"
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/dv demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder --durations 8

benchmark: $(READY)
	$(BIN)/python -m benchmarks speed --source $(SOURCE)

constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu//' > constraints.txt
