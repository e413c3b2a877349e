name: Test

on:
  push:
    branches: ["**"]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

# The runners have no corpus beside the checkout, so the tests that need one skip.
jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest]
        python: ["3.11", "3.12", "3.13", "3.14", "3.15"]
        include:
          - { os: ubuntu-24.04-arm, python: "3.13" }
          - { os: macos-latest, python: "3.13" }
          - { os: windows-latest, python: "3.13" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install ".[test]"
      - run: python -m pytest

  every-kernel:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    env:
      FASTPROTO_REQUIRE_TOOLCHAINS: "1"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - run: sudo apt-get update && sudo apt-get install -y gcc-aarch64-linux-gnu libsimde-dev qemu-user
      - run: python -m pip install ".[test]"
      - run: python -m pytest tests/wire

  release-checks:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.10", check: check_pythons.sh } # with the oldest dependencies too
          - { python: "3.14t", check: check_pythons.sh }
          - { python: "3.14t", check: check_threads.sh }
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install build
      - run: scripts/release/${{ matrix.check }} python

  tensorflow:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      FASTPROTO_REQUIRE_TENSORFLOW: "1"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install . pytest "tensorflow-cpu==2.21.*"
      - run: python -m pytest tests/tensorflow

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install ".[test,lint,docs]"
      - run: ruff check
      - run: ruff format --check
      - run: git ls-files '*.pyx' '*.pxd' '*.pxi' | xargs cython-lint
      - run: python -m pip install "Cython>=3.3,<3.4" && lint-imports --no-cache && python scripts/check_layers.py
      - run: mypy
      - run: python -m pytest tests/codegen/test_stubs.py
        env:
          FASTPROTO_REQUIRE_TYPE_CHECKERS: "1"
      - run: shellcheck -x scripts/release/*.sh
      - run: mkdocs build --strict
