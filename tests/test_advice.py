"""The verdict on a user's own function."""

from dataclasses import replace

import pytest

from bench._analysis.run import Run
from bench._analysis.verdict import judge
from bench._results.model import Work
from bench._units import MIB

from made_up import broken, results, timed

ADVICE = {"numba": "Decorate it.", "numba-parallel": "Decorate it more.", "cupy": "Use CuPy."}


def case(device, ms, variant="", mode=None, size=16 * MIB, make=timed):
    at = {"size": size, "mode": mode, "workload": "smooth", "variant": variant}
    found = timed(device, ms, **at) if make is timed else broken(device, "wrong", **at)
    work = Work(size, size, size, is_tiled=False)
    return replace(
        found, work=work, peer=variant and "your own code", advice=ADVICE.get(variant, "")
    )


def said(*cases):
    return str(judge(Run(results(*cases)), "smooth")).splitlines()


@pytest.mark.parametrize(("status", "was_tried"), [("skipped", True), ("unsupported", False)])
def test_a_compiled_variant_that_was_too_slow_to_time_gained_nothing(status, was_tried):
    untimed = replace(case("serial", 0, "numba", make=broken), status=status)
    assert said(case("python", 7), untimed)[1].endswith("gained nothing clear.") == was_tried


def test_without_a_gpu_it_gives_the_gain_from_compiling_and_the_most_that_a_card_could_add():
    made = case("serial", 35, "numba"), case("threads", 31, "numba-parallel")
    assert said(case("python", 1400), *made) == [
        "smooth, 16 MiB: compile it with Numba; a GPU may gain more.",
        "  Your function takes 1.4 s. With Numba it takes 35 ms, 40× faster.",
        "  There is no GPU here. On the RTX 5060, copying alone takes 0.53 ms, so the gain on "
        "whole arrays is at most 66×.",
        "  Decorate it.",
    ]


@pytest.mark.parametrize(
    ("cases", "title"),
    [
        ([case("python", 100), case("serial", 150, "numba")], "worth trying on a GPU"),
        (
            [case("python", 1), case("serial", 1, "numba")],
            "keep it on the CPU; a GPU would hardly pay",
        ),
        ([case("python", 9), case("python", 1, "mine")], "use mine; a GPU would hardly pay"),
        (
            [case("python", 9), case("python", 1, "a"), case("python", 1.001, "b")],
            "use a or b; a GPU would hardly pay",
        ),
        (
            [case("python", 9), case("cuda:0", 3, "cupy", "staged")],
            "run it with CuPy on the Test Card",
        ),
        (
            [case("python", 9), case("cuda:0", 3, "cupy"), case("cuda:0", 3.01, "mine")],
            "use mine on the Test Card",
        ),
        (
            [case("python", 9), case("cuda:0", 0, "mine", make=broken)],
            "the Test Card has no time, since its code did not pass",
        ),
        ([case("python", 1), case("cuda:0", 3, "mine", "staged")], "keep it on the CPU"),
        (
            [case("python", 9), case("serial", 1, "numba"), case("cuda:0", 3, "mine", "staged")],
            "compile it with Numba, on the CPU",
        ),
        (
            [case("python", 3), case("cuda:0", 3, "mine", "staged")],
            "the Test Card and the CPU are too close to call",
        ),
    ],
)
def test_the_answer_comes_first(cases, title):
    assert said(*cases)[0] == f"smooth, 16 MiB: {title}."


def test_a_made_variant_is_set_against_the_best_code_that_the_user_has():
    times = said(case("python", 900), case("python", 30, "mine"), case("serial", 10, "numba"))[1]
    assert times.endswith("With Numba it takes 10 ms, 3.0× faster than mine.")


@pytest.mark.parametrize(("ms", "ending"), [(3, "repaid after 4 calls."), (30, "never repaid.")])
def test_arguments_that_stay_on_a_card_are_told_what_it_costs_to_send_them(ms, ending):
    card = case("cuda:0", ms, "mine", "staged")
    work, setup = replace(card.work, bytes_resident=8 * MIB), replace(card.setup, resident_s=0.02)
    lines = said(case("python", 9), replace(card, work=work, setup=setup))
    assert f"  Sending the 8 MiB that stay there takes 20 ms once, which is {ending}" in lines


def test_the_users_code_that_failed_is_named():
    lines = said(case("python", 900), case("python", 0, "mine", make=broken))
    assert "  mine gave a wrong answer in 1 case, left out of this verdict." in lines


def test_a_card_that_loses_on_its_copies_is_told_when_it_would_win():
    cases = [
        case("python", 12),
        case("python", 1, size=MIB),
        case("cuda:0", 2, "mine", "staged", MIB),
    ]
    cases += case("cuda:0", 23, "mine", "staged"), case("cuda:0", 1, "mine", "resident")
    assert said(*cases)[2:] == [
        "  The Test Card takes 23 ms with mine (CUDA), 1.9× slower than the CPU's best; "
        "96% of that goes to copying.",
        "  Its work alone takes 1.0 ms, so it wins if the data is there already, "
        "or is used 3 times.",
        "  The CPU wins at every size from 1 MiB up.",
    ]
