name: Windows, macOS and Linux

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  install-and-test:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest, ubuntu-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep the stored samples byte for byte
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Take torch without its GPU libraries
        if: runner.os == 'Linux'
        run: pip install --no-deps --index-url https://download.pytorch.org/whl/cpu --constraint requirements.txt torch
      - name: Install as a user does, with no compiler
        run: "pip install --only-binary :all: --constraint requirements.txt ."
      - name: Train, report and predict
        working-directory: ${{ runner.temp }}
        run: |
          hlpl demo --out cohort.csv
          hlpl train cohort.csv --out model.hlpl --report report.html
          hlpl predict model.hlpl cohort.csv --months 12,24 --out predictions.csv
      - name: Test the files, the statistics and the models
        run: |
          pip install -r requirements.txt
          python -m pytest -q -n 2 tests/cohort tests/stats tests/learners tests/model
