import json
import sys
from dataclasses import replace

import pytest

from bench._backends import cuda_driver
from bench._backends.device import Device, DeviceSet, Driver, Features, PciAddress, ZeroCopy
from bench._backends.listing import Listing
from bench._backends.opencl_traits import Properties, kind_of, poses_as_gpu, zero_copy_of
from bench._errors import UsageError
from bench._inputs.records import Records
from bench._measure.feasibility import blank_measurement
from bench._plan.discovery import Inventory, name_devices, without_duplicates
from bench._plan.probing import probe_schedule
from bench._plan.selection import select_devices
from bench._results.model import Selection
from bench._units import GIB, KIB, MIB

import made_up
from support import inventory, plan_of, with_features

AMD = "AMD Accelerated Parallel Processing", "Advanced Micro Devices, Inc."
INTEL = "Intel(R) OpenCL Graphics", "Intel(R) Corporation"
POCL = "Portable Computing Language", "GenuineIntel"


def as_device(info):
    zero_copy = {"opencl:0": ZeroCopy(None, "it cannot map"), "cuda:0": ZeroCopy("pinned")}
    route = zero_copy.get(info.id, ZeroCopy("ordinary"))
    driver = Driver("", info.backend if ":" in info.id else "", (0, 0))
    device = Device(info, driver, Features(2 * GIB, route))
    if info.id == "opencl:0":
        return with_features(device, why_not_managed="it has no SVM", pins_by_buffer=True)
    return device


LAPTOP = Inventory(tuple(map(as_device, made_up.DEVICES)), ())


def plan_for(free_memory=64 * GIB, input_bytes=None, usual=(), **selection):
    file = input_bytes and Records.join([("row", bytes(input_bytes))])
    return plan_of(Selection(**selection), LAPTOP, free_memory, usual, file)


# The first two were read from real drivers, and the rest follow public clinfo listings.
@pytest.mark.parametrize(
    ("properties", "kind", "starts_in"),
    [
        (
            ("NVIDIA CUDA", "NVIDIA Corporation", "NVIDIA H100 80GB HBM3", False, False),
            "gpu",
            "pinned",
        ),
        ((*POCL, "cpu-skylake-avx512-Intel(R) Xeon(R) Processor", True, True), "cpu", "ordinary"),
        ((*AMD, "gfx1103", False, True), "apu", "ordinary"),
        ((*AMD, "gfx90c:xnack-", False, False), "apu", "ordinary"),
        ((*AMD, "gfx1100", False, False), "gpu", "pinned"),
        ((*INTEL, "Intel(R) Iris(R) Xe Graphics", False, True), "apu", "ordinary"),
        ((*INTEL, "Intel(R) Arc(TM) A770 Graphics", False, False), "gpu", "pinned"),
        (("Apple", "Apple", "Apple M1 Pro", False, True), "apu", "ordinary"),
        (("ARM Platform", "ARM", "Mali-G610 MC6 r0p0", False, True), "apu", "pinned"),
        (("Unknown", "Unknown", "Refuses the query", False, None), "gpu", "pinned"),
    ],
)
def test_kind_and_zero_copy_follow_from_a_devices_properties(properties, kind, starts_in):
    recorded = Properties(*properties)
    assert (kind_of(recorded), zero_copy_of(recorded).starts_in) == (kind, starts_in)


def test_a_driver_registered_twice_is_listed_once_but_twin_cards_stay():
    card = LAPTOP.devices[4]
    twins = [replace(card, driver=replace(card.driver, index=(0, number))) for number in (0, 1)]
    again = [replace(twin, driver=replace(twin.driver, library="another name")) for twin in twins]
    assert without_duplicates(twins + again) == twins


@pytest.mark.parametrize("slot", [6, 6 << 3])
def test_cuda_and_opencl_know_the_same_card_by_its_address(slot):
    cuda = [replace(LAPTOP.devices[3], pci=PciAddress(0, bus, 6)) for bus in (1, 2)]
    opencl = [replace(LAPTOP.devices[4], pci=PciAddress(0, 2, slot)), *LAPTOP.devices[5:]]
    hardware = [device.info.hardware for device in name_devices(cuda + opencl)]
    assert hardware == ["cuda:0", "cuda:1", "cuda:1", "opencl:1", "host"]


