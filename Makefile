PYTHON ?= python3
BIN := .venv/bin

DATA := $(or $(HLPL_PUBLIC_DATA),../shared/data)

.PHONY: run test lint wheels model setup

run: setup
	$(BIN)/hlpl app

test: setup
	$(BIN)/pytest -n 2 -q

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	test ! -x $(BIN)/hadolint || $(BIN)/hadolint Dockerfile

# Every dependency must have a ready-built wheel for each system.
wheels: setup
	$(BIN)/python -m pip install --quiet uv
	for system in x86_64-pc-windows-msvc aarch64-apple-darwin x86_64-manylinux_2_28 aarch64-manylinux_2_28; do \
		for version in 3.11 3.12 3.13; do \
			$(BIN)/uv pip compile --quiet pyproject.toml --only-binary :all: \
				--python-platform $$system --python-version $$version >/dev/null || exit 1; \
		done; \
	done

model: setup
	$(BIN)/hlpl train $(DATA)/sysucc_tace.csv --settings assets/tace.toml --external $(DATA)/tidy/waw_os.csv \
		--out assets/tace.hlpl --force

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("HLPL needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
