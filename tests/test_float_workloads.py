"""chisq, neuron, spmv and matmul: against outside answers, and in what a run says of them."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from scipy.integrate import solve_ivp
from scipy.special import expit

from bench._analysis.timings import contender_of
from bench._errors import WrongOutputError
from bench._measure.checking import compare_outputs
from bench._measure.comparing import compare
from bench._measure.device_worker import DeviceWorker
from bench._measure.feasibility import blank_measurement
from bench._measure.sampling import StopRule
from bench._measure.stopwatch import Method
from bench._report.progress import ProgressBar
from bench._results import store
from bench._results.model import Selection
from bench._run import datasets
from bench._run.runner import Runner
from bench._units import GIB, KIB, MIB

from support import (
    bench,
    copy_checkout,
    edit,
    inventory,
    opencl_cpu,
    plan_of,
    read_csv,
    task_named,
    with_features,
    worker_for,
)


def answered(task, size):
    task = task_named(task) if isinstance(task, str) else task
    return datasets.shared_dataset(task, size, seed=1).open()


def wide(dataset, *names):
    return (dataset.arrays[name].astype(np.float64) for name in names)


@pytest.mark.parametrize("points", [1, 64, 1000, 1025, 70_001])
def test_chisq_is_numpys_expression(points):
    dataset = answered(f"chisq points={points}", 2 * MIB)
    models, observed, sigma = wide(dataset, "models", "observed", "sigma")
    expected = (((models.reshape(-1, points) - observed) / sigma) ** 2).sum(axis=1)
    (answer,) = dataset.problem.answers
    assert len(expected) > 4
    np.testing.assert_allclose(dataset.arrays[answer.name], expected, rtol=1e-12)


@pytest.mark.parametrize("n", [1, 100, 257])
def test_matmul_is_numpys_product(n):
    task = task_named(f"matmul n={n}")
    dataset = answered(task, task.fixed_size)
    a, b = (matrix.reshape(n, n) for matrix in wide(dataset, "a", "b"))
    assert not dataset.checked_against
    np.testing.assert_allclose(dataset.arrays["c"].reshape(n, n), a @ b, atol=1e-12)


@pytest.mark.parametrize("product", ["forward", "transposed", "both"])
def test_spmv_is_scipys_product_with_the_matrix_or_its_transpose(product):
    matrix = scipy.sparse.random_array((700, 300), density=0.02, format="csr", random_state=1)
    task = task_named("spmv").configured({"product": product, "dtype": "float64"}, matrix)
    arrays = answered(task, task.file_size).arrays
    x = arrays["x"]
    expected = {
        "forward": lambda: matrix @ x,
        "transposed": lambda: matrix.T @ x,
        "both": lambda: np.concatenate([matrix @ x[:300], matrix.T @ x[300:]]),
    }
    np.testing.assert_allclose(arrays["y"], expected[product](), atol=1e-13)


def test_the_generated_matrix_has_very_uneven_rows_and_a_seed_decides_the_vector():
    task = task_named("spmv")
    problem = task.describe(16 * MIB)
    first, again, other = (task.example(problem.size, seed)[1] for seed in (1, 1, 2))
    lengths = np.diff(first["pointers"].astype(np.int64))
    assert (lengths.min(), np.median(lengths) < 16, lengths.max() > 2000) == (0, True, True)
    assert np.array_equal(first["x"], again["x"])
    assert not np.array_equal(first["x"], other["x"])


def test_neuron_converges_on_scipys_solution_as_eulers_method_should():
    p = dict(task_named("neuron").names_beside_reference["MODEL"])

    def rates(time, state, current):
        v, n, d = state
        m, n_target, d_target = (
            expit((v - p[f"half_{gate}"]) * p[f"gain_{gate}"])
            for gate in ("sodium", "potassium", "depression")
        )
        open_shares = {"leak": 1, "sodium": m, "potassium": n, "synapse": d * m}
        ionic = sum(p[f"g_{ion}"] * s * (v - p[f"e_{ion}"]) for ion, s in open_shares.items())
        return [current - ionic, (n_target - n) / 1.0, (d_target - d) / 5.0]

    task = task_named("neuron dtype=float64 steps=1000")
    before = task.example(8 * 32, seed=1)[1]["before"]
    solutions = [
        solve_ivp(rates, (0, 10), cell[:3], args=(cell[3],), rtol=1e-10, atol=1e-12).y
        for cell in before.reshape(-1, 4)
    ]
    assert all(each[0].max() > -0.2 for each in solutions)  # Each one fires.

    def error(finer):
        model = np.array([v / finer if name.startswith("dt") else v for name, v in p.items()])
        after = np.empty_like(before)
        task.reference(interpreted=False).kernel.call(before, model, after, 1000 * finer)
        return np.abs(after.reshape(-1, 4)[:, :3] - [each[:, -1] for each in solutions]).max()

    assert error(1000) < 1e-3
    assert error(100) / error(1000) == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("name", ["chisq points=64", "neuron", "spmv", "matmul"])
def test_a_size_that_a_task_gives_is_one_that_it_keeps(name):
    task = task_named(name)
    for size in (1, 4 * KIB, 1_000_003, 16 * MIB, 40 * MIB, GIB):
        taken = task.describe(size).size
        assert task.describe(taken).size == taken
        assert size < MIB or 0.7 < taken / size < 1.3


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_error_that_was_measured_is_given_beside_the_one_allowed(dtype):
    expected, allowed = np.full(100, 2.0), np.linspace(2.0**-10, 2.0**-8, 100)
    actual = expected.astype(dtype)
    actual[[0, 99]] += 2.0**-11, 2.0**-10
    accuracy = compare("y", expected, actual, "here", allowed)
    assert (accuracy.share_of_tolerance, accuracy.allowed_error) == pytest.approx((0.5, 2.0**-10))
    rmse = 5**0.5 * 2.0**-11 / 10
    found = accuracy.max_error, accuracy.rmse, accuracy.nrmse
    assert found == pytest.approx((2.0**-10, rmse, rmse / 2))
    actual[9] += 2.0**-9
    with pytest.raises(WrongOutputError, match=r"y\[9\] is .* expected 2.0 within .*; 1 of 100"):
        compare("y", expected, actual, "here", allowed)


@pytest.mark.parametrize("right", [1.0, np.nan, np.inf, -np.inf, 1e300])
@pytest.mark.parametrize("found", [1.0, np.nan, np.inf])
def test_nan_and_infinity_match_only_their_like(right, found):
    expected, actual = np.ones(200_000), np.ones(200_000, np.float32)
    expected[150_000], actual[150_000] = right, found
    if str(right) == str(found) or (right, found) == (1e300, np.inf):
        assert compare("y", expected, actual, "here", (0.5, 0.0)).max_error == 0
    else:
        with pytest.raises(WrongOutputError, match=r"y\[150000\]"):
            compare("y", expected, actual, "here", (0.5, 0.0))


def test_one_dropped_term_fails_in_the_longest_sums():
    chisq = answered("chisq points=1048576", 16 * MIB)
    found = {name: chisq.arrays[name].astype(np.float32) for name in ("sums", "totals")}
    assert compare_outputs(chisq, found, "here").share_of_tolerance < 0.01
    models, observed, sigma = wide(chisq, "models", "observed", "sigma")
    found["sums"][0] -= np.median(((models[:1024] - observed[:1024]) / sigma[:1024]) ** 2)
    with pytest.raises(WrongOutputError, match=r"sums\[0\]"):
        compare_outputs(chisq, found, "here")

    spmv = answered("spmv", 16 * MIB)
    pointers, values, x = spmv.arrays["pointers"], *wide(spmv, "values", "x")
    row = int(np.diff(pointers).argmax())
    entries = slice(pointers[row], pointers[row + 1])
    y = spmv.arrays["y"].astype(np.float32)
    y[row] -= np.median(np.abs(values[entries] * x[spmv.arrays["columns"][entries]]))
    with pytest.raises(WrongOutputError, match=rf"y\[{row}\]"):
        compare_outputs(spmv, {"y": y}, "here")


def test_kernels_that_drop_one_term_or_step_at_real_sizes_only_get_no_time(tmp_path):
    kernels = copy_checkout(tmp_path) / "kernels/opencl"
    edit(
        kernels / "matmul.cl",
        "for (ulong k = 0; k < n; k++)",
        "for (ulong k = n > 500; k < n; k++)",
    )
    edit(
        kernels / "neuron.cl",
        "step = 0; step < steps; step++)\n        ADV",
        "step = steps > 500; step < steps; step++)\n        ADV",
    )
    selection = "--workloads", "matmul,neuron", "--set", "n=512", "--set", "steps=1000"
    selection += "--devices", opencl_cpu().info.id, "--sizes", "4K", "--modes", "zero-copy"
    done = bench("check", *selection, "--variants", "naive", cwd=tmp_path)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "2 wrong")
    assert done.stdout.count("(before timing") == 2


@pytest.mark.parametrize(
    ("lack", "task", "variant", "reason"),
    [
        ({"has_fp64": False}, "chisq dtype=float64", "tuned", "no double precision"),
        ({"largest_texture": 0}, "spmv", "texture", "no images"),
    ],
)
def test_a_device_that_lacks_a_feature_is_unsupported_before_it_is_opened(
    lack, task, variant, reason
):
    task, able = task_named(task), with_features(opencl_cpu(), largest_texture=GIB)
    case = task.case(task.describe(MIB).size, able.info.id, "pinned", variant)
    assert blank_measurement(case, task, able).status == "ok"
    blank = blank_measurement(case, task, with_features(able, **lack))
    assert (blank.status, reason in blank.reason) == ("unsupported", True)


def test_iterations_keep_the_matrix_on_the_device():
    with worker_for(opencl_cpu(), "spmv iterations=5", MIB, "pinned") as (worker, blank):
        found = worker.call(DeviceWorker.measure, blank, Method(StopRule(0), "warm"))
    commands = {lane.phase: len(lane.starts) for lane in found.timeline}
    assert commands == {"upload": 3 + 5, "kernel": 5, "download": 5}
    sizes = {a.name: a.nbytes for a in task_named("spmv").describe(MIB).arrays}
    assert found.work.over_link == (blank.case.size_bytes + 4 * sizes["x"], 5 * sizes["y"])


@pytest.mark.parametrize(("workload", "probes"), [("gapmap", 1), ("chisq", 2)])
def test_a_cpus_arithmetic_is_probed_before_and_after_the_cases_that_it_bounds(workload, probes):
    devices, settings = (opencl_cpu().info.id,), ("points=64",) * (workload == "chisq")
    selection = Selection(devices, (workload,), ("zero-copy",), ("tuned",), (4096,), quick=True)
    plan = plan_of(replace(selection, settings=settings), inventory(), 4 * GIB)
    plan = replace(plan, devices=(opencl_cpu(),))
    with ProgressBar() as progress:
        found = [each for each in Runner(plan, progress).run() if isinstance(each, list)]
    assert sum(probe.ceiling == "fp32" for each in found for probe in each) == probes


def test_a_side_of_ten_thousand_is_left_to_the_code_that_can_finish_it():
    devices = "python", "serial", "threads", opencl_cpu().info.id
    selection = Selection(devices=devices, workloads=("matmul",), settings=("n=100,10000",))
    plan = plan_of(selection, inventory(), 64 * GIB)
    blanks = [blank_measurement(c, plan.tasks[c.task], plan.device_of(c)) for c in plan.cases]
    status = {
        (b.case.size_bytes, contender_of(b)): b.status for b in blanks if b.case.mode == "host"
    }
    assert {status[80_000, name] for name in ("python", "serial", "threads", "blas")} == {"ok"}
    large = [status[800_000_000, name] for name in ("python", "serial", "blas")]
    assert large == ["skipped", "skipped", "ok"]
    modes = {size: {c.mode for c in plan.cases if c.size_bytes == size} for size, _ in status}
    assert modes[800_000_000] == {"host", "zero-copy"} < modes[80_000]


@pytest.mark.slow
def test_a_product_too_long_for_the_reference_says_what_it_was_checked_against(tmp_path):
    selection = "--workloads", "matmul", "--set", "n=100,1400", "--set", "dtype=float32,float64"
    done = bench("run", "--quick", *selection, "--devices", "python", "--out", tmp_path)
    assert done.returncode == 0, done.stdout
    rows = {row["parameters"]: row for row in read_csv(tmp_path / "results.csv") if row["peer"]}
    assert [row["checked_against"] for row in rows.values()] == ["", "NumPy"] * 2
    assert 1e-8 < float(rows["dtype=float32 n=1400"]["nrmse"]) < 1e-5
    assert float(rows["dtype=float64 n=100"]["max_error"]) < 1e-12
    report = (tmp_path / "report.html").read_text("utf-8")
    assert ("Rounding errors" in report, "The fp64 penalty" in report) == (True, True)


def test_a_matrix_market_file_chooses_spmv_and_is_measured_at_its_own_size(tmp_path, refused):
    path = tmp_path / "operator.mtx"
    scipy.io.mmwrite(path, scipy.sparse.random_array((900, 400), density=0.03, random_state=2))
    selection = "--devices", "serial", "--input", path, "--set", "product=forward"
    done = bench("run", "--quick", *selection, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout
    results = store.load(tmp_path / "out")
    whole = 4 * 901 + 8 * 10_800 + 4 * 400
    assert list(results.input.sizes_by_task.values()) == [whole]
    assert [m.status for m in results.measurements if m.case.size_bytes == whole] == ["ok"]
    assert "a matrix, which no selected" in refused(
        "check", "--input", path, "--workloads", "chisq"
    )