def card_under(platform, board, bus=None):
    card, pci = LAPTOP.devices[4], bus and PciAddress(0, bus, 0)
    return replace(card, driver=replace(card.driver, index=(platform, 0)), board=board, pci=pci)


@pytest.mark.parametrize(
    ("cards", "hardware"),
    [
        ([(0, "RX 6800", 3), (1, "RX 6800 (radeonsi)", 3)], [0, 0]),
        ([(0, "RX 6800", 3), (1, "RX 6800", 4)], [0, 1]),
        ([(0, "RX 6800", 3), (0, "RX 6800", 4), (1, "RX 6800"), (1, "RX 6800")], [0, 1, 0, 1]),
        ([(0, "Mali"), (0, "Mali"), (1, "Iris Xe")], [0, 1, 2]),
    ],
)
def test_one_card_under_two_opencl_drivers_is_one_card(cards, hardware):
    named = name_devices([card_under(*card) for card in cards])
    assert [each.info.hardware for each in named] == [f"opencl:{n}" for n in hardware]


def test_a_software_renderer_is_no_gpu_unless_the_user_asks_for_that(monkeypatch):
    monkeypatch.delenv("RUSTICL_DEVICE_TYPE", raising=False)
    warp = Properties("OpenCLOn12", "Microsoft", "Microsoft Basic Render Driver", False, True)
    llvmpipe = Properties("rusticl", "Mesa", "llvmpipe (LLVM 15.0.6, 256 bits)", False, True)
    devices = warp, llvmpipe, replace(llvmpipe, is_cpu=True), replace(warp, name="Iris Xe")
    assert list(map(poses_as_gpu, devices)) == [True, True, False, False]
    monkeypatch.setenv("RUSTICL_DEVICE_TYPE", "gpu")
    assert list(map(poses_as_gpu, devices)) == [True, False, False, False]


@pytest.mark.skipif(sys.platform == "win32", reason="a script stands for NVIDIA's tool")
def test_a_card_that_no_backend_reaches_is_named_with_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho Tesla T4\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("BENCH_CUDA_DRIVER", raising=False)
    monkeypatch.setattr(cuda_driver, "is_installed", lambda package: False)
    listing = Listing(None, fault="cuda.bindings is not installed")
    ((reason, cure),) = cuda_driver.whats_missing([listing], [card_under(0, "RX 6800", 3)])
    assert reason.startswith("the Tesla T4 has no OpenCL here")
    assert 'pip install ".[cuda]"' in cure


@pytest.mark.parametrize(
    ("words", "ids"),
    [
        (["gpu"], ["cuda:0", "opencl:0"]),
        (["APU"], ["opencl:1"]),
        (["opencl"], ["opencl:0", "opencl:1", "opencl:2"]),
        (["cuda:0", "serial"], ["serial", "cuda:0"]),
        (["t card"], ["cuda:0", "opencl:0"]),
    ],
)
def test_devices_are_selected_by_id_kind_backend_or_name(words, ids):
    assert [device.info.id for device in select_devices(words, LAPTOP)] == ids


@pytest.mark.parametrize("devices", [("cuda",), ("cuda", "serial")])
def test_a_run_with_a_gpu_adds_the_cpu_at_its_best(devices):
    cases = plan_for(devices=devices, modes=("pinned",), variants=("naive",)).cases
    assert {(case.device, case.mode, case.variant) for case in cases} == {
        ("cuda:0", "pinned", "naive"),
        ("serial", "host", ""),
        ("threads", "host", ""),
        ("opencl:2", "zero-copy", "tuned"),
    }


def test_floating_point_takes_a_gibibyte_only_in_full_or_when_it_is_named():
    def largest(**selection):
        cases = plan_for(workloads=("chisq",), settings=("points=64",), **selection).cases
        return max(case.size_bytes for case in cases)

    assert largest() == largest(usual=plan_for().sizes) == 256 * MIB
    assert largest(full=True) == largest(sizes=(GIB,)) == largest(usual=(MIB, GIB)) == GIB


