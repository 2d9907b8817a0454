"""Results go from person to person: they run nothing, and they name nobody."""

import io
import zipfile

import pytest

from bench._results import store
from bench._results.model import Selection

from made_up import results, saved, timed
from support import bench, contents, drop_last_case, edit

pytestmark = pytest.mark.usefixtures("one_plot")


@pytest.mark.parametrize("is_finished", [True, False])
@pytest.mark.parametrize("option", ["--like", "--resume"])
def test_results_never_choose_code_to_run(refused, tmp_path, monkeypatch, option, is_finished):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.py").write_text("open('ran', 'w')")
    theirs = results(
        timed("serial", 1, workload="notes.py"),
        selection=Selection(workloads=("notes.py",)),
        planned_cases=1 if is_finished else 2,
        plan_sha256="0",
    )
    saved(theirs, tmp_path / "theirs")
    words = ["--like", "theirs"] if option == "--like" else ["--resume", "--out", "theirs"]
    assert "--workloads PATH" in refused("run", *words)
    assert not (tmp_path / "ran").exists()


def test_a_workload_that_is_named_again_keeps_the_runs_settings(cli, tmp_path):
    selection = Selection(workloads=("kmers", "theirs"), settings=("k=5", "gain=3"), quick=True)
    theirs = saved(results(timed("serial", 1, size=4096), selection=selection), tmp_path / "a")
    words = "--workloads", "kmers", "--devices", "serial", "--out", tmp_path / "b"
    assert cli("run", "--like", theirs, *words)[0] == 0
    assert {m.case.task for m in store.load(tmp_path / "b").measurements} == {"kmers k=5"}


def everything_in(folder):
    for name, content in contents(folder).items():
        yield content
        if name.endswith(".pptx"):
            deck = zipfile.ZipFile(io.BytesIO(content))
            yield from map(deck.read, deck.namelist())


def test_only_the_terminal_has_other_peoples_words(gc, tmp_path):
    peers = """
def opens(row):
    return open("../secret/project/x.bin")

def raises(row):
    raise bench.UsageError("cc -I/home/secret/include failed on host secret")

def dies(row):
    import os
    os.write(2, b"no licence for secret")
    os._exit(3)

workload = """
    edit(gc / "workload.py", "\nworkload = ", peers)
    edit(
        gc / "workload.py", '"numpy": with_numpy', '"opens": opens, "raises": raises, "dies": dies'
    )
    edit(gc / "kernel.cl", "#define TILE", "#error in /home/secret\n#define TILE")
    edit(gc / "reference.py", "TILE = 256", "TILE = 256\nfrom os import getpid as secret")
    edit(gc / "reference.py", "counts[tile] = count\n", "counts[tile] = count + 0 * secret()\n")
    home = tmp_path / "secret"
    gc = gc.rename(home)
    (home / "rows.fa").write_text(">secret\nACGT\n")
    done = bench(
        *("run", "--quick", "--workloads", gc, "--sizes", "4K", "--modes", "host,zero-copy"),
        *("--input", home / "rows.fa", "--out", home / "secret", "--trace"),
        OCL_ICD_FILENAMES="/home/secret/libsecret.so",
    )
    assert done.returncode == 1
    for words in ("../secret/project/x.bin", "-I/home/secret/include", "no licence for secret"):
        assert words in done.stdout
    assert "libsecret.so" in done.stderr
    assert not any(b"secret" in content for content in everything_in(home / "secret"))
    stored = store.load(home / "secret")
    assert any(
        m.reason.startswith("workload.py:14: FileNotFoundError (") for m in stored.measurements
    )
    assert " ".join(stored.command).startswith("run --workloads gc --modes host,zero-copy --sizes")


def test_a_run_of_the_users_workload_resumes_only_with_the_same_code(gc, tmp_path):
    (gc / "helper.py").write_text("def count(row):\n    return (row & 0xDB == 67).sum()\n")
    late = "import helper\n    return helper.count(row)  #"
    edit(gc / "workload.py", "return np.count_nonzero", late)
    out = "--out", tmp_path / "run"
    words = "--quick", "--devices", "serial,python", "--sizes", "4K"
    assert bench("run", "--workloads", gc, *words, *out).returncode == 0
    drop_last_case(tmp_path / "run")
    assert "gc/helper.py" in store.load(tmp_path / "run").source_hashes

    edit(gc / "helper.py", ".sum()", ".sum() + 0")
    before = contents(tmp_path / "run")
    done = bench("run", "--resume", "--workloads", gc, *out)
    assert (done.returncode, contents(tmp_path / "run")) == (2, before)
    assert "the code changed (gc/helper.py)" in done.stderr
    edit(gc / "helper.py", ".sum() + 0", ".sum()")
    assert bench("run", "--resume", "--workloads", gc, *out).returncode == 0
    assert store.load(tmp_path / "run").is_finished


def test_a_module_that_is_imported_by_a_computed_name_is_covered_too(gc, tmp_path):
    (gc / "helper.py").write_text("def count(row):\n    return (row & 0xDB == 67).sum()\n")
    edit(gc / "workload.py", "return np.", "return __import__('hel' + 'per').count(row)  #")
    words = "--workloads", gc, "--quick", "--devices", "python", "--sizes", "4K,8K"
    assert bench("run", *words, "--out", tmp_path / "run").returncode == 0
    drop_last_case(tmp_path / "run")
    edit(gc / "helper.py", ".sum()", ".sum() + 0")
    done = bench("run", "--resume", *words, "--out", tmp_path / "run")
    assert (done.returncode, len(store.load(tmp_path / "run").measurements)) == (2, 3)
    assert "the code changed (gc/helper.py)" in done.stderr
