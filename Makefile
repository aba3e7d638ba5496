# ONNX Runtime has no build yet for a Python newer than .python-version's.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
FALLWATCH_DATA ?= ../shared/data
export FALLWATCH_DATA

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet
SOURCES := pyproject.toml setup.py $(wildcard native/*.* native/api/*)
TRAINING_SETS := falls fall-sounds household esc50 office-events

.PHONY: demo test test-slow lint bench model pretrained image native

demo: $(VENV)/.plain
	$(BIN)/fallwatch demo

# More workers than a small machine has cores, since the daemon's tests mostly wait.
test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=4 --dist=worksteal $(PYTEST_ARGS)

test-slow: $(VENV)/.dev
	$(BIN)/pytest -m slow $(PYTEST_ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(VENV)/.dev
	set -e; for script in benchmarks/bench_*.py; do \
	  env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OMP_NUM_THREADS=1 $(BIN)/python $$script; done

model: $(VENV)/.dev
	$(BIN)/fallwatch train $(TRAINING_SETS:%="$(FALLWATCH_DATA)/%/labels.csv") \
	  --recipe home --out edge/fallwatch/shipped

# The weights that `model` starts from, which learn from simulated films alone.
pretrained: $(VENV)/.dev
	$(BIN)/python -c "import fallwatch_export.train.pretraining as p; p.resupply()"

# sudo make image BASE=raspios-trixie-arm64-lite.img.xz
image:
	systemd/image/build.sh "$(BASE)" dist

native: $(VENV)/.build
	$(BIN)/python setup.py --quiet build_ext --inplace

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.build: | $(BIN)/python
	$(INSTALL) setuptools cffi
	touch $@

$(VENV)/.plain: $(SOURCES) | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

# PyAudio builds only where PortAudio is.
$(VENV)/.dev: $(SOURCES) | $(BIN)/python
	$(INSTALL) --editable ".[train,dev]"
	$(INSTALL) pyaudio >/dev/null 2>&1 || echo "No PortAudio here: the microphone tests will skip."
	touch $@ $(VENV)/.plain
