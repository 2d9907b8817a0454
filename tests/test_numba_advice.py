"""What a user is told to mind or to change for Numba."""

import functools

import numpy as np
import pytest

import bench
from bench._errors import CannotRunError
from bench._results.privacy import in_full
from bench._workloads.compiling import Compiled
from bench._workloads.made_variants import made_variants

ROW = np.random.default_rng(0).random(40)
SCALE = 2.0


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
    assert f"test_numba_advice.py:{padded.__code__.co_firstlineno + 3}: Use of unsupp" in said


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
