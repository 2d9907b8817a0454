"""Kernels that are really broken get no time, and cost no other case its own."""

import re

import numpy as np
import pytest

from bench._errors import WrongOutputError
from bench._measure.checking import compare_outputs
from bench._measure.comparing import compare
from bench._measure.dataset import Dataset
from bench._workloads.problem import Array, Problem

from support import bench, copy_checkout, edit, opencl_cpu, read_csv

STORE = "if (column < out_length) out[column]"
FAULTS = {
    "skips the tail": (
        "if (column < out_length / 16 * 16) out[column]",
        "wrong",
        r"out\[0\] is \d+ \(never written\), expected \d+; 1 of 1 elements wrong \(edge check",
    ),
    "writes nothing": ("if (false) out[column]", "wrong", r"never written"),
    "is wrong only above a size": (
        "if (column < out_length && (column < 500000 || column > 500002)) out[column]",
        "wrong",
        r"out\[500000\] is \d+ .*, expected \d+; 3 of 1,048,576 elements wrong \(before timing",
    ),
    "does not compile": ("nonsense here", "failed", "^does not compile"),
}


@pytest.mark.parametrize(
    "fault", [pytest.param(f, marks=[pytest.mark.slow] * (n > 0)) for n, f in enumerate(FAULTS)]
)
def test_a_broken_kernel_gets_no_time_and_the_rest_are_measured(tmp_path, fault):
    code, status, reason = FAULTS[fault]
    edit(copy_checkout(tmp_path) / "kernels/opencl/revcomp.cl", STORE, code)
    devices = f"serial,{opencl_cpu().info.id}"
    selection = "--devices", devices, "--sizes", "4K,1M", "--variants", "all"
    selection += "--modes", "host,pinned,zero-copy,staged"
    done = bench("run", "--quick", *selection, "--out", "out", cwd=tmp_path)
    assert done.returncode == 1
    # A compiler's words go to the terminal alone.
    assert bool(re.search(r"revcomp\.cl:\d+", done.stdout)) == (fault == "does not compile")

    rows = read_csv(tmp_path / "out/results.csv")
    assert len(rows) == 28
    for row in rows:
        hit = (row["workload"], row["backend"]) == ("revcomp", "opencl")
        hit &= fault == "does not compile" or row["variant"] == "naive"
        hit &= fault != "is wrong only above a size" or row["size_bytes"] != "4096"
        assert row["status"] == (status if hit else "ok")
        assert bool(re.search(reason, row["reason"])) == hit
        assert bool(row["total_s"] or row["kernel_s"] or row["speedup_serial"]) != hit


def test_check_alone_finds_a_broken_kernel_and_writes_nothing(tmp_path):
    checkout = copy_checkout(tmp_path)
    selection = "--devices", opencl_cpu().info.id, "--sizes", "64K", "--workloads", "revcomp"
    done = bench("check", *selection, cwd=checkout)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "8 ok")

    edit(checkout / "kernels/opencl/revcomp.cl", STORE, FAULTS["writes nothing"][0])
    done = bench("check", *selection, "--variants", "all", cwd=checkout)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "7 ok, 7 wrong")
    split = "--devices", f"{opencl_cpu().info.id}+threads", "--variants", "all"
    done = bench("check", *selection[2:], *split, cwd=checkout)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "1 ok, 1 wrong")
    assert not (checkout / "reports").exists()


def test_apply_refuses_the_answer_of_a_broken_device(tmp_path, file_with):
    edit(copy_checkout(tmp_path) / "kernels/opencl/revcomp.cl", "column < stop;", "false;")
    path = file_with(">a\nACGT\n")
    done = bench("apply", "revcomp", path, "--device", opencl_cpu().info.id, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "never written" in done.stderr


def test_a_compiled_reference_that_disagrees_with_the_interpreter_is_not_trusted(tmp_path):
    edit(copy_checkout(tmp_path) / "reference/gapmap.py", '"uint16"', '"uint8"')
    done = bench("check", "--devices", "serial", "--sizes", "4K", cwd=tmp_path)
    assert done.returncode == 1
    assert "compiled reference disagrees" in done.stdout
    assert done.stdout.splitlines()[-1] == "1 failed, 1 ok"


def test_a_mismatch_names_the_first_element_both_values_and_the_count():
    expected = np.arange(9_000_000, dtype=np.uint32)
    actual = expected.copy()
    actual[[4_500_000, 8_999_999]] = 7
    message = r"counts\[4500000\] is 7, expected 4500000; 2 of 9,000,000 elements wrong"
    with pytest.raises(WrongOutputError, match=message):
        compare("counts", expected, actual, "somewhere")


def test_an_empty_comparison_fails():
    arrays = {"out": np.zeros(0, np.uint8)}
    dataset = Dataset(
        None,
        Problem(10, (Array("row", "input", "uint8", 10, 4), Array("out", "output", "uint8", 0))),
        arrays,
    )
    with pytest.raises(WrongOutputError, match="no output to compare"):
        compare_outputs(dataset, arrays, "before timing")
