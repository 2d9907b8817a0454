"""Intel's OpenCL runtime for CPUs, which `tox -e intel` installs beside Python."""

import json
import sys
from pathlib import Path

from checked import WORKLOADS, passed_on
from support import bench


def test_every_workload_is_right_in_every_mode():
    driver = {"OCL_ICD_VENDORS": str(Path(sys.prefix, "lib", "libintelocl.so"))}
    devices = json.loads(bench("devices", "--json", **driver).stdout)["devices"]
    (name,) = (device["id"] for device in devices if device["driver"].startswith("Intel"))
    done = bench("check", "--devices", name, "--workloads", "all", "--sizes", 100003, **driver)
    assert passed_on(name, done) == WORKLOADS
    assert "did not pass" not in done.stdout
