"""Linux on aarch64, through the interpreter in BENCH_TEST_ARM_PYTHON that make_arm.sh writes."""

import os
import subprocess
from pathlib import Path

from checked import WORKLOADS, passed_on
from support import CHECKOUT, read_csv


def on_arm(*arguments):
    command = [os.environ["BENCH_TEST_ARM_PYTHON"], *map(str, arguments)]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, encoding="utf-8")


def bench(*arguments):
    return on_arm(Path(__file__).with_name("patiently.py"), *arguments)


def test_the_c_kernels_are_built_for_neon():
    text = '#include "vectors.h"\n_Static_assert(NEON, "");'
    load = "import sys, bench._backends.c_compiler as c; c.load(sys.argv[1], ['-Ikernels/c'])"
    done = on_arm("-c", load, text)
    assert done.returncode == 0, done.stderr


def test_every_workload_is_right_in_numba_c_and_opencl():
    cases = "--devices", "threads,c,opencl", "--modes", "host,zero-copy", "--variants", "tuned"
    done = bench("check", *cases, "--workloads", "all", "--sizes", 100003)
    assert passed_on("threads", done) == passed_on("opencl:0", done) == WORKLOADS
    assert passed_on("c", done) == WORKLOADS - {"matmul"}


def test_a_run_times_c_and_staged_opencl(tmp_path):
    cases = "--devices", "c,opencl", "--modes", "host,staged", "--variants", "tuned"
    work = "--quick", "--workloads", "revcomp", "--sizes", "1M"
    done = bench("run", *cases, *work, "--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = read_csv(tmp_path / "results.csv")
    assert {("c", "ok"), ("opencl:0", "ok")} <= {(row["device"], row["status"]) for row in rows}
    assert "aarch64" in (tmp_path / "results.json").read_text()
