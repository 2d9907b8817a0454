"""Arguments and answers as people really have them: laid out, overlapping and labelled."""

import numpy as np
import pandas as pd
import pytest

import bench
from bench._workloads import layouts

TABLE = np.random.default_rng(0).random((60, 40))
ROW = TABLE[0]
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
