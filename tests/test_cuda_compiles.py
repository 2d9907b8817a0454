"""NVRTC needs no GPU."""

import re
import shutil

import pytest

from bench._backends.device import Device, Driver, Features, ZeroCopy
from bench._backends.programs import LaunchError
from bench._errors import CompileError
from bench._measure.device_context import kernel_spec
from bench._measure.probes import arithmetic_probes, memory_probes

import made_up
from support import CHECKOUT, FLOAT_TASKS, task_named

pytest.importorskip("cuda.bindings.nvrtc")
from bench._backends import nvrtc

CARD = Device(made_up.DEVICES[3], Driver("", "cuda"), Features(0, ZeroCopy("pinned")))
PROBES = [spec for *_, spec in (*memory_probes(CARD), *arithmetic_probes(CARD))]
TASKS = map(task_named, ["gapmap", "revcomp", "kmers", *FLOAT_TASKS])
KERNELS = PROBES + [kernel_spec(each, "gpu") for task in TASKS for each in task.kernels.values()]


@pytest.mark.parametrize("spec", KERNELS, ids=lambda spec: spec.function)
@pytest.mark.parametrize("pick", [min, max])
def test_each_kernel_compiles_for_the_oldest_and_newest_card(spec, pick):
    source, capability = spec.sources["cuda"], pick(nvrtc.architectures())
    image = nvrtc.compile_image(source.text, source.file_name, spec.config.options(), capability)
    assert image.startswith(b"\x7fELF")
    assert spec.function.encode() in image


def test_no_kernel_is_left_out_of_that():
    text = "".join(path.read_text() for path in (CHECKOUT / "kernels" / "cuda").glob("*.cu"))
    found = re.findall(r"\b((?:probe|[a-z]+(?=_(?:naive|tuned|texture)))_\w+)[(),]", text)
    assert set(found) == {spec.function for spec in KERNELS}


def test_a_build_that_flushes_subnormals_is_not_taken_for_the_plain_one():
    """With a driver loaded, NVRTC's cache would give the first image twice."""
    spec = kernel_spec(task_named("neuron").kernels["tuned"], "gpu")
    plain, flushing = (
        nvrtc.compile_image(spec.sources["cuda"].text, "k.cu", spec.config.options() + more, 90)
        for more in ([], nvrtc.flushing_options())
    )
    assert len(flushing) < len(plain)


def test_the_template_compiles():
    text = (CHECKOUT / "bench/_workloads/template/kernel.cu.in").read_text()
    assert b"count_gc" in nvrtc.compile_image(text, "kernel.cu", [], 90)


def test_a_texture_is_described_in_terms_that_the_bindings_accept():
    from bench._backends.cuda_texture import descriptions

    resource, _ = descriptions(4096, 100)  # In cuda-bindings 12.9.0, a part does not hold it.
    linear = resource.res.linear
    assert (int(linear.devPtr), linear.sizeInBytes, linear.numChannels) == (4096, 100, 1)


def test_a_card_newer_than_the_compiler_gets_ptx():
    image = nvrtc.compile_image('extern "C" __global__ void k() {}', "k.cu", [], 990)
    assert b".entry k" in image


def test_an_error_names_the_file_and_line():
    with pytest.raises(CompileError, match=r"k\.cu\(2\)"):
        nvrtc.compile_image("\nnonsense;", "k.cu", [], 90)


@pytest.mark.parametrize(
    ("header", "statement"),
    [
        ("cuda_fp16.h", "*x = __half2float(__float2half(*x))"),
        ("cooperative_groups.h", "cooperative_groups::this_thread_block().sync()"),
        ("cuda/std/limits", "*x = cuda::std::numeric_limits<float>::max()"),
        ("cub/cub.cuh", "*x = cub::BlockReduce<float, 128>().Sum(*x)"),
        ("mma.h", "nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sum"),
    ],
)
def test_nvidias_headers_compile_without_nvcc(monkeypatch, header, statement):
    pytest.importorskip("nvidia.cuda_cccl", reason="it needs the headers of the extra `cuda`")
    monkeypatch.setenv("PATH", "")
    source = f"#include <{header}>\n__global__ void use(float *x) {{ {statement}; }}"
    image, lowered = nvrtc.compile_as_written(source, "use.cu", [], 90, ["use"])
    assert lowered["use"] in image


def test_the_options_of_a_makefile_need_no_nvcc(monkeypatch):
    monkeypatch.setenv("PATH", "")
    source = "__global__ void fill(int *x) { *x = VALUE; }"
    image, lowered = nvrtc.compile_as_written(source, "k.cu", ["-O3", "-DVALUE=1"], 90, ["fill"])
    assert lowered["fill"] in image


WITH_HOST_CODE = """#line 1 "app.cu"
#include <vector>
__constant__ float weights[9];
template <class T, int N> __global__ void fill(T *x) { x[0] = N + weights[0]; }
static __global__ void clear(float *x) { x[0] = 0; }
int main() { std::vector<int> unused; clear<<<1, 1>>>(nullptr); }
"""


def test_host_code_without_nvcc_is_told_what_it_takes(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(CompileError, match=r"app\.cu\(1\).*vector.*host code takes nvcc"):
        nvrtc.compile_as_written(WITH_HOST_CODE, "app.cu", [], 90, ["clear"])


@pytest.mark.skipif(not shutil.which("nvcc"), reason="it needs nvcc")
def test_kernels_beside_host_code_are_built_by_nvcc():
    names = ["clear", "fill<float, 256>", "&weights"]
    image, lowered = nvrtc.compile_as_written(WITH_HOST_CODE, "app.cu", ["-DA=1"], 90, names)
    assert [lowered[name] for name in names[1:]] == [b"_Z4fillIfLi256EEvPT_", b"weights"]
    assert image.startswith(b"\x7fELF")
    assert all(name in image for name in lowered.values())
    with pytest.raises(LaunchError, match=r"no kernel or symbol named fil$"):
        nvrtc.compile_as_written(WITH_HOST_CODE, "app.cu", [], 90, ["fil"])
    with pytest.raises(CompileError, match=r"app\.cu\(4\): error.*y"):
        nvrtc.compile_as_written(WITH_HOST_CODE.replace("x[0] = 0", "y = 0"), "app.cu", [], 90, [])
