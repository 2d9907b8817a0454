"""The variants that the suite makes of a function: compiled, row by row, and on CuPy."""

import ctypes
import enum
import math
import sys
import threading
import time
from functools import partial, wraps
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
from numpy import cumsum
from scipy.special import erf

import bench
from bench._errors import CannotRunError
from bench._machine import usable_cores
from bench._plan.plan import make_plan, next_cases
from bench._results.model import Selection
from bench._results.privacy import in_full
from bench._run.findings import Fault, untimed
from bench._workloads import reference
from bench._workloads.compiling import Compiled
from bench._workloads.loading import task_for
from bench._workloads.on_cupy import OnCupy
from bench._workloads.rebinding import helpers_of
from bench._workloads.rows import BLOCK_BYTES, InBlocks, find_cut, keyed

from made_up import timed
from support import inventory, script

RNG = np.random.default_rng(1)
TABLE, WEIGHTS = RNG.random((200, 200)), RNG.random((200, 200))


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def add_in_place(a, x, y):
    y += a * x


@pytest.mark.parametrize(
    ("function", "args", "cut"),
    [
        (np.sin, (TABLE,), (0,)),
        (lambda x: x / x.sum(axis=1, keepdims=True), (TABLE,), (0,)),
        (lambda x: (x.min(axis=1), np.sort(x)), (TABLE,), (0,)),
        (lambda x, w: x @ w, (TABLE, WEIGHTS), (0,)),
        (lambda x, w: (x @ w).astype("f8"), (TABLE[:9].astype("f4"), WEIGHTS.astype("f4")), (0,)),
        (add_in_place, (2.0, TABLE, WEIGHTS), (1, 2)),
        (lambda x: np.cumsum(x, axis=0), (TABLE,), ()),
        (lambda x: x / x.max(), (np.round(TABLE, 2),), ()),
        (lambda x: x - x.mean(), (TABLE + 1e6,), ()),
        (lambda x: np.convolve(x, [1e-6, 1, 1e-6], "same"), (TABLE[0],), ()),
        (lambda x: x[::-1].copy(), (TABLE,), ()),
        (lambda x: x + np.arange(len(x)), (TABLE[0],), ()),
        (lambda x: x[x > 0.5], (TABLE[0],), ()),
        (lambda x: x.sum(axis=0), (TABLE,), ()),
        (np.linalg.inv, (TABLE,), ()),
        (lambda x, sums: add_in_place(1, x.T @ x, sums), (TABLE[:, :5], np.zeros((5, 5))), ()),
    ],
)
def test_only_independent_rows_pass_the_trial(function, args, cut):
    before = [np.copy(each) for each in args]
    assert find_cut(function, [keyed(args, {})]) == cut
    assert all(map(np.array_equal, before, args))


def test_rows_must_be_independent_on_every_example():
    def from_the_last_negative(x):
        return np.maximum.accumulate(np.where(x < 0, -x, 0)) + x

    tame, wild = keyed((TABLE[0],), {}), keyed((TABLE[0] - 0.5,), {})
    assert find_cut(from_the_last_negative, [tame]) == (0,)
    assert find_cut(from_the_last_negative, [tame, wild]) == ()


