PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --only-binary :all:
AS_ROOT := $(filter 0,$(shell id -u))

# The tested versions where they have wheels, or else the newest that have. Nothing is compiled.
install = $(PIP) --constraint constraints.txt --editable '.[$(1)]' \
	|| { echo "The tested versions do not install here. Trying other versions."; $(PIP) --editable '.[$(1)]'; } \
	|| { echo "If pip found no version of a package, run: rm -r .venv && make PYTHON=python3.13 $(MAKECMDGOALS)"; exit 1; }

.PHONY: lab test lint notebooks benchmarks browser

# With default_url, the printed address leads to the notebook too, where no browser opens by itself.
lab: .venv/.lab
	$(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks/01_workbench.ipynb $(if $(AS_ROOT),--allow-root)

test: .venv/.dev browser
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: .venv/.dev
	$(BIN)/python notebooks/refresh.py

benchmarks: .venv/.benchmarks browser

# The widget tests drive Chromium: the system's if there is one, or else Playwright's own.
browser: .venv/.dev
	@command -v chromium >/dev/null \
		|| { [ "$(AS_ROOT)" ] && command -v apt-get >/dev/null && [ ! -d /snap ] \
			&& apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y chromium; } \
		|| $(BIN)/playwright install chromium

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("evo_lib needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.lab: pyproject.toml constraints.txt | $(BIN)/python
	@$(call install,lab)
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@$(call install,dev)
	touch $@ .venv/.lab

.venv/.benchmarks: .venv/.dev
	@$(call install,benchmarks)
	touch $@
