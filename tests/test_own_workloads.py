"""A user's own workload, from `new` to a verdict."""

import re
import shlex
import shutil
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import bench as api
from bench._report.spreadsheet import COLUMNS
from bench._results import store
from bench._workloads.loading import load_task
from bench._workloads.scaffold import write_workload

from brief import SIZES
from support import CHECKOUT, bench, edit, opencl_cpu, read_csv, script


def checked(folder, *more, devices=None):
    devices = devices or f"serial,{opencl_cpu().info.id}"
    selection = "--devices", devices, "--modes", "host,zero-copy", "--sizes", "64K"
    return bench("check", "--workloads", folder, *selection, *more)


def test_the_tutorial_works_word_for_word(tmp_path):
    opencl_cpu()
    text = (CHECKOUT / "docs/extend.md").read_text()
    commands = [
        line for block in re.findall(r"```sh\n(.*?)```", text, re.S) for line in block.splitlines()
    ]
    outputs = {}
    for command in commands:
        words = shlex.split(command, comments=True)
        assert words[:3] == ["python", "-m", "bench"]
        done = bench(*words[3:], cwd=tmp_path, PYTHONPATH=str(CHECKOUT))
        assert done.returncode == 0, done.stdout + done.stderr
        outputs[words[3]] = done.stdout
    assert list(outputs) == ["new", "check", "run", "tune"]
    assert re.search(r"^gc, .* MiB: .*\n  .* takes? .* with ", outputs["run"], re.M)
    rows = read_csv(tmp_path / "gc-report/results.csv")
    assert {row["status"] for row in rows if row["device"] != "python"} == {"ok"}
    assert {("python", "numpy"), ("threads", "")} <= {(r["device"], r["variant"]) for r in rows}
    assert {row["mode"] for row in rows} >= {"host", "zero-copy", "pageable"}
    assert all(f" {mode} " in outputs["check"] for mode in ("staged", "overlap", "resident"))
    assert str(tmp_path) not in (tmp_path / "gc-report/results.json").read_text()
    assert (tmp_path / "gc/workload.py").read_text().partition("workload = ")[2] in text

    (example,) = re.findall(r"```python\n(import .*?)```", text, re.S)
    done = script(
        example + "assert set(frame.query('device != \"python\"').status) == {'ok'}", tmp_path
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"^square, .*: ", done.stdout, re.M)


def test_a_kernel_that_ignores_an_offset_is_wrong_on_any_device(gc):
    edit(gc / "kernel.cl", "    row += row_offset;\n", "")
    done = checked(gc, devices=opencl_cpu().info.id)
    assert done.returncode == 1
    assert "with offsets above 0" in " ".join(done.stdout.split())


def test_the_template_counts_what_a_string_counts(gc):
    from bench._run import datasets

    arrays = datasets.shared_dataset(load_task(gc), 100_003, seed=1).open().arrays
    text = arrays["row"].tobytes().upper()
    assert arrays["total"][0] == text.count(b"G") + text.count(b"C") > 30_000


@pytest.mark.parametrize(
    ("folder", "name"), [("my gc!", "my_gc"), ("kmers", "my_kmers"), ("7", "my_7")]
)
def test_any_folder_gets_a_name_that_works(tmp_path, folder, name):
    write_workload(tmp_path / folder)
    assert load_task(tmp_path / folder).name == name


def test_new_overwrites_nothing(tmp_path, refused):
    (tmp_path / "reference.py").write_text("mine")
    assert "exists already" in refused("new", tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("reference.py", "mine")
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_sources_saved_on_windows_are_the_same_sources(gc, encoding):
    before = load_task(gc).files.sources
    for path in list(gc.glob("*.*")):
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert load_task(gc).files.sources == before


def test_with_one_kernel_the_other_backend_is_unsupported(gc):
    (gc / "kernel.cl").unlink()
    done = checked(gc)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "1 ok, 1 unsupported")
    assert "kernel.cl does not exist" in done.stdout


