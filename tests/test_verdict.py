"""The verdict on tiled work, and the tables that have the rest."""

from dataclasses import replace

import pytest

from bench._analysis.words import model_name, size_words
from bench._results.model import Conditions, InputFile
from bench._units import GIB, KIB, MIB

import made_up
from made_up import SIZES, broken, ceilings, memory, results, table, timed


def verdict(*measurements, **more):
    return made_up.verdict(results(*measurements, **more))


def test_the_answer_comes_first_then_why_then_what_would_change_it():
    small = timed("threads", 0.1, MIB), timed("cuda:0", 0.3, MIB)
    cpu = timed("threads", 40), timed("serial", 200)
    found = verdict(*cpu, timed("cuda:0", 120, upload=118, kernel=2), *small)
    assert found["text"].splitlines() == [
        "gapmap, 1 GiB: keep it on the CPU.",
        "  8 CPU cores take 40 ms with Numba, 5.0× faster than serial code.",
        "  The Test Card takes 120 ms with CUDA, 3.0× slower than the CPU; "
        "98% of that goes to copying.",
        # 118 ms of copying, against 38 ms gained in each use.
        "  Its kernel alone takes 2.0 ms, so it wins if the data is there already, "
        "or is used 4 times.",
        "  The CPU wins at every size from 1 MiB up.",
    ]
    assert (found["claim"], found["winner"]) == ("the CPU is 3.0× faster than the Test Card", "cpu")


def test_a_card_that_wins_only_from_pinned_memory_says_so_and_what_pinning_costs():
    cases = timed("cuda:0", 120, upload=115, kernel=2), timed("cuda:0", 25, mode="pinned", kernel=2)
    made = results(timed("threads", 40), *cases, probes=ceilings("cuda:0", pin=50))
    assert "it wins in 25 ms if the data is pinned already" in made_up.verdict(made)["change"]
    assert table(made, "By where the data starts")[1]["repaid after"] == "4 calls"


def test_time_between_launches_is_not_called_copying():
    found = verdict(timed("threads", 40), timed("cuda:0", 100, upload=2, kernel=1, download=2))
    assert "copying" not in found["text"]
    assert "wins if" not in found["text"]


def test_a_kernel_alone_meets_the_cpus_fastest_kernel():
    cpu = timed("threads", 38), timed("opencl:2", 50, upload=40, kernel=10)
    found = verdict(*cpu, timed("cuda:0", 120, upload=100, kernel=20))
    assert found["change"] == "Its kernel alone takes 20 ms, which does not beat the CPU either."


@pytest.mark.parametrize(
    "cases",
    [
        (timed("threads", 40, spread=0.1), timed("cuda:0", 37, spread=0.1)),
        (timed("threads", 400, count=2), timed("cuda:0", 1)),
    ],
    ids=["overlapping intervals", "too few samples"],
)
def test_what_the_samples_cannot_tell_is_too_close_to_call(cases):
    found = verdict(*cases)
    assert found["headline"] == "the Test Card and the CPU are too close to call"
    assert found["winner"] == "undecided"
    assert not any(word in found["text"] for word in ("wins", "faster"))


@pytest.mark.parametrize(
    ("gpu_times", "sentence"),
    [
        ((30, 20, 5, 2), "The Test Card wins from 16 MiB up."),
        ((30, 5, 20, 2), "The Test Card wins from 1 GiB up."),
        ((30, 20, 10, 2), "The Test Card wins from 1 GiB up."),
        ((5, 5, 5, 5), "The Test Card wins at every size from 4 KiB up."),
        ((30, 30, 30, 30), "The CPU wins at every size from 4 KiB up."),
        ((30, 5, 5, 30), "The Test Card wins only at 1 MiB and 16 MiB."),
        ((30, 30, 30, 10), "The Test Card wins at no size from 4 KiB to 1 GiB."),
    ],
)
def test_the_crossover_is_where_a_device_starts_to_win_for_good(gpu_times, sentence):
    cpu = [timed("threads", 10, size) for size in SIZES]
    gpu = (timed("cuda:0", *pair) for pair in zip(gpu_times, SIZES, strict=True))
    assert verdict(*cpu, *gpu)["sizes"] == sentence


def test_a_single_size_shows_no_crossover():
    found = verdict(timed("threads", 40), timed("cuda:0", 10))
    assert found["headline"] == "run it on the Test Card"
    assert "sizes" not in found


