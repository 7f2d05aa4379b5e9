# Each target sets up what it needs in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST_FLAGS ?= -n auto --maxprocesses 4 --dist worksteal

# NVIDIA's wheels are large, so they are installed only beside its driver, and for that one's CUDA.
DRIVER_CUDA := $(shell $(PYTHON) -c "from ctypes import CDLL, byref, c_int; version = c_int(); \
	CDLL('libcuda.so.1').cuDriverGetVersion(byref(version)); print(version.value // 1000)" 2>/dev/null)
ifeq ($(DRIVER_CUDA),12)
CUDA := ,cuda12
else ifneq ($(filter-out 0 9 10 11,$(DRIVER_CUDA)),)
CUDA := ,cuda
endif
CYTHON := $(shell find gpkit_xp -name '*.pyx' -o -name '*.pxd')
SOURCES := pyproject.toml setup.py build_nvcc.py $(CYTHON) $(wildcard csrc/cuda/sort/cub_sort.*)
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --editable

.PHONY: demo test lint docs clean

demo: $(VENV)/demo$(CUDA).stamp
	$(BIN)/python examples/demo.py

test: $(VENV)/test$(CUDA).stamp
	$(BIN)/python -m pytest $(PYTEST_FLAGS)

lint: $(VENV)/test$(CUDA).stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(CYTHON)
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/test$(CUDA).stamp
	$(BIN)/python -m sphinx -W --keep-going -q docs docs/_build/html

clean:
	rm -rf $(VENV) build dist docs/_build *.egg-info
	find gpkit_xp -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/demo$(CUDA).stamp: $(SOURCES) | $(BIN)/python
	@echo "Building gpkit-xp into $(VENV), which takes a few minutes"
	$(INSTALL) ".[demo,opencl$(CUDA)]"
	touch $@

$(VENV)/test$(CUDA).stamp: $(SOURCES) | $(BIN)/python
	@echo "Building gpkit-xp into $(VENV), which takes a few minutes"
	$(INSTALL) ".[test,lint,docs$(CUDA)]"
	touch $@ $(VENV)/demo$(CUDA).stamp
