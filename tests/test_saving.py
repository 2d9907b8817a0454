"""A function that saves a file is refused before it meets data of our making."""

import ctypes
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import bench
from bench._workloads.rewrites import refusing_rewrites

ROW = np.random.default_rng(0).random(40)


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

    bench.check(busy, (ROW,), {"peer": lambda x: x + x}, devices="python")
