"""`bench.ask` and `bench.check`, on kernels that were written with no thought of the suite."""

import json
import os
import re
import subprocess
import sys
import textwrap
import types

import numpy as np
import pytest
import scipy.sparse

import bench
from bench._run.remote_worker import RemoteWorker
from examples import keep, saxpy

from support import CHECKOUT, inventory, opencl_cpu, script
from textbook import QUESTIONS

WHOLE_MODES = {"pageable", "staged", "pinned", "zero-copy", "managed", "resident"}
SQUARE = """
__kernel void square(__global const float *x, __global float *y, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] = x[i] * x[i];
}"""
X = np.random.default_rng(1).random(1000, "f4")


def square(x):
    return x * x


def launch_square(device, x):
    y = device.empty(x.size, "f4")
    device.launch("square", x.size, x, y, np.int32(x.size))
    return y


def fault_of(reference, args, peer, **options):
    with pytest.raises(bench.WrongAnswer) as caught:
        bench.check(reference, args, {"mine": peer}, **options)
    return str(caught.value)


def kernel_fault(launch, source=SQUARE, modes="pageable", **options):
    peer = bench.Kernels(launch, opencl=source)
    return fault_of(square, (X,), peer, devices=opencl_cpu().info.id, modes=modes, **options)


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_textbook_kernel_passes_in_every_mode_on_every_device(name):
    opencl_cpu()
    question, options = QUESTIONS[name]
    bench.check(*question, **options)


@pytest.mark.parametrize(
    "name", ["saxpy", *(pytest.param(n, marks=pytest.mark.slow) for n in QUESTIONS if n != "saxpy")]
)
def test_a_textbook_kernel_is_timed_in_every_mode_and_gets_a_verdict(name):
    question, options = QUESTIONS[name]
    size = {"n": 300} if callable(question[1]) else {}
    answer = bench.ask(*question, **options, **size, modes="all", effort="quick", auto=False)
    timed = answer.frame[answer.frame.total_s > 0]
    assert set(answer.frame.status) <= {"ok", "unsupported"}
    assert set(timed.query(f"device == '{opencl_cpu().info.id}'")["mode"]) == WHOLE_MODES
    drivers = {device.info.id for device in inventory().devices if device.runs_kernels}
    assert set(timed.device) == {"python", *drivers}
    assert set(timed.n.dropna()) == set(size.values())
    assert re.match(r"\w+, [\d.,]+ [KM]?i?B: .*\n  Your function takes ", str(answer))
    assert answer.frame.kernel_efficiency.isna().all(), "nobody said what the kernels must move"


def test_an_update_in_place_meets_the_same_input_in_every_sample_and_spares_the_callers():
    def sort(x):
        x.sort()

    def strict(x):
        assert x[0] > x[1], "it was sorted already"
        x.sort()

    given = np.arange(100)[::-1]
    frame = bench.ask(sort, (given,), {"strict": strict}, devices="python", effort="quick").frame
    assert (list(frame.status), min(frame.samples) > 6, given[0]) == (["ok", "ok"], True, 99)


def test_arrays_are_found_in_containers_and_keywords_in_any_layout():
    def work(pair, table, scale, unseen):
        total = pair[0] * scale + table["b"][0]["x"].sum()
        return {"sum": float(total.sum()), "parts": (total, table["m"] @ pair[1]), "none": None}

    def other(pair, table, scale, unseen):
        found = work(pair, table, scale, unseen)
        return dict(reversed(found.items())) | {"parts": list(found["parts"])}

    records = np.ones(4, [("x", "f4"), ("flag", "u1")])
    args = {
        "pair": (np.asfortranarray(X.reshape(10, 100)) + 1j, X[::2]),
        "table": {"b": [records], "m": scipy.sparse.eye_array(500, format="coo")},
        "scale": 3,
        "unseen": np.ma.array(X),
    }
    answer = bench.ask(work, args, {"other": other}, devices="python", effort="quick")
    assert list(answer.frame.status) == ["ok", "ok"]
    assert set(answer.frame.size_bytes) == {8000 + 2000 + 20 + 500 * (8 + 4 + 4)}
    assert "Arrays inside unseen were not counted" in str(answer)


@pytest.mark.parametrize(
    ("make", "sizes"),
    [
        (lambda rng, n: (rng.random(n),), {4096: 512, 1 << 20: 1 << 17}),
        (lambda rng, n: (rng.random((n, n), "f4"),), {4096: 32, 1 << 20: 512}),
        (lambda rng, n: (rng.random(n - 100, "f4"),), {3696: 1024, (1 << 20) - 400: 1 << 18}),
    ],
)
def test_n_is_found_however_the_input_grows(make, sizes):
    frame = bench.ask(square, make, devices="python", sizes="4K,1M", effort="quick").frame
    assert dict(zip(frame.size_bytes, frame.n, strict=True)) == sizes