def test_a_reference_that_numba_cannot_compile_runs_interpreted_and_says_why(gc, tmp_path):
    edit(gc / "reference.py", "TILE = 256", "from collections import Counter\nTILE = 256")
    edit(gc / "reference.py", "counts[tile] = count\n", "counts[tile] = count + len(Counter())\n")
    selection = "--devices", f"python,serial,{opencl_cpu().info.id}", "--modes", "host,zero-copy"
    done = bench("run", "--quick", "--workloads", gc, *selection, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout
    assert re.search(r"reference\.py:15: .*Counter.*runs interpreted", done.stderr)
    found = store.load(tmp_path / "out").measurements
    assert {m.case.device for m in found if m.status == "unsupported"} == {"serial"}
    assert {m.case.size_bytes for m in found if m.status == "ok"} == {*SIZES[:-1]}


def test_a_compile_error_shows_the_users_file_and_line(gc):
    edit(gc / "kernel.cl", "counts[tile] = count;", "counts[tile] = cuont;")
    done = checked(gc)
    assert done.returncode == 1
    assert re.search(r"kernel\.cl:18:\d+.*cuont", done.stdout)
    assert "If no kernel runs" not in done.stdout


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "reference.py",
            "(row: memoryview, counts: memoryview) ",
            "(row) ",
            r"takes \(row, counts\)",
        ),
        ("reference.py", "def count_gc", "def count", "has no function named count_gc"),
        ("reference.py", "def finish", "def end", "a function `finish` must write it"),
        ("reference.py", "total[0] = count", "return count", "must write into its outputs"),
        ("reference.py", "letters[i]", "letters[i + 1]", r"reference.py:12: IndexError"),
        ("reference.py", "TILE = 256", "TILE = = 256", r"reference.py:3: invalid syntax"),
        ("workload.py", '"uint16"', '"short"', "array 'counts': its dtype must be one of"),
        ("workload.py", '"input"', '"in"', "must be 'input' or 'output'"),
        ("workload.py", ", per_tile=256", "", "array 'row': give either per_tile or length"),
        ("workload.py", "per_tile=256", "per_tile=2.5", "per_tile must be a whole number"),
        ("workload.py", '"total"', '"row"', "two arrays are named 'row'"),
        ("workload.py", 'name="gc"', 'name="gapmap"', "is taken"),
        ("workload.py", 'name="gc"', 'name="../x"', "must be a letter"),
        ("workload.py", "peers=", "pears=", r"workload.py:13: TypeError: .*'pears'"),
        ("workload.py", "with_numpy(row)", "with_numpy()", r"peer 'numpy' must be .* \(row\)"),
        ("workload.py", '{"numpy"', '{"serial"', "has a name that is taken"),
        ("workload.py", "peers=", "generate=lambda rng, row: row, peers=", "must fill its arrays"),
        ("workload.py", "workload = bench.Workload", "workload = dict", "one bench.Workload"),
    ],
)
def test_a_mistake_is_named_before_any_launch(gc, refused, file, old, new, message):
    edit(gc / file, old, new)
    assert re.search(message, refused("check", "--workloads", gc))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "ulong row_offset, ",
            "int more, ulong row_offset, ",
            r"kernel.cl:5: count_gc takes 7 .* of row and",
        ),
        ("ulong row_length", "int row_length", r"argument 3 .* \(`int row_length`\) takes 4 bytes"),
        ("ushort *counts", "uint *counts", "takes uint32, and was given an array of uint16"),
        ("void count_gc", "void count", "there is no kernel named count_gc, only count;"),
    ],
)
def test_the_driver_tells_a_wrong_signature_before_any_launch(gc, old, new, message):
    edit(gc / "kernel.cl", old, new)
    done = checked(gc)
    assert done.returncode == 1
    assert re.search(message, done.stdout)


def test_a_header_beside_a_kernel_is_found_and_only_the_active_signature_counts(gc):
    (gc / "tile size.h").write_text("#pragma once\nenum { TILE = 256 };\n")
    other = "#ifdef NEVER\n__kernel void count_gc(int n) {}\n#endif"
    edit(gc / "kernel.cl", "#define TILE 256", '#include "tile size.h"\n' * 2 + other)
    assert checked(gc).returncode == 0
    edit(gc / "kernel.cl", "counts[tile] = count;", "counts[tile] = cuont;")
    assert re.search(r"kernel\.cl:22:\d+.*cuont", checked(gc).stdout)


