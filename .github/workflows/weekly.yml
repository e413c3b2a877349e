name: Weekly

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sanitizers:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install ".[test]" "Cython>=3.3,<3.4" "setuptools>=77"
      - run: scripts/sanitize.sh full

  long-tests:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install ".[test]"
      - run: FASTPROTO_ROUNDS=1000000 python -m pytest tests/safety/test_memory.py
      - run: FASTPROTO_HYPOTHESIS=thorough python -m pytest tests/message tests/safety

  neighbours:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: scripts/neighbours.sh

  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install -y clang libclang-rt-dev llvm
      - run: python -m pip install ".[test]" atheris "Cython>=3.3,<3.4" "setuptools>=77"
      - run: scripts/fuzz.sh
      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: crashing-inputs
          path: build/fuzz/*-crash-*