@pytest.mark.parametrize(
    ("peer", "message"),
    [
        (lambda x: np.append(x[1:], 0) ** 2, r"the answer\[0\] is .* 1,000 of 1,000 elements"),
        (lambda x: (x.astype("f2") ** 2).astype("f4"), "elements wrong"),
        (lambda x: x[1:] ** 2, "it returned 999 elements for the answer, not 1,000"),
        (lambda x: None, "it returned NoneType"),
        (lambda x: np.multiply(x, x, out=x), "it changed x, .* name it in scratch"),
        (lambda x: 1 / 0, r"test_ask.py:\d+: ZeroDivisionError"),
    ],
)
def test_a_wrong_function_is_told_where_and_by_how_much(peer, message):
    assert re.search(f"mine on python .*{message}", fault_of(square, (X,), peer, devices="python"))


def test_rounding_passes_and_a_dropped_thousandth_does_not():
    x = np.random.default_rng(1).random(1 << 20, "f4")
    in_blocks = {"blocks": lambda x: np.cumsum(x.reshape(-1, 256).sum(1))[-1]}
    bench.check(np.sum, (x,), in_blocks, devices="python")
    assert "expected" in fault_of(np.sum, (x,), lambda x: x[1000:].sum(), devices="python")
    bench.check(
        np.sum, (x,), {"a": lambda x: x[1000:].sum()}, devices="python", tolerance=(0.01, 0)
    )


def test_infinities_and_nans_match_only_their_like():
    x = np.array([0, -1, 2], "f4")
    with np.errstate(all="ignore"):
        bench.check(np.log, (x,), {"same": lambda x: np.log(x.astype("f8"))}, devices="python")
        assert "expected -inf" in fault_of(np.log, (x,), lambda x: -np.log(x), devices="python")


def test_an_answer_in_another_order_needs_same_and_same_can_fail():
    args, backwards = (X, np.float32(0.5)), lambda x, threshold: keep.keep(x, threshold)[::-1]
    assert "elements wrong" in fault_of(keep.keep, args, backwards, devices="python")
    options = {"devices": "python", "same": keep.in_any_order}
    bench.check(keep.keep, args, {"backwards": backwards}, **options)
    assert "same(expected, got)" in fault_of(
        keep.keep, args, lambda *a: 2 * backwards(*a), **options
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda x, y: ("cube", 9, x, y), "there is no kernel named cube, only square"),
        (lambda x, y: ("square", 9, x, y), r"takes 3 arguments \(float\* x, float\* y, int n\)"),
        (lambda x, y: ("square", 9, x, y, 9), r"`int n`\) is a Python number.* np.int32\(9\)"),
        (lambda x, y: ("square", 9, x, y, np.int64(9)), "takes 4 bytes, .* of int64, which has 8"),
        (lambda x, y: ("square", 9, x, y, np.float32(9)), "takes int32, .* a number of float32"),
        (lambda x, y: ("square", 9, X, y, np.int32(9)), "argument 1 .* is an array on the host"),
        (lambda x, y: ("square", 9, x[1:], y, np.int32(9)), "must start at a multiple of"),
        (lambda x, y: ("square", 9.5, x, y, np.int32(9)), "a size must be a whole number"),
    ],
)
def test_a_wrong_launch_is_named_with_the_users_line(arguments, message):
    def launch(device, x):
        device.launch(*arguments(x, device.empty(x.size, "f4")))

    line = launch.__code__.co_firstlineno + 1
    assert re.search(f"test_ask.py:{line}: .*{message}", kernel_fault(launch))


@pytest.mark.parametrize("mode", sorted(WHOLE_MODES))
def test_an_element_that_is_never_written_cannot_pass(mode):
    assert "the answer[999] is nan" in kernel_fault(
        launch_square, SQUARE.replace("< n", "< n - 1"), mode
    )


@pytest.mark.parametrize("mode", ["zero-copy", "resident"])
def test_a_kernel_that_overwrites_its_input_must_call_it_scratch(mode):
    def launch(device, x):
        device.launch("square", x.size, x, x, np.int32(x.size))
        return x

    assert "it changed x" in kernel_fault(launch, modes=mode)
    peers = {"mine": bench.Kernels(launch, opencl=SQUARE)}
    options = {"scratch": ["x"], "modes": mode, "devices": opencl_cpu().info.id}
    if mode == "resident":  # The device's own copy has to be restored between samples.
        assert set(bench.ask(square, (X,), peers, **options, effort="quick").frame.status) == {"ok"}


