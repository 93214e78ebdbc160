PYTHON ?= python3
UV := .tools/bin/uv
RUN := $(UV) run --locked --python $(PYTHON)

.PHONY: setup original peers demo test test-deep test-install lint ui benchmark

setup: $(UV)
	$(UV) sync --locked --python $(PYTHON)

original: $(UV)
	UV=$(abspath $(UV)) bash .ci/original

peers: original
	UV=$(abspath $(UV)) bash .ci/peers

demo: $(UV)
	$(RUN) nsg train
	$(RUN) nsg inspect --only_top

# Each core has a test process, so the libraries' own threads would only get in the way.
test: $(UV)
	OMP_NUM_THREADS=1 $(RUN) pytest --numprocesses auto --maxprocesses 8 --dist worksteal

test-deep: $(UV)
	UV=$(abspath $(UV)) PYTHON=$(PYTHON) bash .ci/deep

test-install: $(UV)
	UV=$(abspath $(UV)) PYTHON=$(PYTHON) bash .ci/install

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

ui: $(UV)
	$(RUN) --extra ui nsg ui

benchmark: $(UV)
	$(RUN) --group benchmark python tools/benchmark.py

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv==0.14.0
