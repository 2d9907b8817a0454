"""Mesa's rusticl on its software renderer, as a CPU and posing as an integrated GPU.

It is the system's, or the library that BENCH_TEST_RUSTICL names. Its times mean nothing.
"""

import json
import os
from functools import cache

import pptx
import pytest

from checked import WORKLOADS, passed_on
from support import bench, read_csv

AS_CPU = {
    "OCL_ICD_VENDORS": os.environ.get("BENCH_TEST_RUSTICL", "libRusticlOpenCL.so.1"),
    "RUSTICL_ENABLE": "llvmpipe",
}
AS_APU = AS_CPU | {"RUSTICL_DEVICE_TYPE": "gpu"}
CHECK = "check", "--devices", "llvmpipe", "--sizes", 100003


@cache
def cpu_device():
    listing = json.loads(bench("devices", "--json", **AS_CPU).stdout)
    (device,) = (each for each in listing["devices"] if each["driver"].startswith("rusticl"))
    return device


def test_an_apu_is_found_timed_without_copies_and_judged_up_to_the_slides(tmp_path):
    # Emptying its caches would take this device seconds for each sample.
    run = "run", "--quick", "--cache", "warm", "--workloads", "gapmap", "--sizes", "64K"
    cases = "--devices", "apu,serial", "--modes", "host,zero-copy,pageable", "--variants", "tuned"
    done = bench(*run, *cases, "--out", tmp_path, **AS_APU)
    assert done.returncode == 0, done.stdout + done.stderr

    rows = read_csv(tmp_path / "results.csv")
    rows = {row["mode"]: row for row in rows if "llvmpipe" in row["device_name"]}
    assert {(row["kind"], row["status"]) for row in rows.values()} == {("apu", "ok")}
    assert float(rows["pageable"]["upload_s"]) > 0
    assert rows["zero-copy"]["upload_s"] == rows["zero-copy"]["download_s"] == ""
    assert float(rows["zero-copy"]["kernel_efficiency"]) > 0
    assert "No GPU or APU" not in done.stdout
    assert "llvmpipe APU" in " ".join(done.stdout.split())
    titles = (slide.shapes.title for slide in pptx.Presentation(tmp_path / "slides.pptx").slides)
    assert any("APU" in title.text for title in titles if title)


@pytest.mark.slow
def test_every_workload_is_right_on_an_apu_in_every_mode():
    done = bench(*CHECK, "--workloads", "all", **AS_APU)
    assert passed_on("opencl:0", done) == WORKLOADS


@pytest.mark.slow
@pytest.mark.parametrize("workload", sorted(WORKLOADS))
def test_a_workload_is_right_on_the_cpu_device(workload, request):
    assert cpu_device()["kind"] == "cpu"
    faults = {
        "matmul": "Mesa 22 ends a work-item's loops after 65,535 turns",
        "spmv": "Mesa 22 lays no image over a buffer of host memory",
    }
    if workload in faults and cpu_device()["driver"].startswith("rusticl 22."):
        request.applymarker(pytest.mark.xfail(reason=faults[workload], strict=True))
    done = bench(*CHECK, "--workloads", workload, "--modes", "zero-copy", **AS_CPU)
    assert passed_on("opencl:0", done) == {workload}