def test_serial_code_that_was_spared_the_size_is_scaled_and_said_to_be():
    found = verdict(timed("serial", 50, GIB // 4), timed("threads", 40))
    assert found["cpu"].endswith("about 5.0× faster than serial code.")
    assert found["winner"] is None


def test_a_failed_device_is_named_and_does_not_lose():
    found = verdict(timed("threads", 40), broken("cuda:0", "wrong"), broken("opencl:0"))
    assert found["headline"] == "the Test Card has no time, since its code did not pass"
    assert found["fault"].startswith(
        "CUDA on the Test Card and OpenCL on the Test Card failed or gave a wrong answer in 2 cases"
    )
    assert found["winner"] is None
    assert verdict(broken("cuda:0"))["headline"] == "nothing has a time"


def test_a_gpu_without_a_cpu_time_wins_nothing():
    found = verdict(broken("threads"), timed("cuda:0", 10))
    assert found["winner"] is None
    assert "no contest" in found["headline"]


def test_the_verdict_is_at_a_size_that_the_gpu_could_hold():
    cpu = timed("threads", 1, MIB), timed("threads", 900)
    assert verdict(*cpu, timed("cuda:0", 2, MIB))["subject"] == "gapmap, 1 MiB"


def test_an_apu_a_card_and_the_cpu_are_ranked_together():
    cpu, apu = timed("threads", 40), timed("opencl:1", 20, mode="zero-copy")
    found = verdict(cpu, apu, timed("cuda:0", 120, upload=114, kernel=2))
    assert (found["headline"], found["winner"]) == ("run it on the Test APU", "apu")
    assert found["gpu"].endswith(
        "20 ms with OpenCL, 2.0× faster than the CPU; the Test Card is 3.0× slower."
    )
    tie = verdict(cpu, apu, timed("cuda:0", 20.1))
    assert tie["headline"] == "run it on the Test APU or the Test Card"
    assert tie["winner"] == "undecided"


@pytest.mark.parametrize(
    ("loser", "cause"),
    [
        (timed("cuda:0", 100, upload=90, kernel=2), "the link"),
        (timed("cuda:0", 100, mode="zero-copy", kernel=80), "the link"),
        (timed("cuda:0", 2.5, kernel=2.4), "memory"),
        (timed("cuda:0", 100, upload=20, kernel=75), "arithmetic"),
        (timed("cuda:0", 0.04, upload=0.009, kernel=0.006), "launch latency"),
        (timed("opencl:1", 100, upload=60, kernel=30), "copies in memory"),
    ],
)
def test_each_case_is_told_what_bounds_it(loser, cause):
    made = results(loser, probes=memory("cuda:0", 2) + ceilings("cuda:0", launch=0.01))
    assert table(made, "Every case")[0]["bound by"] == cause


def test_only_a_caution_that_could_change_the_answer_is_in_the_verdict():
    cases = timed("threads", 40), timed("cuda:0", 10)
    assert (
        "only 20% of its hardware's limit"
        in verdict(*cases, probes=memory("threads", 8))["caution"]
    )
    assert "caution" not in verdict(*cases, probes=memory("threads", 16))
    busy = [replace(each, conditions=Conditions(other_cores=4)) for each in cases]
    assert "while the CPU was timed" in verdict(busy[0], cases[1])["caution"]
    assert "caution" not in verdict(cases[0], busy[1])


def test_a_file_is_judged_at_its_own_size_and_a_single_call_pays_for_set_up():
    small = timed("threads", 40, 218, setup=10), timed("cuda:0", 10, 218, setup=505)
    file = InputFile("rows.fa", "0" * 64, 210, 1, 0.1, {"gapmap": 218})
    made = results(*small, timed("threads", 40), timed("cuda:0", 80), input=file)
    assert made_up.verdict(made)["file"] == (
        "For the 210 B of data in your file, the Test Card takes 10 ms, after 100 ms to read it."
    )
    rows = [(row["with set-up"], row["repaid after"]) for row in table(made, "Run once")]
    assert rows == [("50.0 ms", ""), ("515 ms", "17 calls")]


def test_a_slower_gpu_never_repays_its_set_up():
    made = results(timed("threads", 40, setup=1), timed("cuda:0", 90, setup=300))
    assert table(made, "Run once")[1]["repaid after"] == "never"


@pytest.mark.parametrize(
    ("size", "words"),
    [(1020 * KIB, "1 MiB"), (16 * MIB - 9999, "16 MiB"), (211 * KIB, "211 KiB"), (250, "250 B")],
)
def test_sizes_read_as_people_write_them(size, words):
    assert size_words(size) == words


@pytest.mark.parametrize(
    ("name", "spoken"),
    [
        ("NVIDIA H100 80GB HBM3", "H100"),
        ("NVIDIA A100-SXM4-40GB", "A100"),
        ("NVIDIA GeForce RTX 4060 Laptop GPU", "RTX 4060 Laptop GPU"),
        ("Intel(R) Iris(R) Xe Graphics", "Intel Iris Xe Graphics"),
        ("AMD Radeon RX 6600 (radeonsi, navi23, LLVM 15.0.6)", "AMD Radeon RX 6600"),
    ],
)
def test_hardware_goes_by_its_name(name, spoken):
    assert model_name(name) == spoken
