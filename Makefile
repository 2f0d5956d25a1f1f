PYTHON ?= python3
BIN := .venv/bin
VENV ?= $(PYTHON) -m venv
PIP ?= $(BIN)/pip

# CUDA 13 needs driver 580. With no driver, either build records the codegen series.
DRIVER := $(shell timeout 20 nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null \
	| grep -oE '^[0-9]+' | head -n 1)
CUDA ?= $(shell [ "$(or $(DRIVER),580)" -ge 580 ] && echo cu13 || echo cu12)
INSTALLED := .venv/installed-$(CUDA)
# nvcc's wheel brings the headers of CUDA 13, which CUDA 12 must not compile with.
EXTRAS := $(CUDA),slurm,dev$(shell [ $(CUDA) = cu12 ] || echo ,nvcc)

.PHONY: run test lint sanitize install

# The site is published even when a case fails, since it shows which.
run: install
	@$(BIN)/asv run --skip-existing HEAD~3..HEAD; status=$$?; $(BIN)/asv publish && exit $$status

test: install
	$(BIN)/pytest -n 3 --dist loadgroup -m "not gpu" --skips=hold $(TEST_OPTIONS)
	$(BIN)/pytest -m gpu --skips=with-held $(TEST_OPTIONS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: $(INSTALLED)

# From scratch, since two builds of CuPy cannot share an environment.
$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "This needs Python 3.11 or newer. Name one, as in: make PYTHON=python3.12" >&2; exit 1; }
	$(VENV) --clear .venv
	$(PIP) install --quiet --constraint constraints.txt --editable ".[$(EXTRAS)]"
	touch $@

# Needs a GPU, and nvcc and compute-sanitizer from the CUDA toolkit.
SANITIZED := .asv/sanitize-fastest .asv/sanitize-shuffles
.asv/sanitize-shuffles: PATH_OPTION := -DASV_CUDA_SHUFFLES_ONLY
$(SANITIZED): checks/sanitize.cu $(wildcard kernels/asv_cuda_kernels/*.cuh)
	mkdir -p .asv
	nvcc -std=c++17 -arch=native -lineinfo $(PATH_OPTION) -I kernels/asv_cuda_kernels $< -o $@

sanitize: $(SANITIZED)
	for tool in memcheck synccheck racecheck; do for program in $^; do \
		compute-sanitizer --tool $$tool --error-exitcode 1 $$program || exit; \
	done; done
