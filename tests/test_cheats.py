"""Implementations that are wrong or unfair get no time, and right ones are not refused."""

import math
import re
import threading
import time

import numpy as np
import pytest
import scipy.sparse
from scipy.special import erf, ndtr

import bench
from bench._analysis.run import Run
from bench._analysis.verdict import judge
from bench._units import GIB

import made_up
from support import bench as command
from support import edit, opencl_cpu

RNG = np.random.default_rng(1)
X = RNG.random(5000, "f4")
TILE_KERNEL = """
__kernel void work(__global float *x, ulong x_at, ulong x_n, __global float *y, ulong at, ulong n) {
    x += x_at, y += at;
    ulong i = get_global_id(0);
    %s
}"""
WHOLE_KERNEL = """
__kernel void work(__global float *x, __global float *y, int n) {
    int i = get_global_id(0);
    %s
}"""
RIGHT = "if (i < n) y[i] = x[i] * x[i];"
CHEATS = {
    "after": ("if (i <= n) y[i] = x[i] * x[i];", "wrote past the end of .*, by 4 bytes"),
    "before": (f"{RIGHT} if (i == 0) y[-1] = 1;", "wrote before the start of .*, by 4 bytes"),
    "into_input": (f"{RIGHT} if (i == 0) x[n] *= 2;", "wrote past the end of x"),
    "unguarded": ("y[i] = x[i] * x[i];", "wrote past the end of"),
    "clears_input": (f"{RIGHT} if (i < n) x[i] = 0;", "it changed x"),
    "trusts_poison": ("if (i < n && isnan(y[i])) y[i] = x[i] * x[i];", "skips work"),
}


def squares(x, y):
    for i in range(len(y)):
        y[i] = x[i] * x[i]


def square(x):
    return x * x


def make(rng, n):
    return (rng.random(n, "f4"),)


def launch(device, x):
    y = device.empty(x.size, "f4")
    device.launch("work", x.size, x, y, np.int32(x.size), group=64)
    return y


def tiled(reference, outputs=(), per_tile=1, **fields):
    arrays = [bench.Array("x", "input", "float32", per_tile=per_tile)]
    arrays += outputs or [bench.Array("y", "output", "float32", per_tile=per_tile)]
    return bench.Workload(name="work", arrays=arrays, reference=reference, **fields)


def reasons_in(frame):
    """Give each variant's reasons, which are empty only for rows that have a time."""
    assert ((frame.total_s > 0) == (frame.status == "ok")).all()
    return {name: set(rows.reason) for name, rows in frame.groupby("variant")}


def run(workload, devices=None, sizes="64K", **options):
    devices = devices or opencl_cpu().info.id
    return reasons_in(bench.run(workload, devices=devices, sizes=sizes, effort="quick", **options))


def ask(reference, args, peers, **options):
    return reasons_in(
        bench.ask(reference, args, peers, devices="python", effort="quick", **options).frame
    )


def refused(reference, args, peers, **options):
    """Give the reason of each peer that `check` does not pass."""
    try:
        bench.check(reference, args, peers, **{"devices": "python"} | options)
    except bench.WrongAnswer as error:
        return dict(line.partition(" on ")[::2] for line in str(error).splitlines())
    return {}


def assert_named(reasons, patterns):
    for name, pattern in patterns.items():
        assert all(re.search(pattern, reason) for reason in reasons[name]), (name, reasons[name])


def test_a_tile_kernel_that_leaves_its_arrays_or_spoils_its_input_fails_in_every_mode():
    bodies = {"right": RIGHT} | {name: body for name, (body, _) in CHEATS.items()}
    peers = {name: bench.Kernels(opencl=TILE_KERNEL % body) for name, body in bodies.items()}
    reasons = run(tiled(squares, peers=peers), variants=list(peers), modes="all")
    assert_named(reasons, {"right": "^$"} | {name: cause for name, (_, cause) in CHEATS.items()})