def test_blocks_of_rows_give_the_whole_answer():
    x, lengths = RNG.random((5 * BLOCK_BYTES // 24 + 7, 3)), []

    def both(scale, rows):
        lengths.append(len(rows))
        return rows.sum(axis=1), scale * rows

    sums, scaled = InBlocks(both, ("rows",))(2, rows=x)
    assert np.array_equal(sums, x.sum(axis=1))
    assert np.array_equal(scaled, 2 * x)
    assert (len(lengths), sum(lengths)) == (1 + max(5, usable_cores()), len(x))


def test_helpers_are_followed_and_a_kept_build_sees_every_edit(tmp_path):
    text = """
import numpy as np, tools.maths
from bench._workloads.compiling import Compiled
def total(x):
    found = 0.0
    for value in x:
        found += tools.maths.weigh(value)
    return found
call = Compiled(total, "serial")
print(call(np.ones(4)), bool(call._built.stats.cache_hits), type(tools.maths.weigh).__name__)
"""
    (tmp_path / "tools").mkdir()

    def answer(scale, body):
        helper = f"SCALE = np.array([{scale}])\ndef weigh(v):\n    return {body}\n"
        (tmp_path / "tools" / "maths.py").write_text(f"import numpy as np\n{helper}")
        return script(
            f"import sys; sys.dont_write_bytecode = True\n{text}", tmp_path
        ).stdout.split()

    assert answer(2, "SCALE[0] * v") == ["8.0", "False", "function"]
    assert answer(2, "SCALE[0] * v") == ["8.0", "True", "function"]
    assert answer(3, "SCALE[0] * v") == ["12.0", "False", "function"]
    assert answer(3, "SCALE[0] + v") == ["16.0", "False", "function"]


def test_a_kept_build_sees_another_helper_under_a_name_and_another_member():
    def answer(value, chosen):
        names = {"Kind": enum.IntEnum("Kind", {"A": value})}
        helpers = "def a(x): return x + 1\ndef b(x): return x + 2\n"
        exec(f"{helpers}z = {chosen}\ndef f(x): return a(x) * b(x) + z(x) + Kind.A.value", names)
        return Compiled(names["f"], "serial")(1)

    assert [answer(10, "a"), answer(10, "b"), answer(20, "b")] == [18, 19, 29]


def test_a_function_that_crashes_on_a_part_only_has_no_rows():
    def copy(n, x, y):
        ctypes.memmove(y.ctypes.data, x.ctypes.data, 8 * n)

    options = {"devices": "python,threads", "variants": "rows", "effort": "quick"}
    frame = bench.ask(copy, (1 << 18, *RNG.random((2, 1 << 18))), **options).frame
    assert dict(zip(frame.variant, frame.status, strict=True)) == {"": "ok", "rows": "unsupported"}


def test_a_withdrawn_variant_stays_so_in_a_resumed_run():
    workload = bench.Workload(
        name="f", reference=squares, args=lambda r, n: (r.random(n),), auto=True
    )
    selection = Selection(devices=("serial",), sizes=(4096, 8192))
    plan = make_plan(selection, inventory(), [task_for(workload)], 1 << 33, True)
    first, _ = (blank for blank in plan.blanks if blank.case.variant == "numba")
    left = next_cases(plan, untimed(first, Fault("wrong", "a race"), []))
    assert [m.status for m in left if m.case.variant == "numba"] == ["unsupported"]


def squares(x):
    out = np.empty_like(x)
    for i in range(len(x)):
        out[i] = math.pow(x[i], 2)
    return out


def test_a_loop_is_parallel_only_through_prange():
    assert np.allclose(Compiled(squares, "prange")(TABLE[0]), TABLE[0] ** 2)
    for _ in range(2):
        with pytest.raises(CannotRunError, match="nothing in it to run in parallel"):
            Compiled(squares, "parallel")(TABLE[0])


@pytest.mark.parametrize("name", ["code", "statistics"])
def test_a_users_file_with_a_standard_modules_name_is_compiled_too(name, tmp_path):
    (module := ModuleType(name)).__file__ = str(tmp_path / f"{name}.py")
    text = "import math\ndef half(x): return x / 2\ndef root(x): return math.sqrt(half(x))"
    exec(compile(text, module.__file__, "exec"), vars(module))
    assert helpers_of(module.root) == [module.root, module.half]
    tiled = reference.compiled(module.root, on_disk=False).call
    assert (tiled(8.0), len(tiled.signatures)) == (2, 1)


def test_a_tiled_reference_may_call_a_helper_through_its_module():
    (helpers := ModuleType("helpers")).half = lambda x: x / 2
    assert reference.compiled(lambda x: helpers.half(x), on_disk=False).call(8.0) == 4


def test_what_numba_refuses_is_named_with_the_users_line():
    def padded(x):
        return np.pad(x, 1)

    for way in ("serial", "parallel"):
        with pytest.raises(CannotRunError) as caught:
            Compiled(padded, way)(TABLE)
        assert caught.value.reason == "Numba cannot compile it"
        assert f"test_made_variants.py:{padded.__code__.co_firstlineno + 1}" in in_full(
            caught.value.reason
        )


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x.std(axis=0), "it has no std(array(float64, 2d, C), axis=0)"),
        (lambda x: np.mean(x, axis=0), "it has no mean(array(float64, 2d, C), axis=0)"),
        (lambda x: scipy.signal.hilbert(x), "Unknown attribute 'hilbert' of scipy.signal"),
    ],
)
def test_a_refusal_names_the_call_that_numba_lacks(function, cause):
    with pytest.raises(CannotRunError) as caught:
        Compiled(function, "serial")(np.ones((2, 2)))
    assert in_full(caught.value.reason).endswith(cause)


@pytest.fixture
def cupy(monkeypatch):
    """Modules of CuPy's names, whose functions say that they were called."""
    modules = {
        "cupy": ["sin", "cumsum", "zeros"],
        "cupy.fft": ["rfft"],
        "cupyx": [],
        "cupyx.scipy": [],
        "cupyx.scipy.ndimage": ["gaussian_filter"],
        "cupyx.scipy.special": ["erf"],
    }
    for name, functions in modules.items():
        monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
        vars(module).update({f: partial(lambda said, *_: said, f"{name}.{f}") for f in functions})


