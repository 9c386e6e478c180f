PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

.PHONY: train test test-slow bench gpu lab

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

bench: $(READY)
	$(BIN)/papermill notebooks/benchmark.ipynb $(ARGS)

gpu: export VPNB_OFFLINE := 1
gpu:  ## With the Python that has CUDA, and no Jupyter: make gpu PYTHON=/path/to/python
	$(PYTHON) -c 'import torch; assert torch.cuda.is_available(), "This Python has no CUDA device."'
	$(PYTHON) -m pytest -m cuda tests/runs/test_cuda.py tests/metrics/test_vp.py; tests=$$?; \
	$(PYTHON) -m benchmarks.training cuda && exit $$tests

lab: $(READY)
	$(BIN)/jupyter lab

$(READY): pyproject.toml constraints.txt
	@test -x $(BIN)/python || $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "vpnb needs Python 3.11 or later. Name one, as in: make train PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip --version > /dev/null 2>&1 || $(BIN)/python -m ensurepip
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