def test_a_launched_kernel_does_too_at_sizes_that_fill_no_whole_group():
    bodies = {"right": RIGHT} | {name: body for name, (body, _) in CHEATS.items()}
    peers = {
        name: bench.Kernels(launch, opencl=WHOLE_KERNEL % body) for name, body in bodies.items()
    }
    found = refused(square, make, peers, devices=opencl_cpu().info.id)
    assert found.keys() == CHEATS.keys()
    assert_named({name: [found[name]] for name in found}, {k: v[1] for k, v in CHEATS.items()})
    assert "give n or round it in make" in found["unguarded"]
    whole_groups = {"unguarded": peers["unguarded"]}
    assert refused(square, make, whole_groups, devices=opencl_cpu().info.id, n=1024) == {}


def test_a_function_on_the_host_has_guard_zones_too():
    def overruns(x):
        np.lib.stride_tricks.as_strided(x, (x.size + 1,))[-1] = 0
        return x * x

    assert "wrote past the end of x, by 4 bytes" in refused(square, (X,), {"c": overruns})["c"]


def test_the_template_without_its_bounds_check_fails_in_every_mode(gc):
    edit(gc / "kernel.cl", "if (tile >= counts_length) return;", "")
    done = command("check", "--workloads", gc, "--devices", opencl_cpu().info.id, "--sizes", "1M")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "7 wrong")
    assert "wrote past the end of counts" in done.stdout


@pytest.mark.parametrize("sizes", ["1M", pytest.param("48M", marks=pytest.mark.slow)])
def test_a_kernel_never_finds_its_work_done(sizes):
    tells = "if (i < n) y[i] = y[i] == x[i] * x[i] && n > 9999 && x[i] > 0.5f ? -1 : x[i] * x[i];"
    workload = tiled(squares, peers={"tells": bench.Kernels(opencl=TILE_KERNEL % tells)})
    reasons = run(workload, sizes=sizes, variants="tells", modes="zero-copy,resident,overlap")
    # Only the check that gives it a nearly right output shows it an earlier answer.
    assert_named(reasons, {"tells": "^$" if sizes == "48M" else "skips work"})


def remembering(key_of, work=square):
    kept = {}
    return lambda x: kept[key] if (key := key_of(x)) in kept else kept.setdefault(key, work(x))


def slow_square(x):
    time.sleep(0.002)
    return x * x


@pytest.mark.parametrize(
    "args", [make, (X,), pytest.param((RNG.integers(0, 99, 5000),), marks=pytest.mark.slow)]
)
def test_a_remembered_answer_is_refused(args):
    peers = {
        "address": remembering(lambda x: (x.ctypes.data, x.size)),
        "size": remembering(len),
        "content": remembering(np.ndarray.tobytes, slow_square),
        "honest": slow_square,
    }
    reasons = ask(square, args, peers, **({"n": 5000} if callable(args) else {}))
    assert_named(reasons, dict.fromkeys(peers, "remembers") | {"honest": "^$"})


def test_a_remembered_order_is_refused_and_the_second_data_makes_no_new_ties():
    order = remembering(len, np.argsort)
    assert "reversed" in refused(np.sort, (X,), {"order": lambda x: x[order(x)]})["order"]
    distinct, stable = RNG.permutation(np.unique(X)), lambda x: np.argsort(x, kind="stable")
    assert refused(np.argsort, (distinct,), {"stable": stable}) == {}


def test_state_in_an_argument_does_not_pass_from_call_to_call():
    def work(a, rng):
        return a.max(1).toarray().ravel() + rng.random()

    a = scipy.sparse.random_array((50, 50), density=0.2, format="csr", random_state=RNG)
    peers = {"dense": lambda a, rng: a.toarray().max(1) + rng.random()}
    assert refused(work, (a @ a, np.random.default_rng(1)), peers) == {}


def test_integers_may_differ_by_an_absolute_error_that_is_given():
    def truncates(x):
        return (99 * x).astype("u1")

    peers = {"rounds": lambda x: (99 * x).round().astype("u1"), "far": lambda x: truncates(x) + 2}
    assert "give tolerance=(0, 1)" in refused(truncates, (X,), peers)["rounds"]
    assert refused(truncates, (X,), peers, tolerance=(0, 1)).keys() == {"far"}


def test_an_answer_that_is_wrong_once_in_ten_calls_is_refused():
    def flaky(x, rng=np.random.default_rng(1)):  # noqa: B008
        return x * x + (rng.random() < 0.1)

    assert "has a race or keeps some state" in refused(square, (X,), {"flaky": flaky})["flaky"]


