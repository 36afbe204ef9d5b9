# Each target sets up what it needs in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal
BUILD_INPUTS := pyproject.toml setup.py $(shell find fastpr -name '*.pyx' -o -name '*.pxi')

# An environment that too old a Python once made would fail again, whatever PYTHON is now.
USABLE := $(shell $(BIN)/python -c 'import sys; print(sys.version_info >= (3, 11))' 2>/dev/null)
ifneq ($(USABLE),True)
.PHONY: $(BIN)/python
BUILD_INPUTS += $(BIN)/python
endif

.PHONY: demo test test-bounds test-portable test-oldest test-wheel lint bench docs wheel clean

demo: $(VENV)/installed
	$(BIN)/fastpr demo

test: $(VENV)/installed-test
	$(PYTEST) $(ARGS)

# The same with every index of every kernel checked.
test-bounds: $(VENV)/installed-test
	NUMBA_BOUNDSCHECK=1 $(PYTEST) $(ARGS)

# The kernels against their references, with 128-bit vectors and no FMA.
test-portable: $(VENV)/installed-test
	NUMBA_CPU_NAME=generic $(PYTEST) tests/test_twins.py $(ARGS)

# The same with every dependency at its lower bound, in an environment of its own.
test-oldest:
	@mkdir -p build
	sed -n '/^dependencies/,/^test/p' pyproject.toml | grep -oE '"[a-z0-9-]+(\[[a-z,]+\])?>=[0-9.]+' \
		| sed -E 's/"//; s/\[.*\]//; s/>=(.*)/==\1/' | grep -v pytest > build/oldest.txt
	PIP_CONSTRAINT=$(CURDIR)/build/oldest.txt $(MAKE) test VENV=$(VENV)-oldest

# The wheel's commands, in a new environment outside the checkout.
test-wheel: wheel
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && $(BIN)/python -m venv "$$scratch" \
		&& "$$scratch/bin/pip" install --quiet --only-binary :all: "$$(echo dist/*.whl)[plot]" \
		&& "$$scratch/bin/python" tests/check_wheel.py

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/installed-bench $(VENV)/installed-pyflowsom
	$(BIN)/python -m pytest bench -q $(ARGS)

# The manual as a site, with search and an API reference: open build/docs/index.html.
docs: $(VENV)/installed-docs
	rm -rf docs/generated
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/docs

# An sdist, and from it a wheel for this Python, with the oldest manylinux tag that it meets.
# Some Pythons' own LDSHARED would write their folder into the modules' search path.
wheel: $(VENV)/installed-wheel
	rm -rf dist
	LDSHARED="$(CC) -shared" $(BIN)/python -m build
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --wheel-dir dist dist/*-linux_*.whl
	rm dist/*-linux_*.whl

clean:
	rm -rf $(VENV) $(VENV)-oldest build dist fastpr.egg-info
	find fastpr \( -name '*.so' -o -name __pycache__ \) -prune -exec rm -rf {} +

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "fastpr needs Python 3.11 or later, and $(PYTHON) is not. Name one: make PYTHON=python3.12" >&2; \
		exit 1; }
	$(PYTHON) -m venv --clear $(VENV)

$(VENV)/installed: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/installed-%: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@ $(VENV)/installed

# It runs on NumPy 2 but asks for NumPy 1, so it cannot be part of the bench extra.
$(VENV)/installed-pyflowsom: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps pyFlowSOM || echo "pyFlowSOM will be absent"
	@touch $@

$(VENV)/installed-wheel: | $(BIN)/python
	$(BIN)/python -m pip install --quiet auditwheel build patchelf
	@touch $@