def test_a_histogram_for_each_tile_is_whole_for_a_short_last_tile_too():
    def histograms(data, bins):
        bins[:] = 0
        for i in range(len(data)):
            bins[i // 4096 * 256 + int(data[i])] += 1

    def with_numpy(data):
        return [np.bincount(data[i : i + 4096], minlength=256) for i in range(0, len(data), 4096)]

    arrays = [
        api.Array("data", "input", "uint8", per_tile=4096),
        api.Array("bins", "output", "uint32", per_tile=256, whole_tiles=True),
    ]
    workload = api.Workload(
        name="histograms", arrays=arrays, reference=histograms, peers={"numpy": with_numpy}
    )
    frame = api.run(workload, devices="python,threads", sizes=10_000, effort="quick")
    assert list(frame.status) == ["ok"] * 3


def test_a_peer_that_is_wrong_or_raises_gets_no_time_and_the_others_do(gc):
    peers = "'short': lambda row: with_numpy(row[:5000]), 'raises': lambda row: 1 / 0, "
    peers += (
        "'forgets': lambda row: None, 'fills': lambda row, total: total.fill(with_numpy(row)), "
    )
    edit(gc / "workload.py", "peers={", "peers={" + peers)
    done = checked(gc, devices="python")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "1 failed, 3 ok, 2 wrong")
    for reason in ("total[0] is", "ZeroDivisionError", "it returned NoneType"):
        assert reason in done.stdout


def test_a_reference_whose_tiles_depend_on_each_other_is_named(gc):
    edit(gc / "reference.py", "counts[tile] = count\n", "counts[tile] = count + tile % 7\n")
    done = checked(gc, devices="serial")
    assert done.returncode == 1
    assert "a tile must depend only on" in done.stdout


@pytest.mark.skipif(not shutil.which("cc"), reason="it needs a C compiler")
def test_a_script_without_a_guard_brings_c_code_a_parameter_and_shared_data(tmp_path):
    (tmp_path / "smooth.c").write_text(
        "void smooth(float *x, long n, float *w, float *y, long gain) {"
        "  for (long i = 0; i < n; i++)"
        "    y[i] = gain * (w[0] * x[i] + (i + 1 < n ? w[1] * x[i + 1] : 0)); }"
    )
    subprocess.run(
        ["cc", "-shared", "-fPIC", "smooth.c", "-o", "smooth.so"], cwd=tmp_path, check=True
    )
    source = """
        import ctypes, numpy as np, bench
        print("started")
        library, floats = ctypes.CDLL("./smooth.so"), np.ctypeslib.ndpointer(np.float32, flags="C")
        library.smooth.argtypes = floats, ctypes.c_long, floats, floats, ctypes.c_long
        alone = library["smooth"]
        alone.argtypes = library.smooth.argtypes

        def after(x, i):
            return x[i + 1] if i + 1 < len(x) else 0

        def smooth(x, w, y, gain):
            for i in range(len(y)):
                y[i] = gain * (w[0] * x[i] + w[1] * after(x, i))

        workload = bench.Workload(
            name="smooth",
            arrays=[
                bench.Array("x", "input", "float32", per_tile=1, overlap=1),
                bench.Array("w", "input", "float32", length=2),
                bench.Array("y", "output", "float32", per_tile=1),
            ],
            reference=smooth,
            parameters={"gain": 2},
            flops=4,
            peers={
                "c": lambda x, w, y, gain: library.smooth(x, len(x), w, y, gain),
                "c_alone": lambda x, w, y, gain: alone(x, len(x), w, y, gain),
            },
        )
        frame = bench.run(
            workload, devices="threads,python", sizes=300_000, parameters={"gain": 3},
            effort="quick",
        )
        print(*frame.device, *frame.variant[1:3], *set(frame.status), end=" ")
        print(*set(frame.parameters), frame.nrmse.max() < 1e-6)
    """
    done = script(textwrap.dedent(source), tmp_path)
    assert done.stdout == "started\npython python python threads c c_alone ok gain=3 True\n", (
        done.stderr
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "script.py",
        "smooth.c",
        "smooth.so",
    ]


def test_the_api_gives_the_rows_of_the_csv_as_numbers(tmp_path):
    main = sys.modules["__main__"]
    frame = api.run("revcomp", devices=["serial"], sizes="4K,8K", effort="quick", out=tmp_path)
    rows = read_csv(tmp_path / "results.csv")
    assert (list(frame.columns), list(frame.size_bytes)) == (COLUMNS, [4096, 8192])
    assert list(frame.total_s) == pytest.approx([float(row["total_s"]) for row in rows])
    assert frame.attrs["verdicts"]["revcomp"].startswith("revcomp, ")
    assert sys.modules["__main__"] is main
    with pytest.raises(api.UsageError, match="unknown workload 'nothing'"):
        api.run("nothing")