def test_an_answer_may_be_read_back_or_be_a_slice_and_sources_may_be_joined():
    def launch(device, x):
        padded = device.zeros((2, 1024), "f4")
        device.launch("square", x.size, x, padded[1], np.int32(x.size))
        return padded[1][: x.size], padded.reshape(-1)[1024:1025].get()[0]

    parts = ["#define REAL float", SQUARE.replace("float", "REAL")]
    peers = {"mine": bench.Kernels(launch, opencl=parts)}
    bench.check(lambda x: (x * x, x[0] ** 2), (X,), peers, devices=opencl_cpu().info.id)


def test_an_include_folder_starts_from_that_of_the_launch(tmp_path):
    for folder, macro in ("types", "REAL float"), ("steps", "TIMES *"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{folder}.h").write_text(f"#define {macro}\n")
    code = launch_square.__code__.replace(co_filename=str(tmp_path / "host.py"))
    source = SQUARE.replace("float", "REAL").replace("] * x", "] TIMES x")
    peer = bench.Kernels(
        types.FunctionType(code, {"np": np}),
        opencl=f'#include <types.h>\n#include "steps.h"{source}',
        options="-Itypes -I steps",
    )
    bench.check(square, (X,), {"mine": peer}, devices=opencl_cpu().info.id, modes="pageable")


def test_a_build_error_a_crash_and_an_endless_loop_cost_only_their_own_rows(monkeypatch, tmp_path):
    defaults = RemoteWorker.__init__.__defaults__
    monkeypatch.setattr(RemoteWorker.__init__, "__defaults__", (*defaults[:-1], 8))
    (tmp_path / "typo.cl").write_text(SQUARE.replace("x[i] *", "z[i] *"))
    sources = {
        "typo": tmp_path / "typo.cl",
        "crash": SQUARE.replace("y[i]", "y[i + (1L << 40)]"),
        "endless": SQUARE.replace("if (i < n)", "while (*(volatile __global const float *)x >= 0)"),
        "right": SQUARE,
    }
    peers = {name: bench.Kernels(launch_square, opencl=text) for name, text in sources.items()}
    selection = {"devices": opencl_cpu().info.id, "modes": "pageable,pinned", "effort": "quick"}
    frame = bench.ask(square, (X,), peers, **selection).frame.set_index("variant")
    place = f"test_ask.py:{launch_square.__code__.co_firstlineno}"
    assert set(frame.status[["", "right"]]) == {"ok"}
    assert all(re.search(r"typo\.cl:4:\d+.*'z'", reason) for reason in frame.reason["typo"])
    assert all(f"{place}, the worker died" in reason for reason in frame.reason["crash"])
    assert all(f"{place}, no answer within" in reason for reason in frame.reason["endless"])


def test_check_raises_if_a_peer_ran_nowhere():
    only_cuda = bench.Kernels(launch_square, cuda="__global__ void square() {}")
    fault = fault_of(square, (X,), only_cuda, devices=opencl_cpu().info.id)
    assert re.match(r"nothing was checked: mine ran on no .*\n.*has no kernel for opencl", fault)
    with pytest.raises(bench.WrongAnswer, match="no peer was given"):
        bench.check(square, (X,), {}, devices="python")


def test_a_tiled_workload_takes_kernels_of_either_shape_as_peers():
    def squares(x, y):
        for i in range(len(y)):
            y[i] = x[i] * x[i]

    tiles = """
        __kernel void other(__global float *x, ulong at, ulong n,
                            __global float *y, ulong to, ulong m) {
            if (get_global_id(0) < m) y[to + get_global_id(0)] = pown(x[at + get_global_id(0)], 2);
        }"""
    workload = bench.Workload(
        name="squares",
        arrays=[
            bench.Array(n, role, "float32", per_tile=1)
            for n, role in ("x input".split(), "y output".split())
        ],
        reference=squares,
        peers={
            "whole": bench.Kernels(launch_square, opencl=SQUARE),
            "tiles": bench.Kernels(opencl=tiles, function="other"),
        },
    )
    selection = {"devices": opencl_cpu().info.id, "variants": "whole,tiles", "sizes": "8K"}
    frame = bench.run(workload, **selection, modes="staged,overlap", effort="quick")
    assert sorted(zip(frame.variant, frame["mode"], frame.status, strict=True)) == [
        ("tiles", "overlap", "ok"),
        ("tiles", "staged", "ok"),
        ("whole", "staged", "ok"),
    ]


def test_large_arrays_go_round_the_ring_of_pinned_slots():
    options = {"devices": opencl_cpu().info.id, "modes": "staged", "n": 5_500_003}
    bench.check(saxpy.saxpy, saxpy.make, saxpy.peers, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bench.run(square), "not function; bench.ask"),
        (lambda: bench.run("gapmap", input=X), "input must be a path, not ndarray; bench.ask"),
        (lambda: bench.run(size="1M"), "there is no option 'size'; choose from .*sizes"),
        (lambda: bench.run(devices=[None]), "devices takes words"),
        (lambda: bench.run(parameters=[21]), "parameters must be a dict"),
        (lambda: bench.run("matmul", devices="blas"), "--variants chooses among .*blas"),
        (
            lambda: bench.run(bench.Workload(name="a", reference=square, function=["a", "b"])),
            "function must be one name; for several kernels, give bench.Kernels",
        ),
        (lambda: bench.ask(square, X), r"args must be a tuple, as in \(x,\)"),
        (lambda: bench.ask("square", (X,)), "reference must be a function"),
        (lambda: bench.ask(square, (X,), [square]), "peers must be a dict"),
        (
            lambda: bench.ask(square, (X,), {"a": "a.cl"}),
            "must be a function, bench.Kernels or bench.OnDevice",
        ),
        (lambda: bench.ask(square, (X,), {"a": bench.Kernels(opencl=SQUARE)}), "needs a function"),
        (
            lambda: bench.ask(square, (X,), {"a": bench.Kernels(square, opencl="a.cl")}),
            "cannot find a.cl",
        ),
        (lambda: bench.ask(square, (X,), n=5), "n needs a function"),
        (lambda: bench.ask(square, (X,), sizes="1M"), "sizes need a make"),
        (lambda: bench.ask(square, (X,), scratch=["y"]), "scratch names 'y'; the arrays are x"),
        (lambda: bench.ask(square, (X,), tolerance=0.1), r"must be \(relative, absolute\)"),
        (lambda: bench.ask(square, lambda rng, n: (X,)), "do not grow with n"),
        (
            lambda: bench.ask(square, lambda rng, n: (X,), n=[1, 2]),
            "n=1 and n=2 both give 3.91 KiB",
        ),
        (lambda: bench.ask(lambda x: None, (X,)), "there is nothing to check"),
        (lambda: bench.ask(lambda x: str(x), (X,)), "neither a plain array nor a number"),
        (lambda: bench.ask(lambda x: x[9999], (X,)), r"test_ask.py:\d+: IndexError"),
    ],
)
def test_a_wrong_argument_is_named_with_what_to_use(call, message):
    with pytest.raises(bench.UsageError, match=message):
        call()


