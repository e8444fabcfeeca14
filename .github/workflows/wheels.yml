# Builds each wheel on its own system, and tests it there as it is installed.
name: wheels

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-24.04, platform: manylinux2014_x86_64 }
          - { system: ubuntu-24.04-arm, platform: manylinux2014_aarch64 }
          - { system: macos-15, platform: macosx_11_0_arm64 }
          - { system: windows-2025, platform: win_amd64 }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip wheel --no-deps --wheel-dir dist .
        env:
          NMT_WHEEL: ${{ matrix.platform }}
      - name: Install the wheel, with torch for the CPU
        run: |
          python -m pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
          python -m pip install "$(echo dist/*.whl)[dev]"
      - name: Test it with no sources beside it, and no compiler
        run: |
          rm -r nmt
          pytest -m "not compiler" tests/fast tests/search tests/store tests/test_slim.py \
            tests/training/test_cores.py
          nmt demo
        env:
          CC: no-such-compiler
          PYTHONUTF8: "1"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist/*.whl
