import json
import sys
from dataclasses import replace

import pytest

from bench._backends.device import Device, PciAddress, ZeroCopy
from bench._backends.opencl_traits import Properties, kind_of, zero_copy_of
from bench._errors import UsageError
from bench._results.model import Selection
from bench._run.discovery import Inventory, name_devices, without_duplicates
from bench._run.plan import blank_measurement, make_plan
from bench._run.selection import select_devices
from bench._units import GIB, KIB, MIB

import made_up
from support import bench, inventory, opencl_cpu

AMD = "AMD Accelerated Parallel Processing", "Advanced Micro Devices, Inc."
INTEL = "Intel(R) OpenCL Graphics", "Intel(R) Corporation"
POCL = "Portable Computing Language", "GenuineIntel"


def as_device(info):
    zero_copy = {"opencl:0": ZeroCopy(None, "it copies"), "cuda:0": ZeroCopy("pinned")}
    route = zero_copy.get(info.id, ZeroCopy("ordinary"))
    return Device(info, "", 2 * GIB, route, has_buffers=":" in info.id, index=(0, 0))


LAPTOP = Inventory(tuple(map(as_device, made_up.DEVICES)), ())


def plan_for(free_memory=64 * GIB, input_bytes=None, usual=(), **selection):
    return make_plan(Selection(**selection), LAPTOP, input_bytes, free_memory, True, usual)


# The first two were read from real drivers, and the rest follow public clinfo listings.
@pytest.mark.parametrize(
    ("properties", "kind", "starts_in"),
    [
        (("NVIDIA CUDA", "NVIDIA Corporation", "NVIDIA H100 80GB HBM3", False, False), "gpu", None),
        ((*POCL, "cpu-skylake-avx512-Intel(R) Xeon(R) Processor", True, True), "cpu", "ordinary"),
        ((*AMD, "gfx1103", False, True), "apu", "ordinary"),
        ((*AMD, "gfx90c:xnack-", False, False), "apu", "ordinary"),
        ((*AMD, "gfx1100", False, False), "gpu", "pinned"),
        ((*INTEL, "Intel(R) Iris(R) Xe Graphics", False, True), "apu", "ordinary"),
        ((*INTEL, "Intel(R) Arc(TM) A770 Graphics", False, False), "gpu", None),
        (("Apple", "Apple", "Apple M1 Pro", False, True), "apu", "ordinary"),
        (("ARM Platform", "ARM", "Mali-G610 MC6 r0p0", False, True), "apu", "pinned"),
        (("Unknown", "Unknown", "Refuses the query", False, None), "gpu", None),
    ],
)
def test_kind_and_zero_copy_follow_from_a_devices_properties(properties, kind, starts_in):
    recorded = Properties(*properties)
    assert (kind_of(recorded), zero_copy_of(recorded).starts_in) == (kind, starts_in)
    assert bool(zero_copy_of(recorded).why_not) == (starts_in is None)


def test_a_driver_registered_twice_is_listed_once_but_twin_cards_stay():
    card = LAPTOP.devices[4]
    twins = [replace(card, index=(0, number)) for number in (0, 1)]
    again = [replace(twin, driver_library="the same under another name") for twin in twins]
    assert without_duplicates(twins + again) == twins


@pytest.mark.parametrize("slot", [6, 6 << 3])
def test_cuda_and_opencl_know_the_same_card_by_its_address(slot):
    cuda = [replace(LAPTOP.devices[3], pci=PciAddress(0, bus, 6)) for bus in (1, 2)]
    opencl = [replace(LAPTOP.devices[4], pci=PciAddress(0, 2, slot)), *LAPTOP.devices[5:]]
    hardware = [device.info.hardware for device in name_devices(cuda, opencl)]
    assert hardware == ["cuda:0", "cuda:1", "cuda:1", "opencl:1", "host"]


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


def test_the_default_plan_grows_to_a_gibibyte_only_with_a_gpu():
    small = (4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB)
    assert plan_for(devices=("cpu",)).sizes == small
    assert plan_for().sizes == (*small, GIB)
    assert {case.size_bytes for case in plan_for().cases if case.variant == "naive"} == {GIB}


def test_a_files_own_size_is_measured_unless_sizes_are_given():
    assert 1234 in plan_for(input_bytes=1234).sizes
    assert plan_for(input_bytes=1234, usual=(MIB,)).sizes == (1234, MIB)
    assert plan_for(input_bytes=1234, sizes=(MIB,)).sizes == (MIB,)


def test_a_size_that_does_not_fit_is_refused_if_asked_for_and_else_left_out():
    with pytest.raises(UsageError, match="1 GiB of input needs 7 GiB of memory, and 4 GiB is free"):
        plan_for(4 * GIB, sizes=(GIB,))
    for plan in plan_for(4 * GIB), plan_for(4 * GIB, usual=(MIB, GIB)):
        assert GIB not in plan.sizes
        assert "Left out: 1 GiB" in plan.notes[0]


def test_false_zero_copy_is_unsupported_and_an_oversized_buffer_is_skipped():
    plan = plan_for(devices=("opencl:0",), sizes=(MIB, 3 * GIB), workloads=("gapmap",))
    blanks = [blank_measurement(case, plan.device_of(case)) for case in plan.cases]
    found = {(b.case.mode, b.case.size_bytes): b for b in blanks if b.case.device == "opencl:0"}
    assert (found["zero-copy", MIB].status, found["zero-copy", MIB].reason) == (
        "unsupported",
        "it copies",
    )
    assert found["pinned", 3 * GIB].reason == "the device's largest buffer is 2 GiB"
    assert found["pinned", MIB].status == "ok"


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
        (("--sizes", "huge"), "is not a size"),
        (("--sizes", "900T"), "of memory"),
        (("--price", "nonesuch=1"), "no device matches"),
        (("--frobnicate",), "unrecognized"),
    ],
)
def test_a_bad_selection_is_refused_before_anything_is_written(refused, tmp_path, arguments, cause):
    assert cause in refused("run", *arguments, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="drivers are registered in files on Linux")
def test_a_duplicated_driver_and_a_dangling_one_leave_the_healthy_device(tmp_path):
    library = opencl_cpu().driver_library
    for name, content in {"a": library, "b": library, "c": "libnonesuch.so"}.items():
        (tmp_path / f"{name}.icd").write_text(content)
    listing = json.loads(bench("devices", "--json", OCL_ICD_VENDORS=str(tmp_path)).stdout)
    drivers = [device["driver"] for device in listing["devices"]]
    assert drivers.count(opencl_cpu().info.driver) == 1
    assert any("libnonesuch.so gave no device" in gap["reason"] for gap in listing["missing"])