def test_a_script_needs_no_guard_and_its_results_make_a_report(tmp_path, cli):
    source = f"""
        import numpy as np, bench
        print("started")
        def launch(device, x):
            y = device.empty(x.size, "f4")
            device.launch("square", x.size, x, y, np.int32(x.size))
            return y
        peers = {{"mine": bench.Kernels(launch, opencl={SQUARE!r})}}
        answer = bench.ask(
            lambda x: x * x, lambda rng, n: (rng.random(n, "f4"),), peers, n=[1000, 9000],
            devices={opencl_cpu().info.id!r}, modes="zero-copy", effort="quick", out="out",
        )
        print(*answer.frame.status)
    """
    done = script(textwrap.dedent(source), tmp_path)
    assert done.stdout == "started\nok ok ok ok\n", done.stderr
    assert "your function" in (tmp_path / "out/report.md").read_text()
    assert str(tmp_path) not in json.dumps(json.loads((tmp_path / "out/results.json").read_text()))
    assert cli("compare", tmp_path / "out", tmp_path / "out")[0] == 0


@pytest.mark.slow
def test_the_first_example_runs_as_it_is(tmp_path):
    command = [sys.executable, CHECKOUT / "examples/saxpy.py"]
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT), "PYTHONUTF8": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout[:7]) == (0, "saxpy, "), done.stderr


def test_a_notebook_shows_the_verdict_with_its_chart(tmp_path):
    import nbformat
    from nbclient import NotebookClient

    cells = [
        "import numpy as np, bench\nscale = np.float32(1)",
        "def square(x):\n    return scale * x * x",
        "def launch(device, x):\n    y = device.empty(x.size, 'f4')\n"
        "    device.launch('square', x.size, x, y, np.int32(x.size))\n    return y",
        f"peers = {{'mine': bench.Kernels(launch, opencl={SQUARE!r})}}",
        "bench.ask(square, (np.random.rand(999).astype('f4'),), peers, modes='zero-copy', "
        f"devices={opencl_cpu().info.id!r}, effort='quick')",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(each) for each in cells])
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = notebook.cells[-1].outputs[-1].data
    assert re.match(r"square, 4 KiB: .*\n.* mine \(OpenCL\)", shown["text/plain"])
    assert notebook.cells[-1].outputs[0].output_type == "display_data", "the progress bar"
    assert "<img" in shown["text/html"]
