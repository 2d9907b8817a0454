"""Every machine-made fault that changes a kernel's answer is caught by the check.

`pytest -s` lists each mutant with its outcome. BENCH_TEST_MUTANTS sets how many of each kind the
slow tests draw for a kernel, and BENCH_TEST_MUTANT_SEED draws others.

Those that survive change no answer on a CPU device, for one of these reasons:
- Another path does the same work: a tail loop, a path for the ends, a streaming store, a prefetch.
- The work is done twice, or on zeros, or the guard's case is stopped further down.
- It reads outside an array, and the value goes unused. Guard zones only see writes.
- PoCL runs a group's items in turn, and puts barriers of its own around loops.
- OpenCL's grid is exact where `launch` names no group, so `i < n` has nothing to stop.
- Ten products cancel a sign that each of them gets wrong.
"""

import os
from dataclasses import replace

import pytest

import mutants
from mutants import DISCARDED, RULES, SURVIVED, drawn, trial_of

PER_KIND = int(os.environ.get("BENCH_TEST_MUTANTS", 2))
SEED = int(os.environ.get("BENCH_TEST_MUTANT_SEED", 1))
# Above k=25, the CPU's shape of kmers has two more lines.
SHIPPED = ["gapmap", "revcomp", "kmers k=31", "chisq", "neuron", "spmv", "matmul"]
SHAPES = [("naive", "cpu"), ("tuned", "cpu"), ("tuned", "apu")]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """The original must take as long to build as a mutant, whose time limit comes from it."""
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("PYOPENCL_NO_CACHE", "1")


def kinds_caught(trial, chosen):
    """Fails if a mutant passes the check, and gives another answer on data that it did not see."""
    caught, escaped = set(), []
    for mutant in chosen:
        outcome = trial.outcome(mutant)
        print(f"\n{outcome} | {mutant.kind} | {mutant}", end="")
        if outcome == SURVIVED and (difference := trial.difference(mutant)):
            escaped.append(f"{mutant}, and passed; but it changes {difference}")
        if outcome not in (SURVIVED, DISCARDED):
            caught.add(mutant.kind)
    assert not escaped, "\n".join(escaped)
    return caught


# Only heat rounds its grid up in OpenCL. The other examples' guards have nothing to stop there.
@pytest.mark.parametrize("kernel", [("gapmap", "naive"), ("heat",)], ids=" ".join)
def test_a_mutant_of_each_kind_is_caught(kernel):
    with trial_of(*kernel) as trial:
        assert kinds_caught(trial, drawn(trial.mutants(), 1, seed=1)) == {*RULES}


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "kind"), SHAPES)
@pytest.mark.parametrize("name", SHIPPED)
def test_no_mutant_of_a_shipped_kernel_changes_an_answer_and_passes(name, variant, kind):
    with trial_of(name, variant, kind) as trial:
        assert kinds_caught(trial, drawn(trial.mutants(), PER_KIND, SEED))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gapmap", "revcomp", "kmers k=31"])
def test_a_kernel_that_ignores_the_offset_of_its_row_is_caught(name):
    """Only one check gives offsets above 0, and on a row of one letter any offset is as good."""
    with trial_of(name, "naive") as trial:
        assert kinds_caught(trial, [each for each in trial.mutants() if each.after == "row += 0;"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["saxpy", "heat", "keep", "products"])
def test_no_mutant_of_an_example_changes_an_answer_and_passes(name):
    with trial_of(name) as trial:
        assert kinds_caught(trial, drawn(trial.mutants(), 2 * PER_KIND, SEED))


@pytest.mark.slow
@pytest.mark.parametrize("kernel", [("gapmap", "naive"), ("saxpy",)], ids=" ".join)
def test_a_check_that_passes_everything_is_found_out(kernel, monkeypatch):
    monkeypatch.setattr(mutants.Trial, "_fault", lambda trial: "")
    with trial_of(*kernel) as trial:
        subtracting = [each for each in trial.mutants() if " -= " in each.after]
        with pytest.raises(AssertionError, match=rf"{kernel[0]}\.cl:\d+: .* -= .*but it changes"):
            kinds_caught(trial, subtracting[-1:])


@pytest.mark.slow
@pytest.mark.parametrize("kernel", [("gapmap", "naive"), ("saxpy",)], ids=" ".join)
def test_a_mutant_that_does_not_compile_is_not_counted_as_caught(kernel):
    with trial_of(*kernel) as trial:
        assert trial.outcome(replace(trial.mutants()[0], text="nonsense here")) == DISCARDED
