PYTHON ?= python3
BIN := .venv/bin
MARKERS := not slow
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

# The tests start Python hundreds of times, and each start would compile every import again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo live test test-all suite tools browser soak lint bench pins docs

install: .venv/installed

demo: .venv/installed
	$(BIN)/regimecast demo

live: .venv/installed
	$(BIN)/regimecast live

# Installing and linting each use one core, so other work goes on beside them.
test:
	@$(MAKE) --no-print-directory --jobs 2 lint suite

test-all:
	@$(MAKE) --no-print-directory test MARKERS=

suite: .venv/installed-for-tests tools browser
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --quiet --durations 10 \
		-m "$(MARKERS)"

soak: .venv/installed-for-tests tools
	$(BIN)/python -m tests.operation.soak $(SOAK)

# The real S3 server and compose that tests run against. With CI set, their absence is a failure.
tools:
	@test -x .tools/env/bin/weed -a -x .tools/env/bin/docker-compose \
	|| micromamba create --quiet --yes --prefix "$(CURDIR)/.tools/env" \
		--override-channels --channel conda-forge seaweedfs=4.18 docker-compose \
	|| { echo "SeaweedFS and docker-compose were not installed; that needs micromamba."; \
		echo "Unless they are on PATH, the tests of S3, serve, Dask, the soak and compose are SKIPPED."; \
		test -z "$$CI"; }

browser:
	@command -v chromium >/dev/null \
	|| { test "$$(id -u)" = 0 && apt-get update -qq && apt-get install -qq --yes chromium >/dev/null; } \
	|| { echo "chromium is not on PATH, so the tests in a browser are SKIPPED."; test -z "$$CI"; }

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m docs.generate

bench: .venv/installed-for-tests
	$(BIN)/python -m benchmarks $(ONLY)

# The newest versions of all but PyTorch, from a new environment. Run `make test` on them next.
# PyTorch's CPU and CUDA builds differ in their version's tag and their libraries, so those stay out.
pins:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install --quiet --disable-pip-version-check --no-compile \
		"$$(grep '^torch==' constraints.txt)" --editable '.[test]'
	build/pins/bin/pip list --format freeze --exclude-editable --exclude pip --exclude setuptools \
		> build/pins/installed.txt
	{ echo '# The versions that the tests ran on. `make pins` renews them.'; \
		sed -E -e 's/\+.*//' -e '/^(nvidia|cuda|triton)/d' build/pins/installed.txt; } > constraints.txt
	rm -r build/pins

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing regimecast in .venv; the first time takes a few minutes."
	$(INSTALL) --editable .
	@touch $@

.venv/installed-for-tests: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-compile --editable '.[test]'
	@touch .venv/installed $@
