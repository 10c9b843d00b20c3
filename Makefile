PYTHON ?= python3
BIN := .venv/bin

DATA := $(or $(HLPL_PUBLIC_DATA),../shared/data)
LOWEST := build/lowest
SYSTEMS := x86_64-pc-windows-msvc aarch64-apple-darwin x86_64-manylinux_2_28 aarch64-manylinux_2_28
WHEELS := $(foreach system,$(SYSTEMS),$(foreach version,3.11 3.12 3.13,wheels/$(system)/$(version)))

.PHONY: run test lint wheels $(WHEELS) lowest model setup

run: .venv/installed
	$(BIN)/hlpl app

test: setup
	$(BIN)/pytest -n 2 --dist worksteal -q

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/check-jsonschema --builtin-schema github-workflows .github/workflows/*.yml
	test ! -x $(BIN)/hadolint || $(BIN)/hadolint Dockerfile

# The pinned dependencies must have ready-built wheels for each system. `make -j wheels` checks them side by side.
wheels: $(WHEELS)

$(WHEELS): wheels/%: setup
	@MACOSX_DEPLOYMENT_TARGET=14.0 .ci/uv pip compile --quiet pyproject.toml --constraint requirements.txt \
		--only-binary :all: --python-platform $(*D) --python-version $(*F) >/dev/null

# Files, stored models, a study, the command and the app, at the oldest versions that pyproject.toml allows.
lowest: setup
	test -d $(LOWEST) || .ci/uv venv --python $(BIN)/python $(LOWEST)
	.ci/uv pip install --python $(LOWEST) --constraint requirements.txt \
		axe-playwright-python hatchling hypothesis odfpy pip playwright pytest
	.ci/uv pip install --python $(LOWEST) --resolution lowest-direct --upgrade --only-binary :all: -r pyproject.toml
	.ci/uv pip install --python $(LOWEST) --no-deps --editable .
	$(LOWEST)/bin/pytest -q tests/cohort/test_files.py tests/model/test_stored.py tests/test_install.py

model: .venv/installed
	$(BIN)/python scripts/build_models.py $(DATA)
	$(BIN)/hlpl equation assets/tace-predict.toml --baseline-from $(DATA)/tidy/waw_os.csv \
		--out assets/tace-predict.hlpl --force

setup: .venv/developer

# The tests' own libraries stay out of `make run`, since one of them needs a compiler on most systems.
.venv/developer: .venv/installed
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("HLPL needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable .
	touch $@
