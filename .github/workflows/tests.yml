# This workflow has never run. Only actionlint has read it.
name: tests

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  readme:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install . tox
      - name: Register the driver that setup fetches, since a runner is an administrator
        if: runner.os == 'Windows'
        shell: pwsh
        run: >
          reg add HKLM\SOFTWARE\Khronos\OpenCL\Vendors /t REG_DWORD /d 0 /f /v
          "$env:LOCALAPPDATA\hetero-bench\tools-win32-amd64\opencl\Library\bin\intel-ocl-cpu\intelocl64.dll"
      - run: python -m bench setup
      - run: python -m bench run --devices all --quick --out out
      - name: An OpenCL CPU case and a C case are right
        shell: python
        run: |
          import csv
          with open("out/results.csv", encoding="utf-8-sig") as file:
              rows = [row for row in csv.DictReader(file) if row["status"] == "ok"]
          assert {"c", "opencl"} <= {row["backend"] for row in rows if row["kind"] == "cpu"}
      - run: python -m bench check --workloads all --sizes 100003
      - run: tox