def test_one_core_is_spared_the_default_sizes_that_only_a_card_calls_for():
    def largest(device, **selection):
        cases = plan_for(workloads=("neuron",), settings=("steps=30",), **selection).cases
        return max(case.size_bytes for case in cases if case.device == device)

    assert (largest("serial"), largest("threads")) == (16 * MIB, 256 * MIB)
    assert largest("serial", sizes=(256 * MIB,)) == 256 * MIB


def test_the_default_plan_grows_to_a_gibibyte_only_with_a_gpu():
    small = (4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB)
    assert plan_for(devices=("cpu",)).sizes == small
    assert plan_for().sizes == (*small, GIB)
    assert {case.size_bytes for case in plan_for().cases if case.variant == "naive"} == {GIB}


def test_a_cpu_copies_a_gibibyte_to_itself_only_on_request():
    def modes(**selection):
        cases = plan_for(**selection).cases
        return {c.mode for c in cases if (c.device, c.size_bytes) == ("opencl:2", GIB)}

    assert modes() == modes(sizes=(MIB, GIB)) == {"zero-copy"}
    assert {"pageable", "pinned"} <= modes(full=True) & modes(modes=("pageable", "pinned"))


def test_a_files_own_size_is_measured_unless_sizes_are_given():
    assert 1234 in plan_for(input_bytes=1234).sizes
    assert plan_for(input_bytes=1234, usual=(MIB,)).sizes == (1234, MIB)
    assert plan_for(input_bytes=1234, sizes=(MIB,)).sizes == (MIB,)


def test_a_size_that_does_not_fit_is_refused_if_asked_for_and_else_left_out():
    with pytest.raises(
        UsageError, match="1 GiB of input needs 7 GiB of memory for revcomp, and 4 GiB"
    ):
        plan_for(4 * GIB, sizes=(GIB,), workloads=("revcomp",))
    for plan in plan_for(4 * GIB), plan_for(4 * GIB, usual=(MIB, GIB)):
        assert GIB not in plan.sizes
        assert "Left out: 1 GiB" in plan.notes[0]


def blanks_of(**selection):
    plan = plan_for(workloads=("gapmap",), **selection)
    found = (
        blank_measurement(case, plan.tasks[case.task], plan.device_of(case)) for case in plan.cases
    )
    return {(b.case.device, b.case.mode): b for b in found}


def test_a_mode_that_a_driver_lacks_is_unsupported_with_the_reason():
    found = blanks_of(devices=("opencl:0",), sizes=(MIB,))
    for mode, reason in (("zero-copy", "it cannot map"), ("managed", "it has no SVM")):
        assert (found["opencl:0", mode].status, found["opencl:0", mode].reason) == (
            "unsupported",
            reason,
        )
    assert found["opencl:0", "pinned"].status == "ok"


def test_an_oversized_input_is_skipped_with_the_limit_and_the_modes_that_stream_it():
    found = blanks_of(devices=("gpu",), sizes=(3 * GIB,))
    limit = "the device's largest buffer is 2 GiB"
    assert found["cuda:0", "pinned"].reason.startswith(f"{limit}; staged and overlap can stream")
    assert found["opencl:0", "overlap"].reason.startswith(f"{limit}; staged can stream")
    assert [mode for (device, mode), b in found.items() if device == "cuda:0" and not b.reason] == [
        "staged",
        "overlap",
    ]


@pytest.mark.parametrize(
    ("selection", "sets"),
    [
        ({}, {"cuda:0+opencl:1+opencl:2"}),
        ({"devices": ("gpu",)}, set()),
        ({"devices": ("cpu",)}, set()),
        ({"devices": ("opencl:0", "serial", "threads")}, {"opencl:0+threads"}),
        ({"devices": ("gpu",), "modes": ("split",)}, {"cuda:0+opencl:2"}),
        ({"devices": ("all", "opencl:2 + threads")}, {"opencl:2+threads"}),
    ],
)
def test_two_names_for_the_same_hardware_are_split_between_only_on_request(selection, sets):
    assert {case.device for case in plan_for(**selection).cases if case.mode == "split"} == sets