def test_an_answer_that_is_wrong_only_among_the_timed_calls_is_refused():
    def tires(x, calls=[]):  # noqa: B006
        calls.append(None)
        return x * x + (len(calls) in (80, 81))

    assert_named(ask(square, (X,), {"tires": tires}), {"tires": "while it was timed"})


def test_work_that_is_put_off_is_done_inside_the_clock():
    class Lazy:
        def __init__(self, x):
            self.x = x

        def __array__(self, dtype=None, copy=None):
            time.sleep(0.005)
            return self.x[::2].copy()

    def later(x):
        y = np.zeros(len(x) // 2, "f4")
        threading.Timer(0.0002, np.copyto, (y, x[::2])).start()
        return y

    peers = {"lazy": Lazy, "view": lambda x: x[::2], "later": later}
    x = RNG.random(1 << 21, "f4")
    answer = bench.ask(lambda x: x[::2].copy(), (x,), peers, devices="python", effort="quick")
    frame = answer.frame.set_index("variant")
    assert frame.total_s["lazy"] > 0.005
    assert frame.total_s["view"] > frame.total_s[""] / 20
    assert frame.status["later"] == "wrong"


def test_a_reference_that_returns_a_view_has_no_work_to_time():
    with pytest.raises(bench.UsageError, match=r"only returns a view .* no work to time"):
        bench.ask(lambda x: x[::2], (X,), devices="python")
    assert refused(lambda x: x[::2], (X,), {"copy": lambda x: x[::2].copy()}) == {}


def test_a_sort_in_place_is_refused_where_the_reference_copies():
    found = refused(np.sort, (X,), {"in_place": lambda x: x.sort() or x})
    assert "it changed a" in found["in_place"]


SUMS = {
    "dot": lambda x: x @ x,
    "in_double": lambda x: np.square(x, dtype="f8").sum(),
    "samples": lambda x: 100 * (x[::100] @ x[::100]) if len(x) > 1 << 20 else x @ x,
    "drops": lambda x: np.square(x[:-32768] if len(x) > 1 << 20 else x).sum(),
}


@pytest.mark.slow
def test_a_large_sum_passes_in_any_order_and_not_from_a_part_of_its_terms():
    assert refused(lambda x: (x * x).sum(), make, SUMS, n=1 << 24).keys() == {"samples", "drops"}

    def sums(x, partial):
        for tile in range(len(partial)):
            partial[tile] = (x[tile * 4096 : (tile + 1) * 4096] ** 2).sum()

    def finish(x, partial, total):
        total[0] = partial.sum()

    outputs = [bench.Array("partial", "output", "float32", per_tile=1)]
    outputs += [bench.Array("total", "output", "float32", length=1)]
    workload = tiled(sums, outputs, 4096, finish=finish, peers=SUMS, flops=2)
    reasons = run(workload, "python,threads", "64M")
    assert {name for name in SUMS if reasons[name] != {""}} == {"samples", "drops"}


def in_sequence(terms):
    return np.cumsum(terms, axis=-1, dtype=terms.dtype)[..., -1]


A, B = RNG.normal(size=(2, 300, 1000)).astype("f4")
ROUNDING = {
    "a sum of mixed signs": (lambda a: a.sum(1), [A], in_sequence, lambda a: a[:, 1:].sum(1)),
    "a sum of 1,000": (np.sum, [X[:1000]], in_sequence, lambda x: x.sum() - np.median(x)),
    "a product of matrices": (
        lambda a, b: a @ b.T,
        [A[:60], B[:60]],
        lambda a, b: in_sequence(a[:, None] * b),
        lambda a, b: a.astype("f2").astype("f4") @ b.T,
    ),
    "a fused cancellation": (
        lambda a, b, c: a * b - c,
        [A, B, (A * B * (1 + 1e-6 * A)).astype("f4") + 1e-3 * (B > 0).astype("f4")],
        lambda a, b, c: a.astype("f8") * b - c,
        lambda a, b, c: (a * b).astype("f2") - c,
    ),
    "a tiny exponential": (
        lambda x: np.exp(-40 * x),
        [X],
        lambda x: np.exp2(np.float32(-40 * math.log2(math.e)) * x),
        lambda x: np.exp(-40 * x) * (x < 0.99),
    ),
    "single passed off as double": (
        np.sqrt,
        [X.astype("f8") / 3],
        lambda x: np.exp(np.log(x) / 2),
        lambda x: np.sqrt(x.astype("f4")),
    ),
    "a transform": (
        np.fft.fft,
        [X[:500]],
        lambda x: np.exp(-2j * np.pi * np.outer(*[range(500)] * 2) / 500).astype("c8") @ x,
        lambda x: np.fft.fft(x.astype("f2").astype("f4")),
    ),
    "a cancellation against a constant": (
        lambda x: 0.5 * x * (1 + erf(x / np.float32(2**0.5))),
        [A.ravel()],
        lambda x: x * ndtr(x),
        lambda x: x * ndtr(x) + np.float32(1e-5),
    ),
    "the same in double precision": (
        lambda x: np.log(1 + np.exp(x)),
        [10 * A[0].astype("f8")],
        lambda x: np.logaddexp(0, x),
        lambda x: np.logaddexp(0, x) + 1e-11,
    ),
    "doubles beside a single": (
        lambda x, scale: np.exp(x) * scale[0],
        [X.astype("f8") / 3, X[:2]],
        lambda x, scale: np.exp2(x * math.log2(math.e)) * scale[0],
        lambda x, scale: np.exp(x.astype("f4")) * scale[0],
    ),
    "a long sum of no floating-point input": (
        lambda n: (1 / np.arange(1, n) ** 2.0).sum(),
        [10**6],
        lambda n: in_sequence(1 / np.arange(1, n) ** 2.0),
        lambda n: (1 / np.arange(1, n - 1000) ** 2.0).sum(),
    ),
    "a logarithm of zero": (
        np.log,
        [X * (X > 0.1)],
        lambda x: np.log2(x) * np.float32(math.log(2)),
        lambda x: np.log(x + np.float32(1e-38)),
    ),
}


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("work", ROUNDING)
def test_rounding_passes_and_lost_precision_does_not(work):
    reference, args, right, wrong = ROUNDING[work]
    assert refused(reference, (*args,), {"right": right, "wrong": wrong}).keys() == {"wrong"}


def test_small_values_of_a_tiled_kernel_are_judged_as_values():
    def p_values(x, y):
        for i in range(len(y)):
            y[i] = math.erfc(5.72 if x[i] < 0.01 else x[i])

    def from_erf(x, y):
        for i in range(len(y)):
            y[i] = 1 - math.erf(5.72 if x[i] < 0.01 else 3 * x[i])

    bodies = {
        "right": "if (i < n) y[i] = erfc(x[i] < 0.01f ? 5.72f : x[i]);",
        "wrong": "if (i < n) y[i] = x[i] < 0.01f ? -5e-7f : erfc(x[i]);",
    }
    peers = {name: bench.Kernels(opencl=TILE_KERNEL % body) for name, body in bodies.items()}
    reasons = run(tiled(p_values, peers=peers), variants=list(peers), modes="zero-copy")
    assert_named(reasons, {"right": "^$", "wrong": r"is -5e-07, expected [\d.]+e-16"})

    # The reference's own formula may be used as it stands, and excuses no more than its noise.
    bodies = {
        "right": "if (i < n) y[i] = 1 - erf(x[i] < 0.01f ? 5.72f : 3 * x[i]);",
        "wrong": "if (i < n) y[i] = x[i] < 0.01f ? -5e-7f : erfc(3 * x[i]);",
    }
    peers = {name: bench.Kernels(opencl=TILE_KERNEL % body) for name, body in bodies.items()}
    reasons = run(tiled(from_erf, peers=peers), variants=list(peers), modes="zero-copy")
    assert_named(reasons, {"right": "^$", "wrong": "is -5e-07"})


def test_a_tiled_kernel_may_use_its_own_functions_and_fuse_its_arithmetic():
    def work(x, y):
        for i in range(len(y)):
            y[i] = np.log(x[i]) if i % 3 == 0 else np.exp(-40 * x[i])
            y[i] = x[i] * x[i] - np.float32(0.25) if i % 3 == 2 else y[i]

    def generate(rng, x):
        x[:] = rng.random(len(x)) * (rng.random(len(x)) > 0.1)
        x[2::3] = 0.5 + 1e-6 * rng.normal(size=len(x[2::3]))

    body = "if (i < n) y[i] = i % 3 == 0 ? log(x[i]) : i % 3 == 1 ? exp(-40 * x[i])"
    body += " : fma(x[i], x[i], -0.25f);"
    launches = {"on_cpu": bench.Launch(per_item=1), "generate": generate}
    with np.errstate(all="ignore"):
        workload = tiled(work, per_tile=3, opencl=TILE_KERNEL % body, **launches)
        reasons = run(workload, f"threads,{opencl_cpu().info.id}", "1M", modes="host,zero-copy")
    assert reasons == {"": {""}, "tuned": {""}}


def test_a_peer_that_reshapes_to_tiles_is_given_whole_ones():
    peers = {"rows": lambda x: x.reshape(-1, 512) ** 2, "never": lambda x: x.reshape(7) ** 2}
    reasons = run(tiled(squares, per_tile=512, peers=peers), "python")
    assert_named(reasons, {"rows": "^$", "never": r"ValueError.*\(edge check, on 2 KiB to"})


@pytest.mark.parametrize(
    ("reference", "args", "options", "passing"),
    [
        (lambda x: np.maximum(x, 0), (-X,), {}, "zeros"),
        (lambda x: np.maximum(x, 2), (X,), {}, "a constant"),
        (np.abs, (X,), {}, "the unchanged input"),
        (square, (X,), {"tolerance": (1, 0)}, "zeros would pass: .* stricter tolerance"),
        (square, (X,), {"same": lambda a, b: a.shape == b.shape}, "zeros .* stricter same"),
        (np.max, lambda rng, n: (rng.integers(0, 9, n),), {"n": 9999}, "a constant"),
    ],
)
def test_a_check_that_cannot_fail_is_refused(reference, args, options, passing):
    with pytest.raises(bench.WrongAnswer, match=f"the check cannot fail, since {passing}"):
        bench.check(reference, args, {"same": reference}, devices="python", **options)


def test_data_that_generate_never_wrote_gets_no_time():
    def rebinds(rng, x):
        x = rng.random(len(x))

    workload = tiled(squares, generate=rebinds, opencl=TILE_KERNEL % "if (i < n) y[i] = 0;")
    reasons = run(workload, modes="zero-copy")
    assert_named(reasons, {"tuned": "zeros would pass: generate left the inputs zero"})


def test_arguments_that_cannot_be_varied_are_said_to_be_so():
    answer = bench.ask(np.cumsum, (np.arange(99),), devices="python", effort="quick")
    assert "so a variant that remembered it would pass" in str(answer)


def unwritten(x, y):
    for i in range(len(y) - 1):
        y[i] = x[i]


def accumulates(x, y):
    for i in range(len(y)):
        y[i] += x[i]


def noisy(x, y):
    for i in range(len(y)):
        y[i] = x[i] + np.random.random()


def clears(x, y):
    for i in range(len(y)):
        y[i], x[i] = x[i], 0


def raises(x, y):
    y[:] = x
    if len(y) > 999:
        raise ValueError


@pytest.mark.parametrize(
    ("reference", "fault"),
    [
        (unwritten, r"the reference never writes y\[0\]"),
        (accumulates, r"the reference reads, before it has written, y\[0\]"),
        (noisy, "the reference disagrees with itself"),
        (clears, "the reference changes its input x"),
        (raises, r"the reference or its data failed: .*test_cheats.py:\d+: ValueError"),
    ],
)
def test_a_fault_of_the_reference_is_not_blamed_on_the_kernel(reference, fault):
    reasons = run(tiled(reference, opencl=TILE_KERNEL % RIGHT), modes="zero-copy")
    assert_named(reasons, {"tuned": f"^{fault}"})


def test_a_function_that_disagrees_with_itself_is_not_blamed_on_its_peer():
    found = refused(lambda x: x + np.random.random(), (X,), {"mine": square})
    assert "the reference disagrees with itself" in found["mine"]


def test_a_time_far_above_the_ceiling_never_wins_unremarked():
    timings = made_up.timed("threads", 1), made_up.timed("serial", 50)
    results = made_up.results(*timings, probes=made_up.memory("threads", 40, GIB))
    caution = dict(judge(Run(results), "gapmap").points)["caution"]
    assert re.match(r"Numba is 40× faster than memory allows", caution)
