"""Success means that something was proved, and a crash is no finding."""

import subprocess
import sys

import pytest

from bench._cli.status import exit_status
from bench._errors import UsageError

from made_up import broken, timed
from support import bench, copy_checkout, opencl_cpu


@pytest.mark.parametrize("command", ["check", "run", "tune"])
def test_a_command_that_could_check_nothing_does_not_succeed(gc, tmp_path, command):
    (gc / "kernel.cl").rename(gc / "renamed.cl")
    out = ("--quick", "--out", tmp_path / "out") if command == "run" else ()
    done = bench(
        command, "--workloads", gc, "--devices", opencl_cpu().info.id, "--sizes", "4K", *out
    )
    assert done.returncode == 2
    assert "nothing" in done.stderr.splitlines()[-1]


def test_neither_an_added_rival_nor_another_workload_is_proof():
    card, rival = broken("cuda:0", "unsupported", "no fp64"), timed("threads", 1)
    assert exit_status([card, rival]) == 0
    with pytest.raises(UsageError, match=r"nothing that was asked of gapmap .* cuda:0, no fp64"):
        exit_status([card, rival], asked={card.case})
    with pytest.raises(UsageError, match="asked of gapmap"):
        exit_status([card, timed("cuda:0", 1, workload="revcomp")])


@pytest.mark.parametrize("fault", ["import missing_library\n", "execute = lambda options: 1 / 0\n"])
def test_a_crash_has_a_status_of_its_own(tmp_path, fault):

    path = copy_checkout(tmp_path) / "bench/_cli/compare.py"
    path.write_text(path.read_text() + fault)
    command = [sys.executable, "-m", "bench", "compare", "a", "b"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 3
