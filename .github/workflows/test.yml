name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: Linters, tests and a short run of the fuzzer
    runs-on: ubuntu-24.04
    container: python:3.15-bookworm
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run

  sanitizers:
    name: The sanitizers, and the fuzzer
    runs-on: ubuntu-24.04
    container: python:3.15-bookworm
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: apt-get update -qq && apt-get install -y -qq cmake ninja-build clang-16 libclang-rt-16-dev
      - run: .ci/sanitize address
      - run: .ci/sanitize thread

  emulated:
    name: Other processors, and Windows under Wine
    runs-on: ubuntu-24.04
    container: python:3.15-bookworm
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: .ci/emulate