def test_a_set_brings_its_members_alone_and_its_sub_devices_share_no_core():
    plan = plan_for(devices=("cuda:0+opencl:2@3+opencl:2@5",), sizes=(MIB,))
    assert {("cuda:0", "overlap"), ("opencl:2@3", "zero-copy"), ("opencl:2@5", "zero-copy")} <= {
        (case.device, case.mode) for case in plan.cases
    }
    (members,) = (device.members for device in plan.devices if isinstance(device, DeviceSet))
    assert [(each.first_core, each.namesakes) for each in members] == [(0, 0), (0, 0), (3, 1)]


def test_scaling_doubles_the_threads_at_one_size():
    cases = [case for case in plan_for().cases if "@" in case.device]
    assert {case.size_bytes for case in cases} == {256 * MIB}
    assert {case.device for case in cases} == {"opencl:2@1", "opencl:2@2", "opencl:2@4"}
    assert {"threads@2", "threads@3"} <= {case.device for case in plan_for(full=True).cases}
    assert not any("@" in case.device for case in plan_for(quick=True).cases)


def test_a_size_that_returns_is_probed_again_by_one_device_of_each_hardware():
    first, second = probe_schedule(plan_for(), [[("gapmap", GIB)], [("revcomp", GIB)]])
    assert [name for name, each in first.items() if each.before] == ["opencl:1", "opencl:2"]
    assert {name for name, each in first.items() if each.after} == {
        *("threads", "cuda:0", "opencl:0", "opencl:1", "opencl:2")
    }
    again = {name for name, each in second.items() if each.before or each.after}
    assert again == {"cuda:0", "opencl:1", "opencl:2"}


def test_full_buys_more_sizes_modes_and_samples():
    usual, full = plan_for(), plan_for(full=True)
    assert set(usual.cases) < set(full.cases)
    assert {case.size_bytes for case in usual.cases if case.mode == "managed"} == {256 * MIB}
    for mode in ("managed", "split"):
        assert {case.size_bytes for case in full.cases if case.mode == mode} == set(full.sizes)
    assert len(full.sizes) == 10
    assert full.rule.budget_s > usual.rule.budget_s
    assert full.rule.width < usual.rule.width


def test_devices_lists_each_one_and_explains_what_is_missing(cli):
    listing = json.loads(cli("devices", "--json")[1])
    ids = [device["id"] for device in listing["devices"]]
    assert ids == [device.info.id for device in inventory().devices]
    assert ids[:3] == ["python", "serial", "threads"]
    assert all(d["name"] and d["driver"] and d["memory_bytes"] for d in listing["devices"])
    assert ("cuda:0" in ids) != any(gap["backend"] == "cuda" for gap in listing["missing"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--devices", "nonesuch"), "no device matches 'nonesuch'; there are python (cpu)"),
        (("--workloads", "sort"), "unknown workload 'sort'"),
        (("--modes", "teleport"), "unknown mode"),
        (("--devices", "serial", "--modes", "pinned"), "matches nothing"),
        (("--devices", "serial", "--modes", "split"), "name a set to split between"),
        (("--devices", "threads@9999"), "threads has only"),
        (("--devices", "serial+threads"), "only one of serial, threads and c"),
        (("--devices", "python+threads"), "the interpreter runs alone"),
        (("--devices", "cpu+threads"), "'cpu' is not one device"),
        (("--devices", "threads+"), "is not one device"),
        (("--set", "k=21"), "no selected workload has the parameter 'k'; it belongs to kmers"),
        (("--workloads", "kmers", "--set", "k"), "is not NAME=LIST"),
        (("--workloads", "kmers", "--set", "k=33"), "from 1 to 32, not '33'"),
        (("--workloads", "kmers", "--set", "k=5,"), "from 1 to 32, not ''"),
        (("--quick", "--full"), "not allowed with"),
        (("--cache", "tepid"), "invalid choice"),
        (("--sizes", "huge"), "is not a size"),
        (("--sizes", "900T"), "of memory"),
        (("--price", "nonesuch=1"), "no device matches"),
        (("--frobnicate",), "unrecognized"),
    ],
)
def test_a_bad_selection_is_refused_before_anything_is_written(refused, tmp_path, arguments, cause):
    assert cause in refused("run", *arguments, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
