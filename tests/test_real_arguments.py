"""Arguments and functions as people really have them: laid out, overlapping, labelled, saving."""

import ctypes
import functools
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench._errors import CannotRunError
from bench._results.privacy import in_full
from bench._workloads import layouts
from bench._workloads.compiling import Compiled
from bench._workloads.made_variants import made_variants
from bench._workloads.rewrites import refusing_rewrites

TABLE = np.random.default_rng(0).random((60, 40))
ROW, SCALE = TABLE[0], 2.0
LAID_OUT = {
    "Fortran": np.asfortranarray(TABLE),
    "every other column": TABLE[:, ::2],
    "backwards": TABLE[::-1, ::-1],
    "inside a border": TABLE[1:-1, 1:-1],
    "axes in turn": TABLE.reshape(6, 10, 40).transpose(1, 2, 0),
}


def check(reference, args, peer, **options):
    bench.check(reference, args, {"peer": peer}, devices="python", **options)


@pytest.mark.parametrize("name", LAID_OUT)
def test_functions_on_the_host_get_an_argument_as_it_lies(name):
    array, strides = LAID_OUT[name], LAID_OUT[name].strides

    def shift(a):
        assert a.strides == strides
        a += 1
        return a.sum(axis=0)

    check(shift, (array,), shift)
    with pytest.raises(bench.WrongAnswer, match=r"a\[0\]"):
        check(shift, (array,), lambda a: (a + 1).sum(axis=0))


def test_a_change_to_an_input_in_another_layout_is_seen():
    def spoils(a):
        total = a.sum(axis=0)
        a[3, 5] = 0
        return total

    with pytest.raises(bench.WrongAnswer, match="it changed a"):
        check(lambda a: a.sum(axis=0), (LAID_OUT["Fortran"],), spoils)


@pytest.mark.parametrize(
    ("array", "steps"),
    [
        (TABLE, ()),
        (TABLE[:, 0], (16,)),
        (np.broadcast_to(ROW, (3, 40)), ()),
        (np.lib.stride_tricks.sliding_window_view(ROW, 3), (1, 38)),
    ],
)
def test_a_layout_has_no_wide_gaps_and_no_shared_places(array, steps):
    assert layouts.steps_of(array) == steps
    assert np.array_equal(layouts.copy(array, steps), array)


def test_numba_is_not_advised_for_a_layout_on_which_it_fails():
    def total(a):
        return 2 * a.reshape(-1)

    options = {"devices": "python,serial", "effort": "quick"}
    frame = bench.ask(total, (TABLE[:, ::2],), **options).frame.set_index("variant")
    assert (frame.status[""], frame.status["numba"]) == ("ok", "unsupported")


def bump(a, b):
    a += 1
    return a * b


@pytest.mark.parametrize("args", [(ROW, ROW[:]), (ROW[1:], ROW[:-1])])
def test_a_changed_argument_that_overlaps_another_is_refused(args):
    with pytest.raises(bench.UsageError, match="a is changed by a call, and shares memory with b"):
        check(bump, args, bump)


def test_views_that_interleave_or_are_only_read_are_taken():
    check(bump, (ROW[::2], ROW[1::2]), bump)
    check(np.subtract, (ROW[1:], ROW[:-1]), lambda a, b: a - b)


def table(x):
    return pd.DataFrame({"low": x, "high": 2 * x})


@pytest.mark.parametrize(
    "peer",
    [
        lambda x: pd.DataFrame({"high": x, "low": 2 * x}),
        lambda x: table(x).set_axis(range(len(x), 0, -1)),
    ],
)
def test_the_right_values_under_other_labels_are_wrong(peer):
    with pytest.raises(bench.WrongAnswer, match="other columns or another index"):
        check(table, (ROW,), peer)


@pytest.mark.parametrize("peer", [table, lambda x: table(x).to_numpy()])
def test_the_same_labels_or_none_are_right(peer):
    check(table, (ROW,), peer)


def test_an_error_in_same_is_not_taken_for_a_random_reference():
    with pytest.raises(bench.WrongAnswer, match=r"test_real_arguments.py:\d+: AttributeError"):
        check(np.sin, (ROW,), np.sin, same=lambda expected, got: np.alclose(expected, got))


def save_carelessly(file, x):
    with suppress(Exception):
        np.save(file, x)


def save_at_once(file, x):
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as part:
        np.save(part, x)
    Path(part.name).replace(file)


@pytest.mark.parametrize("save", [np.save, save_carelessly, save_at_once])
def test_a_function_that_saves_is_refused_before_it_writes(save, tmp_path):
    (file := tmp_path / "result.npy").write_text("a week's work")

    def saves(x):
        save(file, 2 * x)
        return 2 * x

    with pytest.raises(bench.UsageError, match=r"the function writes result\.npy"):
        bench.ask(saves, (ROW,))
    assert file.read_text() == "a week's work"


