PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

.PHONY: train test test-slow bench lab

train: $(READY)  ## More parameters: make train ARGS="-p dataset dsprites"
	$(BIN)/papermill notebooks/train.ipynb -p dataset 3dshapes $(ARGS)

test test-slow: export VPNB_OFFLINE := 1

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	VPNB_BUDGET=smoke VPNB_RUNS="$$scratch" VPNB_CACHE="$$scratch" VPNB_DATA= \
	$(BIN)/pytest --nbval-lax --nbval-current-env notebooks

test-slow: $(READY)
	$(BIN)/pytest -m slow

bench: $(READY)  ## Only some: make bench ARGS="quick speed"
	$(BIN)/python -m benchmarks.vp $(ARGS)

lab: $(READY)
	$(BIN)/jupyter lab

$(READY): pyproject.toml constraints.txt
	@test -x $(BIN)/python || $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "vpnb needs Python 3.11 or later. Name one, as in: make train PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip --version > /dev/null 2>&1 || $(BIN)/python -m ensurepip
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