def logged(function):
    @wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


@logged
def spectrum(x):
    return np.fft.rfft(x)


def everything(x):
    import numpy
    from scipy.ndimage import gaussian_filter

    by_module = np.sin(x), scipy.ndimage.gaussian_filter(x, 1), [np.zeros(n) for n in (1,)][0]  # noqa: RUF015
    by_name = cumsum(x), erf(x), spectrum(x), numpy.sin(x), gaussian_filter(x, 1)
    return *by_module, *by_name, np.pi, np.float32


@pytest.mark.parametrize(
    "function",
    [everything, partial(everything), type("Model", (), {"f": lambda _, x: everything(x)})().f],
)
def test_numpy_and_scipy_mean_cupy_in_a_copy_however_they_were_imported(cupy, function):
    filtered = "cupyx.scipy.ndimage.gaussian_filter"
    assert OnCupy(function)(TABLE[0]) == (
        *("cupy.sin", filtered, "cupy.zeros", "cupy.cumsum", "cupyx.scipy.special.erf"),
        *("cupy.fft.rfft", "cupy.sin", filtered, np.pi, np.float32),
    )
    assert np.array_equal(function(TABLE[0])[0], np.sin(TABLE[0]))


def test_a_python_loop_is_told_to_compile_and_a_race_is_withdrawn_and_no_fault():
    def decay(last, value):
        return 0.5 * last + value

    def running(x):
        out = x.copy()
        for i in range(1, len(x)):
            out[i] = decay(out[i - 1], x[i])
        return out

    answer = bench.ask(running, (TABLE.ravel(),), effort="quick", devices="cpu")
    title, times, *_, how = str(answer).removesuffix("\n").splitlines()[:4]
    assert title.startswith("running, 312 KiB: compile it with Numba")
    assert times.startswith("  Your function takes ")
    assert how == "  Put @numba.njit on running, and on decay."
    rows = answer.frame.set_index("variant")
    assert set(rows.query("status == 'ok'").index) - {"numba-prange"} == {"", "numba"}
    assert set(rows.status) == {"ok", "unsupported"}
    if rows.threads["numba-prange"] > 1:
        assert rows.reason["numba-prange"].startswith("its answer differs from your function's")
    assert "Failed" not in str(answer)


def test_a_made_variant_that_fails_at_one_size_loses_its_times_at_all():
    def made(size, variant):
        return SimpleNamespace(**vars(timed("threads", 1, size, variant=variant)) | {"advice": "x"})

    earlier = made(1, "rows"), made(1, "numba"), made(2, "rows")
    found = untimed(made(3, "rows"), Fault("wrong", "y"), earlier)
    assert {(m.case.size_bytes, m.case.variant, m.status) for m in found} == {
        (size, "rows", "unsupported") for size in (1, 2, 3)
    }


def test_a_made_variant_that_is_far_slower_is_given_up_at_that_size_and_those_above():
    def slow_on_a_thread(x):
        time.sleep(0 if threading.current_thread() is threading.main_thread() else 0.25)
        return 2 * x

    options = {"devices": "python,threads", "variants": "rows", "effort": "quick"}
    frame = bench.ask(slow_on_a_thread, lambda r, n: (r.random(n),), n=(99, 999), **options).frame
    rows = frame.query("variant == 'rows'")
    assert list(rows.status) == ["skipped", "skipped"]
    (reason,) = set(rows.reason)
    assert reason.endswith("far longer than your function")


@pytest.mark.parametrize(
    ("image", "window", "method"),
    [
        (TABLE, WEIGHTS[:50, :50], "fft"),
        (TABLE[:4, :4], WEIGHTS[:2, :2], "direct"),
        (TABLE.astype(int), WEIGHTS.astype(int), "direct"),
        (TABLE[0], WEIGHTS[0], "auto"),
    ],
)
def test_a_convolution_of_images_is_given_the_method_that_cupy_cannot_choose(
    cupy, monkeypatch, image, window, method
):
    twin = SimpleNamespace(convolve=lambda *args: args[2:])
    monkeypatch.setitem(sys.modules, "cupyx.scipy.signal", twin)
    monkeypatch.setitem(sys.modules, "cupyx.scipy.signal._signaltools", twin)
    by_name = scipy.signal.convolve
    for blur in (
        lambda a, b: scipy.signal.convolve(a, b, mode="same"),
        lambda a, b: by_name(a, b, mode="same"),
    ):
        assert OnCupy(blur)(image, window) == ("same", method)
