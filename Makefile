SHELL := bash
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The toolkit to match the driver. Without a GPU, the tests still use it to build cubins.
CUDA ?= $(shell nvidia-smi 2>/dev/null | grep -q 'CUDA Version: 12' && echo cu12 || echo cu13)

.PHONY: demo test test-gpu sanitize lint docs bench wheel

demo: $(VENV)/installed
	$(BIN)/python -m benchmarks.demo

test: $(VENV)/installed
	$(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

# The slow tests include some that need the GPU to themselves.
test-gpu: $(VENV)/installed
	$(MAKE) test ARGS="--require-gpu -m 'not slow' $(ARGS)"
	$(BIN)/python -m pytest --require-gpu -m slow --programs 31

# One test reads a wild address on purpose, and one has a deadline that checked code cannot meet.
# With backtraces of the host, results outlive their queries, and the tests for leaks fail.
sanitize: $(VENV)/installed
	compute-sanitizer --error-exitcode 1 --report-api-errors no --show-backtrace device \
		$(BIN)/python -m pytest --require-gpu -m 'gpu and not slow' \
		-k 'not a_fault_says_to_restart and not loop_of_long_searches' $(ARGS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Always from the start, since a page that is not read again does not warn again
docs: $(VENV)/installed
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/docs

bench: $(VENV)/installed
	@$(BIN)/python -c 'import cupy' 2>/dev/null || ! command -v nvidia-smi >/dev/null \
		|| $(BIN)/python -m pip install -q cupy-cuda$(CUDA:cu%=%)x
	@mkdir -p .benchmarks
	$(BIN)/python -m pytest benchmarks -q -W ignore --benchmark-quiet --benchmark-json .benchmarks/run.json $(ARGS)
	@$(BIN)/python -m benchmarks.report .benchmarks/run.json .benchmarks/scaling.svg

# One for all Pythons, and for any Linux since glibc 2.17
wheel: $(VENV)/installed
	RUNNER_TARGET=$(shell uname -m)-linux-gnu.2.17 $(BIN)/python -m pip wheel -q --no-deps -w dist .

$(VENV)/installed: pyproject.toml setup.py $(wildcard csrc/*.[ch] csrc/*/*.[ch]) \
		polars_gpu_udf/execute/native/interface.py polars_gpu_udf/compiler/ir/abi.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e '.[dev,$(CUDA)]'
	touch $@
