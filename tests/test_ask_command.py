"""`python -m bench ask`, functions of every kind, and `bench.OnDevice`."""

import numpy as np
import pandas as pd
import pytest

import bench

from support import bench as command
from support import opencl_cpu, read_csv

X = np.random.default_rng(1).random((40, 25))
QUICK = {"effort": "quick", "devices": "python"}
CODE = """
import numpy as np
from helper import twice

def scaled(x, factor=1):
    print("working")
    return twice(x) * factor

def make(rng, n):
    return (rng.random(n),)

def slowly(x, factor=1):
    return np.array([2 * value * factor for value in x.flat]).reshape(x.shape)

peers = {"loop": slowly}
if __name__ == "__main__":
    raise SystemExit("the script itself must not run")
"""


@pytest.fixture
def code(tmp_path):
    (tmp_path / "mycode.py").write_text(CODE)
    (tmp_path / "helper.py").write_text("def twice(x):\n    return 2 * x\n")
    np.save(tmp_path / "x.npy", np.asfortranarray(X))
    return tmp_path


def test_it_takes_files_and_numbers_and_prints_only_the_verdict(code):
    before = set(code.iterdir())
    words = "mycode.py:scaled", "x.npy", "-1.5", "--quick", "--devices", "python"
    done = command("ask", *words, "--what-if", "H100", cwd=code)
    title, times, *others = done.stdout.splitlines()
    assert (done.returncode, title.partition(":")[0]) == (0, "scaled, 8 KiB")
    assert "With loop it takes" in times
    assert "H100" in " ".join(others)
    assert "working" not in done.stdout
    assert set(code.iterdir()) - before <= {code / "__pycache__"}


def test_with_make_and_out_its_results_merge_and_compare_like_any_others(code):
    words = "mycode.py:scaled", "--sizes", "64K", "--quick", "--devices", "python"
    assert command("ask", *words, "--out", "first", cwd=code).returncode == 0
    rows = read_csv(code / "first" / "results.csv")
    assert {(row["variant"], row["n"]) for row in rows} == {("", "8192"), ("loop", "8192")}
    assert "scaled, 64 KiB: " in (code / "first" / "report.md").read_text("utf-8")
    merged = command("report", "first", "--out", "merged", cwd=code)
    assert (merged.returncode, (code / "merged" / "slides.pptx").exists()) == (0, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("mycode.py", "is not FILE.py:FUNCTION"),
        ("absent.py:f", "cannot read absent.py"),
        ("mycode.py:scald x.npy", "has no function named scald"),
        ("helper.py:twice", "as .npy files and numbers, or write make(rng, n) in helper.py"),
        ("mycode.py:scaled y.npy", "cannot read y.npy"),
        ("mycode.py:scaled x.txt", "neither a number nor a .npy file"),
        ("mycode.py:scaled cut.npy", "cut.npy: it is cut short"),
        ("mycode.py:scaled objects.npy", "no array of numbers"),
        ("mycode.py:scaled x.npy 1 2", "TypeError: scaled() takes"),
        ("mycode.py:scaled x.npy --trace", "written only with --out"),
    ],
)
def test_a_bad_call_is_named(code, monkeypatch, refused, words, message):
    monkeypatch.chdir(code)
    (code / "cut.npy").write_bytes((code / "x.npy").read_bytes()[:300])
    np.save(code / "objects.npy", np.array([{}]))
    assert message in refused("ask", *words.split())


class Model:
    weights = np.arange(25.0)

    def predict(self, x):
        return x @ self.weights


CALLS = []


def counts_its_calls(x):
    CALLS.append(1)
    return x + 1


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (Model().predict, (X,)),
        (counts_its_calls, (read_only(X),)),
        (lambda x: pd.DataFrame(x).rank(), (X[::2, ::-1],)),
        (lambda x, how, none: getattr(np, how)(x) + none.sum(), (X.T, "sin", np.zeros(0))),
    ],
    ids=["a method", "a global", "a DataFrame", "text and nothing"],
)
def test_functions_and_arguments_of_every_kind_get_a_verdict(function, args):
    answer = bench.ask(function, args, effort="quick", devices="python,threads", variants="rows")
    assert set(answer.frame.status) <= {"ok", "unsupported"}
    assert "  Your function takes " in str(answer)


def test_a_function_that_cannot_be_checked_is_told_why():
    with pytest.raises(bench.UsageError, match=r"test_ask_command.py:\d+: ZeroDivisionError"):
        bench.ask(lambda x: 1 // 0, (X,), **QUICK)
    with pytest.raises(bench.UsageError, match="neither a plain array nor a number"):
        bench.ask(lambda x: pd.DataFrame({"name": ["a"], "sum": [x.sum()]}), (X,), **QUICK)
    said = str(bench.ask(lambda x: x + np.random.default_rng().random(), (X,), **QUICK))
    assert "random" in said
    assert "takes" not in said


def test_a_slow_function_is_told_at_once_how_long_it_will_take(monkeypatch, capsys):
    from bench._run.lifecycle import PreparedRun
    from bench._workloads.whole_task import WholeTask

    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(WholeTask, "reference_s", lambda *_: 12.0)
    monkeypatch.setattr(PreparedRun, "open", stop)
    with pytest.raises(KeyboardInterrupt):
        bench.ask(np.sin, (X,), **QUICK)
    assert (
        "One call of sin takes 12.0 s, so this will take about 6 minutes."
        in capsys.readouterr().err
    )


def saxpy(a, x, y):
    y += a * x
    return (x + 1)[3], (2 * x).T.copy()


def with_pyopencl(a, x, y):
    y += a * x
    return (x + 1)[3], (2 * x).T


def test_a_function_on_pyopencls_arrays_is_checked_in_every_mode_and_timed():
    peers, args = {"mine": bench.OnDevice(with_pyopencl, "pyopencl")}, (2.0, X, X + 1)
    devices = opencl_cpu().info.id
    answer = bench.ask(saxpy, args, peers, devices=devices, modes="all", effort="quick", auto=False)
    rows = answer.frame.query("variant == 'mine'")
    assert set(rows.status) == {"ok"}
    assert {"staged", "resident", "zero-copy"} <= set(rows["mode"])
    # The phases of `staged` come from other runs than its total.
    assert rows.query("mode != 'staged'").eval("0 < kernel_s <= total_s").all()
    wrong = {"mine": bench.OnDevice(lambda a, x, y: with_pyopencl(a + 1, x, y), "pyopencl")}
    with pytest.raises(bench.WrongAnswer, match=r"y\[0\]"):
        bench.check(saxpy, args, wrong, devices=devices, modes="pageable")


def test_on_device_needs_a_library_that_it_knows():
    with pytest.raises(bench.UsageError, match="cupy, torch, pycuda or pyopencl"):
        bench.check(np.sin, (X,), {"mine": bench.OnDevice(np.sin, "jax")})
