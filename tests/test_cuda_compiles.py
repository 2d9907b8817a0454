"""NVRTC needs no GPU."""

import re

import pytest

from bench._backends.base import CompileError
from bench._backends.device import Device, ZeroCopy
from bench._measure.probes import arithmetic_probes, memory_probes
from bench._workloads.registry import WORKLOADS, workload_of
from bench._workloads.sources import read_source

import made_up
from support import CHECKOUT

pytest.importorskip("cuda.bindings.nvrtc")
from bench._backends import nvrtc

CARD = Device(made_up.DEVICES[3], "", 0, ZeroCopy("pinned"))
PROBES = [spec for *_, spec in (*memory_probes(CARD), *arithmetic_probes(CARD))]
KERNELS = [(spec.source, spec.function, spec.geometry) for spec in PROBES] + [
    (name, f"{name}_{variant}", shapes.gpu)
    for name in WORKLOADS
    for variant, shapes in workload_of(name).variants.items()
]


@pytest.mark.parametrize(("source", "function", "geometry"), KERNELS)
@pytest.mark.parametrize("pick", [min, max])
def test_each_kernel_compiles_for_the_oldest_and_newest_card(source, function, geometry, pick):
    capability = pick(nvrtc.architectures())
    image = nvrtc.compile_image(read_source("cuda", source), source, geometry.options(), capability)
    assert image.startswith(b"\x7fELF")
    assert function.encode() in image


def test_no_kernel_is_left_out_of_that():
    text = "".join(path.read_text() for path in (CHECKOUT / "kernels" / "cuda").glob("*.cu"))
    found = re.findall(r"(?:__global__ void |PROBE\()(\w+_\w+)", text)
    assert set(found) == {function for _, function, _ in KERNELS}


def test_a_card_newer_than_the_compiler_gets_ptx():
    image = nvrtc.compile_image('extern "C" __global__ void k() {}', "k.cu", [], 990)
    assert b".entry k" in image


def test_an_error_names_the_file_and_line():
    with pytest.raises(CompileError, match=r"k\.cu\(2\)"):
        nvrtc.compile_image("\nnonsense;", "k.cu", [], 90)
