PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BUDGET ?= quick
READY := $(VENV)/.installed

.PHONY: train tables reproduce test test-slow bench gpu lab

train: $(READY)  ## More parameters: make train ARGS="-p dataset dsprites"
	$(BIN)/papermill notebooks/train.ipynb -p dataset 3dshapes $(ARGS)

# The last sweeps are recipes for the quick budget. A failed run does not hold the tables back.
SWEEPS := sweep-ratios sweep-tables sweep-baselines
SWEEPS += $(if $(filter quick,$(BUDGET)),3dshapes-ten-latents 3dshapes-best dsprites-best)
tables: $(READY)  ## Options for the sweeps: make tables BUDGET=paper ARGS="--slurm partition=gpu gpus-per-node=1"
	status=0; for name in $(SWEEPS); do \
	$(BIN)/vpnb sweep params/$$name.yaml -p budget $(BUDGET) -p seed 0,1,2 --record $(ARGS); \
	case $$? in 0) ;; 1) status=1 ;; *) exit 1 ;; esac; done; \
	$(BIN)/papermill notebooks/tables.ipynb && exit $$status

# A slice leaves half a minute of its ten for starting and saving.
MINUTES ?= 9.5
reproduce: $(READY)  ## On a GPU: the medium runs, then the paper's. Run it until it ends well.
	$(BIN)/vpnb sweep params/sweep-medium.yaml params/3dshapes-medium.yaml \
	params/dsprites-vp-on-images.yaml params/sweep-paper.yaml \
	-p tf32 true -p cuda_graphs true --record --minutes $(MINUTES) $(ARGS)
	$(BIN)/papermill notebooks/tables.ipynb

test test-slow: export VPNB_OFFLINE := 1

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy & OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal; tests=$$?; \
	wait $$! && exit $$tests
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	VPNB_BUDGET=smoke VPNB_RUNS="$$scratch" VPNB_CACHE="$$scratch" VPNB_DATA= \
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadscope --nbval-lax --nbval-current-env notebooks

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
