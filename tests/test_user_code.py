"""A user's code runs as it does without the suite, and is charged what it would pay alone."""

import _ctypes
import shutil
import subprocess
import sys
import textwrap
from collections import defaultdict
from dataclasses import replace

import pytest

from bench._inputs.records import Records
from bench._measure.device_worker import DeviceWorker
from bench._plan.tasks import select_tasks
from bench._processes.worker import Worker
from bench._results import store
from bench._run import datasets

from made_up import results, table, timed
from support import CHECKOUT, bench, edit, script

COUNT = "def count(row):\n    return (row & 0xDB == 67).sum()\n"


def with_peer(gc, body):
    edit(gc / "workload.py", "return np.count_nonzero", f"{body}  #")


def check(*folders, cwd=CHECKOUT):
    words = "--workloads", ",".join(map(str, folders)), "--devices", "python"
    return bench("check", *words, "--sizes", "4K", cwd=cwd, PYTHONPATH=CHECKOUT)


@pytest.mark.parametrize("is_regular", [True, False])
@pytest.mark.parametrize("is_late", [True, False])
def test_each_workload_runs_its_own_package(gc, tmp_path, is_regular, is_late):
    (gc / "lib").mkdir()
    (gc / "lib/counting.py").write_text(COUNT)
    if is_regular:
        (gc / "lib/__init__.py").touch()
    if not is_late:
        edit(gc / "workload.py", "import bench", "import bench\nimport lib.counting")
    with_peer(gc, "import lib.counting\n    return lib.counting.count(row)")
    v2 = shutil.copytree(gc, tmp_path / "v2")
    edit(v2 / "workload.py", 'name="gc"', 'name="v2"')
    edit(v2 / "lib/counting.py", ".sum()", ".sum() + 1")
    done = check(gc, v2)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "3 ok, 1 wrong")
    assert [line.split()[1] for line in done.stdout.splitlines() if line.startswith("wrong")] == [
        "v2"
    ]


def test_a_workload_inside_a_package_can_import_relatively_and_shadow_a_library(gc):
    (gc / "__init__.py").touch()
    (gc / "counting.py").write_text(COUNT)
    (gc / "statistics.py").write_text("ZERO = 0")
    with_peer(gc, "from .counting import count\n    return count(row) + statistics.ZERO")
    edit(gc / "workload.py", "import bench", "import bench\nimport statistics")
    gc = gc.rename(gc.with_name("counter"))
    assert check(gc).stdout.splitlines()[-1] == "2 ok"


def test_a_neighbours_cached_function_works_every_time_and_its_cache_is_unharmed(gc):
    (gc / "fast.py").write_text(f"import numba\n@numba.njit(cache=True)\n{COUNT}")
    edit(gc / "workload.py", "import bench", "import bench\nimport fast")
    with_peer(gc, "return fast.count(row)")
    for _ in range(2):
        assert check(gc).stdout.splitlines()[-1] == "2 ok"
    own = "import fast, numpy; print(fast.count(numpy.full(3, 67, 'u1')), fast.count.stats[1])"
    done = subprocess.run([sys.executable, "-c", own], cwd=gc, capture_output=True, text=True)
    assert done.stdout.startswith("3 Counter({("), done.stderr


def test_a_peer_can_start_a_pool_of_processes(gc):
    edit(gc / "workload.py", "import bench", f"import bench\nimport multiprocessing\n{COUNT}")
    with_peer(
        gc,
        "with multiprocessing.get_context('spawn' if len(row) == 1 else None).Pool(2) as pool:\n"
        "        return sum(pool.map(count, np.array_split(row, 2)))",
    )
    assert check(gc).stdout.splitlines()[-1] == "2 ok"


def test_a_scripts_peer_can_send_its_functions_to_a_pool(tmp_path):
    source = """
        import multiprocessing, numpy as np, bench

        def twice(x):
            return 2 * x

        def in_a_pool(x):
            with multiprocessing.Pool(2) as pool:
                return np.concatenate(pool.map(twice, np.array_split(x, 2)))

        def double(x, y):
            y[:] = 2 * x

        arrays = [
            bench.Array("x", "input", "int32", per_tile=1),
            bench.Array("y", "output", "int32", per_tile=1),
        ]
        workload = bench.Workload(
            name="double", arrays=arrays, reference=double, peers={"pool": in_a_pool}
        )
        print(*bench.run(workload, devices="python", sizes="4K", effort="quick").status[1:])
    """
    done = script(textwrap.dedent(source), tmp_path)
    assert done.stdout == "ok\n", done.stderr


def test_a_second_run_in_one_process_sees_an_edited_module(gc):
    (gc / "limits.py").write_text("TILE = 256")
    edit(gc / "workload.py", "per_tile=256", "per_tile=__import__('limits').TILE")
    path = sys.path[:]
    assert select_tasks([str(gc)], [])[0].describe(4096).arrays[0].per_tile == 256
    (gc / "limits.py").write_text("TILE = 1024")
    assert select_tasks([str(gc)], [])[0].describe(4096).arrays[0].per_tile == 1024
    assert (sys.path, {"limits", "workload"} & {*sys.modules}) == (path, set())