def save_from_c(file, x):
    libc = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)
    libc.fopen.restype = ctypes.c_void_p
    stream = ctypes.c_void_p(libc.fopen(str(file).encode(), b"wb"))
    libc.fwrite(x.tobytes(), ctypes.c_size_t(1), ctypes.c_size_t(x.nbytes), stream)
    libc.fclose(stream)


def save_from_a_thread(file, x):
    with ThreadPoolExecutor() as pool:
        pool.submit(Path(file).write_bytes, x.tobytes()).result()


@pytest.mark.parametrize("save", [save_from_c, save_from_a_thread])
@pytest.mark.parametrize("named", ["in the working folder", "by an argument", "by its folder"])
def test_a_save_that_python_misses_never_gets_our_data(save, named, tmp_path, monkeypatch):
    (folder := tmp_path / "results").mkdir()
    monkeypatch.chdir(folder if named == "in the working folder" else tmp_path)

    def here(x):
        save(f"of {x.ndim}.bin", 2 * x)
        return 2 * x

    def there(x, options):
        save(options["file"], 2 * x)
        return 2 * x

    def beneath(x):
        save(f"results/of {x.ndim}.bin", 2 * x)
        return 2 * x

    call = {
        "in the working folder": (here, (ROW,)),
        "by an argument": (there, (ROW, {"file": str(folder / "of 1.bin")})),
        "by its folder": (beneath, (ROW,)),
    }
    with pytest.raises(bench.UsageError, match=r"the function writes of 1\.bin"):
        bench.ask(*call[named])
    assert (folder / "of 1.bin").read_bytes() == (2 * ROW).tobytes()


def test_a_save_ends_the_search_for_sizes_at_the_first(tmp_path):
    def saves(x):
        save_from_c(tmp_path / "result.bin", x)
        return 2 * x

    with pytest.raises(bench.UsageError, match=r"the function writes result\.bin"):
        bench.ask(saves, lambda rng, n: (np.ones(n),))
    assert (tmp_path / "result.bin").read_bytes() == np.ones(16).tobytes()


def test_what_another_writes_meanwhile_is_not_held_against_the_function(tmp_path):
    file, done = tmp_path / "status", threading.Event()

    def keep_writing():
        while not done.wait(0.001):
            file.write_text("busy")

    def slow(x):
        time.sleep(0.2)
        return 2 * x

    with ThreadPoolExecutor() as pool:
        pool.submit(keep_writing)
        try:
            answer = refusing_rewrites(lambda: slow(ROW), slow, (tmp_path,))
        finally:
            done.set()
    assert np.array_equal(answer, 2 * ROW)


def test_globals_without_end_are_not_searched_to_it():
    endless = [[[["text"] * 1000] * 1000] * 1000]
    endless.append(endless)

    def count():
        return len(endless)

    assert refusing_rewrites(count, count, ()) == 2


def test_logs_caches_and_temporary_files_may_be_written(tmp_path):
    (tmp_path / ".library").mkdir()

    def busy(x):
        with (tmp_path / "log").open("a") as log, tempfile.TemporaryDirectory() as folder:
            log.write("ran\n")
            Path(folder, "part").write_text("")
        with tempfile.NamedTemporaryFile() as file, tempfile.TemporaryFile():
            np.save(file, x)
        (tmp_path / ".library/build").write_text("")
        return 2 * x

    check(busy, (ROW,), lambda x: x + x)


def test_the_advice_to_compile_names_the_globals_that_numba_would_fix():
    def scaled(x):
        return SCALE * np.sin(x)

    advice = made_variants(scaled, (), ())["numba"].advice
    assert advice == "Put @numba.njit on scaled. Numba fixes the value of SCALE when it compiles."


@pytest.mark.parametrize("in_a_helper", [False, True])
def test_a_loop_that_numba_refuses_is_told_so_with_its_line(in_a_helper):
    def padded(x):
        for i in range(len(x)):
            x[i] += 1
        return np.pad(x, 1)

    function = (lambda x: -padded(x)) if in_a_helper else padded
    said = str(bench.ask(function, (ROW,), devices="python,serial,threads", effort="quick"))
    assert "Numba cannot compile it; if its loops are slow, mend that first." in said
    assert f"test_real_arguments.py:{padded.__code__.co_firstlineno + 3}: Use of unsupp" in said


def amplified(x, *, gain=2.0):
    return gain * x


@functools.wraps(amplified)
def decorated(*args, **kwargs):
    return amplified(*args, **kwargs)


@pytest.mark.parametrize(
    ("function", "cure"), [(amplified, "remove the *"), (decorated, "amplified without it")]
)
def test_a_signature_that_numba_refuses_is_told_what_to_change(function, cure):
    with pytest.raises(CannotRunError) as refusal:
        Compiled(function, "serial")(ROW)
    assert in_full(refusal.value.reason).endswith(cure)
