"""The device `c`: the compiler, its cache, a user's own C, and the choice of threads."""

import shutil
import sys

import pytest

import bench
from bench._backends import c_compiler
from bench._backends.c import Team
from bench._measure.teams import choose_size

from support import bench as command
from support import opencl_cpu, script

pytestmark = pytest.mark.skipif(not c_compiler.name(), reason="there is no C compiler")

SQUARE = """
#include <stddef.h>
void square(const float *x, size_t x_length, float *y, size_t y_length, size_t shift) {
#pragma omp parallel for
    for (size_t i = 0; i < y_length; i++) y[i] = x[i] * x[i] + shift;
}
"""


def square(x, y, shift):
    for i in range(len(y)):
        y[i] = x[i] * x[i] + shift


def run_with(source, **more):
    arrays = [
        bench.Array(n, role, "float32", per_tile=1)
        for n, role in ("x input".split(), "y output".split())
    ]
    workload = bench.Workload(
        name="square", arrays=arrays, reference=square, c=source, parameters={"shift": 3}, **more
    )
    return bench.run(workload, devices="c", sizes="64K", effort="quick")


def test_a_users_c_is_checked_and_timed():
    (row,) = run_with(SQUARE).itertuples()
    assert (row.device, row.mode, row.variant, row.status) == ("c", "host", "tuned", "ok")
    assert 0 < row.kernel_s <= row.total_s


@pytest.mark.parametrize(
    ("old", "new", "status", "reason"),
    [
        ("i < y_length", "i <= y_length", "wrong", "it wrote past the end of y"),
        ("+ shift", "+ shfit", "failed", "square.c:5:"),
        (", size_t shift) {", ") { int shift = 3;", "failed", "a pointer and a length for each"),
        ("void square", "void cube", "failed", "square"),
    ],
)
def test_a_mistake_in_a_users_c_is_named(old, new, status, reason):
    (row,) = run_with(SQUARE.replace(old, new)).itertuples()
    assert row.status == status
    assert reason in row.reason


def test_only_a_workload_with_c_of_its_own_may_have_no_peer_of_that_name():
    with pytest.raises(bench.UsageError, match="name that is taken"):
        run_with(SQUARE, peers={"c": lambda x, shift: x * x + shift})


@pytest.mark.parametrize(
    ("environment", "reason"),
    [
        ({"CC": "no-such-compiler"}, "there is no C compiler; unset CC"),
        ({"CFLAGS": "--no-such-option"}, "cannot build for this CPU with OpenMP; unset CFLAGS"),
    ],
)
def test_without_a_working_compiler_c_is_unsupported_and_the_rest_runs(environment, reason):
    selection = "--devices", f"c,{opencl_cpu().info.id}", "--workloads", "gapmap", "--sizes", "5000"
    done = command("check", *selection, "--modes", "host,zero-copy", **environment)
    assert done.returncode == 0
    (line,) = (line for line in done.stdout.splitlines() if line.startswith("unsupported"))
    assert "gapmap c host" in line
    assert reason in line


@pytest.mark.skipif(sys.platform != "linux", reason="it moves the cache by XDG_CACHE_HOME")
def test_a_build_is_kept_until_its_text_or_a_header_changes(tmp_path, monkeypatch):
    logging, real = tmp_path / "cc", shutil.which(c_compiler.command()[0])
    logging.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/log\nexec {real} "$@"\n')
    logging.chmod(0o755)
    monkeypatch.setenv("CC", str(logging))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def answer(header, more=0):
        (tmp_path / "number.h").write_text(f"#define NUMBER {header}\n")
        source = f"#include <number.h>\nint f(void) {{ return NUMBER + {more}; }}"
        text = f"from bench._backends.c_compiler import load; print(load({source!r}, ['-I.']).f())"
        found = int(script(text, tmp_path).stdout)
        return found, (tmp_path / "log").read_text().count("-shared")

    assert [answer(1), answer(1), answer(2), answer(2, 5)] == [(1, 1), (1, 1), (2, 2), (7, 3)]
    (tmp_path / "a file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a file"))
    assert answer(2, 5) == (7, 4)


@pytest.mark.parametrize(
    ("times", "chosen", "tried"),
    [
        ({8: 1, 4: 2, 2: 4, 1: 8}, 8, {8, 4}),
        ({8: 1, 4: 0.95, 2: 0.95, 1: 0.95}, 8, {8, 4, 2, 1}),
        ({8: 100, 4: 1, 2: 2, 1: 4}, 4, {8, 4, 2}),
        ({8: 4, 4: 3, 2: 2, 1: 1}, 1, {8, 4, 2, 1}),
    ],
)
def test_the_team_is_the_largest_that_no_smaller_one_clearly_beats(times, chosen, tried):
    team, seen = Team(8), set()
    choose_size(team, (8, 4, 2, 1), lambda: seen.add(team.size) or (times[team.size],) * 2)
    assert (team.size, seen) == (chosen, tried)


@pytest.mark.skipif(sys.platform != "linux", reason="threads are bound only on Linux")
def test_openmp_threads_keep_off_the_main_threads_core_which_stays_unbound(tmp_path):
    text = """
import ctypes, os
from bench._backends import c_compiler
from bench._measure.openmp_threads import THREADS
library = c_compiler.load('''
#define _GNU_SOURCE
#include <omp.h>
#include <sched.h>
int cores_of_second(void) {
    cpu_set_t cores;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num()) sched_getaffinity(0, sizeof cores, &cores);
    return CPU_COUNT(&cores);
}''', ())
before = len(os.sched_getaffinity(0))
THREADS.spread(2, awake=True)
print(before, len(os.sched_getaffinity(0)), library.cores_of_second())
"""
    before, main, second = map(int, script(text, tmp_path).stdout.split())
    assert (main, second) == (before, max(1, before - 1))
