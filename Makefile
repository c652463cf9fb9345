PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
ONE_CORE := OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
CI_RECORD := benchmarks/ci-results.json
CI_OUT := build/ci
PEERS := build/peers

.PHONY: demo test lint regression ci-record ci-suite hot-paths swiss peers

demo: $(READY)
	$(BIN)/audit run --attack cnn --defense coarsen

test: $(READY)
	$(ONE_CORE) $(BIN)/python -m pytest -n 2 --dist loadfile --benchmark-disable

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

regression: ci-suite
	$(BIN)/audit compare $(CI_RECORD) $(CI_OUT)/results.json

# After a change that is meant to move the results.
ci-record: ci-suite
	cp $(CI_OUT)/results.json $(CI_RECORD)

ci-suite: $(READY)
	$(ONE_CORE) $(BIN)/audit run --suite ci --out $(CI_OUT)

hot-paths: $(READY)
	$(ONE_CORE) $(BIN)/python -m pytest benchmarks/hot_paths --quiet --benchmark-columns=min,median,rounds

# Measures the Swiss figures of docs/results.md again, and writes the page.
swiss: $(READY) peers
	$(BIN)/python -m benchmarks.page 'swiss-*'

# aeon needs an older scikit-learn than the product asks for, so it has an environment of its own.
peers: $(PEERS)/.ready
	$(PEERS)/bin/python -m benchmarks.page 'peers-*'

$(PEERS)/.ready: pyproject.toml
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --editable .
	$(PEERS)/bin/pip install --quiet --no-warn-conflicts aeon==1.7.0
	touch $@

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
