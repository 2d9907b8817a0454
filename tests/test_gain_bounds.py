from dataclasses import replace

import pytest

from bench import UsageError
from bench._analysis.gain import most_gain
from bench._analysis.known_devices import DEVICES, USUAL, Device, find_device
from bench._analysis.outlook import bound_words
from bench._analysis.prospects import Prospect
from bench._analysis.run import Run
from bench._results.model import Work
from bench._units import GIB, MIB
from benchmarks import gain_bounds

from made_up import memory, results, saved, timed
from support import CHECKOUT

# Each moves 1 GiB in 10 ms.
CARD = Device("Card", GIB / 0.01)
APU = Device("APU", GIB / 0.01, is_apu=True, cache_bytes=GIB // 4)


def describe_bound(device, timing):
    return bound_words(Prospect(device, most_gain(device, timing), {}))


def cpu(milliseconds, read=GIB, written=0, probes=(), **work):
    case = replace(timed("threads", milliseconds), work=Work(read, written, 1, **work))
    return Run(results(case, probes=probes)).best_cpu("gapmap", GIB)


@pytest.mark.parametrize(
    ("device", "work", "milliseconds", "limited_by"),
    [
        (CARD, {}, 10, "link"),
        (CARD, {"written": GIB}, 10, "link"),
        (CARD, {"written": 3 * GIB}, 30, "link"),
        (CARD, {"bytes_resident": GIB // 2}, 5, "link"),
        (CARD, {"rounds": 3}, 30, "link"),
        (CARD, {"rounds": 3, "bytes_kept": GIB // 2}, 20, "link"),
        (CARD, {"bytes_resident": GIB}, 0.002, "launch"),
        (APU, {}, 7.5, "memory"),
        (APU, {"written": GIB}, 15, "memory"),
        (APU, {"rounds": 2, "bytes_kept": GIB}, 15, "memory"),
        (APU, {"bytes_resident": GIB // 2}, 2.5, "memory"),
        (APU, {"read": MIB, "written": MIB}, 0.002, "launch"),
    ],
)
def test_only_bytes_that_must_move_count(device, work, milliseconds, limited_by):
    bound = most_gain(device, cpu(60, **work))
    assert (bound.least_s, bound.gain) == pytest.approx((milliseconds / 1e3, 60 / milliseconds))
    assert bound.limited_by == limited_by


def test_a_function_that_outruns_its_memory_is_not_charged_for_its_arrays():
    probes = memory("threads", 30)
    assert most_gain(CARD, cpu(0.1, probes=probes, is_tiled=False)).limited_by == "launch"
    assert most_gain(CARD, cpu(40, probes=probes, is_tiled=False)).limited_by == "link"


@pytest.mark.parametrize(
    ("timing", "ending"),
    [
        (cpu(1401), "so the gain is at most 150×."),
        (cpu(30), "so the gain is at most 3×."),
        (cpu(4.41), "so it cannot win."),
        (cpu(90, is_tiled=False), "so the gain on whole arrays is at most 9×."),
    ],
)
def test_a_bound_is_rounded_up_and_says_what_follows(timing, ending):
    text = describe_bound(CARD, timing)
    assert text.startswith("On the Card, copying alone takes 10 ms, ")
    assert text.endswith(ending)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *((device.name, device.name) for device in DEVICES),
        ("rtx5060", USUAL.name),
        ("5060", USUAL.name),
        ("NVIDIA H200", "H200"),
        ("h100", "H100 80GB HBM3"),
        ("NVIDIA A100-SXM4-40GB", "A100 SXM4 40GB"),
        ("m1", "Apple M1"),
        ("m1-pro", "Apple M1 Pro"),
        ("uhd 620", "Intel UHD Graphics 620"),
    ],
)
def test_a_name_is_found_however_it_is_spelled(text, name):
    assert find_device(text).name == name


@pytest.mark.parametrize("text", ["RTX 5060 Ti", "GH200", "M1 Max", "506", "pro", "nvidia", ""])
def test_another_device_is_not_taken_for_one_in_the_table(text):
    with pytest.raises(UsageError, match=r"choose GeForce RTX 5060, .* or AMD A10-7850K"):
        find_device(text)


def test_an_ambiguous_name_lists_what_it_could_be():
    with pytest.raises(UsageError, match="Tesla V100, A100 SXM4 40GB or H100"):
        find_device("100")


def test_no_apu_was_measured_above_its_nominal_rate():
    shares = [device.memory / device.peak for device in DEVICES if device.is_apu]
    assert 0.7 < min(shares) <= max(shares) < 1


def test_a_long_call_on_little_data_is_given_no_absurd_figure():
    assert describe_bound(APU, cpu(500, read=MIB)).endswith("is no useful limit to the gain.")
    assert "one launch alone takes 2.0 µs" in describe_bound(CARD, cpu(0.001, read=8))


def test_no_case_of_the_published_run_beats_the_bound_of_its_card(capsys):
    assert gain_bounds.main([str(CHECKOUT / "reports/h200")]) == 0
    assert capsys.readouterr().out.count("holds") > 100


@pytest.mark.parametrize(
    ("case", "status"),
    [
        (timed("cuda:0", 18, mode="pinned"), 0),
        (timed("cuda:0", 16, mode="pinned"), 1),
        (timed("cuda:0", 1, mode="resident"), 2),
    ],
)
def test_the_check_fails_if_a_bound_is_beaten_or_nothing_is_judged(tmp_path, case, status):
    # 1 GiB crosses the H200's link in 17 ms.
    assert gain_bounds.main([str(saved(results(case), tmp_path)), "--card", "h200"]) == status
