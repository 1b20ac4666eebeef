# Each target sets up .venv first, from Python 3.11 or 3.12. Choose one with PYTHON=python3.12.
PROFILE ?= full
BIN := .venv/bin
READY := .venv/.ready
SUITABLE := import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)])
PYTHON ?= $(shell for p in python3 python3.12 python3.11 python; do \
	$$p -c '$(SUITABLE)' 2>/dev/null && echo $$p && break; done)
INSTALL := --quiet --constraint constraints.txt --editable '.[test]'

.PHONY: reproduce test setup lab bench refresh

# make reproduce [PROFILE=quick] [ONLY="04 05"] [ARGS="--check"]
reproduce: $(READY)
	$(BIN)/basketlab reproduce --profile $(PROFILE) $(if $(ONLY),--only $(ONLY)) $(ARGS)

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet -n auto --maxprocesses 4 $(ARGS)

setup: $(READY)

lab: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter lab notebooks $(ARGS)

bench: $(READY)
	$(BIN)/python tests/benchmarks/run.py $(ARGS)

# For maintainers: renew notebooks/*.ipynb and figures/. make refresh [ONLY="04 05"]
refresh: $(READY)
	$(BIN)/python -m basketlab.runner.refresh $(ONLY)

$(BIN)/pip:
	$(or $(PYTHON),$(error Python 3.11 or 3.12 is needed. Name yours with PYTHON=...)) -m venv .venv

# uv is several times faster. pip takes over where only its own settings reach a package index.
$(READY): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	$(BIN)/uv pip install --python $(BIN)/python $(INSTALL) || $(BIN)/pip install $(INSTALL)
	touch $@
