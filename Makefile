PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup demo test benchmark starter constraints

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
	$(BIN)/python -m benchmarks speed

# The starter model: every competition of Wyscout's public data set that SEASONS names. Germany is held out.
SEASONS := 28/10078,102/9291,364/181150,795/181144
starter: $(READY)
	$(BIN)/dv run --home build/starter --source $(or $(SOURCE),wyscout-open) --seasons $(SEASONS) --train $(SEASONS) --retrain
	$(BIN)/dv model export decision_value/starter/model.zip --home build/starter

constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu//' > constraints.txt