def test_each_devices_set_up_is_timed_by_a_process_that_has_done_nothing_else(
    cli, monkeypatch, tmp_path
):
    call, jobs_of = Worker.call, defaultdict(list)

    def recording(worker, method, *arguments, timeout_s):
        found = call(worker, method, *arguments, timeout_s=timeout_s)
        jobs_of[worker].append(method)
        if method is DeviceWorker.set_up:
            assert jobs_of[worker] == [DeviceWorker.load_libraries, DeviceWorker.set_up]
            return replace(found, compile_s=1000 + len(arguments[0].device))
        return found

    monkeypatch.setattr(Worker, "call", recording)
    words = "--quick", "--workloads", "gapmap", "--devices", "threads,threads@1", "--sizes", "4K,8K"
    assert cli("run", *words, "--out", tmp_path)[0] == 0
    found = {(m.case.device, m.setup.compile_s) for m in store.load(tmp_path).measurements}
    assert found == {("threads", 1007), ("threads@1", 1007)}


def test_a_stored_run_that_spared_fewer_threads_their_compiling_does_not_recommend_them():
    made = results(timed("threads", 1, setup=2860), timed("threads@1", 2, setup=1))
    assert [row["case"] for row in table(made, "Run once")] == ["threads"]


def row_for(words, settings, *sequences):
    records = Records.join((str(n), sequence) for n, sequence in enumerate(sequences))
    (task,) = select_tasks(words, settings, records)
    return task, datasets.shared_inputs(task, task.file_size, 1).open().arrays["row"].tobytes()


def test_no_window_of_the_users_spans_two_records(gc):
    edit(gc / "workload.py", "per_tile=256", "per_tile=256, overlap=2")
    task, row = row_for([str(gc)], [], b"AC", b"GT")
    assert row == b"ACNNGT"
    assert task.notes == ["gc gets the records with 2 N between them, to keep them apart."]


def test_kmers_takes_every_record_at_the_files_own_size():
    assert row_for(["kmers"], [], b"ACGT", b"ACGT", b"ACGT", b"GGGG")[1] == b"ACGTNACGTNACGTNGGGG"


def test_the_current_folder_hides_neither_a_workloads_modules_nor_pythons(gc, tmp_path):
    for folder, text in ((tmp_path, COUNT), (gc, COUNT.replace(".sum()", ".sum() + 1"))):
        (folder / "lib").mkdir()
        (folder / "lib/counting.py").write_text(text)
    (tmp_path / "lib/__init__.py").touch()
    (tmp_path / "statistics.py").touch()
    with_peer(gc, "import lib.counting\n    return lib.counting.count(row)")
    assert check(gc, cwd=tmp_path).stdout.splitlines()[-1] == "1 ok, 1 wrong"


def test_a_workload_keeps_its_environment_folder_and_arguments_to_itself(gc, tmp_path):
    setup = "import os, sys\nos.chdir(os.path.dirname(__file__))\nassert not sys.argv[1:]\n"
    edit(
        gc / "workload.py", "import bench", f"import bench\n{setup}os.environ.setdefault('B', '0')"
    )
    with_peer(gc, "return (row & 0xDB == 67).sum() + int(os.environ['B'])")
    v2 = shutil.copytree(gc, tmp_path / "v2")
    edit(v2 / "workload.py", 'name="gc"', 'name="v2"')
    edit(v2 / "workload.py", "'B', '0'", "'B', '1'")
    assert check("gc", "v2", cwd=tmp_path).stdout.splitlines()[-1] == "3 ok, 1 wrong"


def test_modules_beside_an_installed_package_and_every_c_library_are_hashed(gc):
    (gc / "other-1.dist-info").mkdir()
    (gc / "other-1.dist-info/RECORD").write_text("other.py,,\n")
    for name in ("other.py", "helper.py"):
        (gc / name).touch()
    shutil.copy(_ctypes.__file__, gc / "libown.so")
    loading = f"import ctypes, helper, other\nctypes.CDLL({str(gc / 'libown.so')!r})"
    edit(gc / "workload.py", "import bench", f"import bench\n{loading}")
    (task,) = select_tasks([str(gc)], [])
    names = {name.removeprefix("gc/") for name in task.source_hashes()}
    assert names & {"helper.py", "other.py", "libown.so"} == {"helper.py", "libown.so"}


@pytest.mark.parametrize(
    "ending", ["import ctypes; ctypes.CDLL(None).exit(0)", "raise BaseException('stop')"]
)
def test_code_that_ends_the_process_is_neither_a_success_nor_a_finding(gc, ending):
    edit(gc / "workload.py", "import bench", f"import bench\n{ending}")
    done = check(gc)
    assert (done.returncode, done.stderr[:6]) == (2, "error:")
