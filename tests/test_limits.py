"""Past each limit of docs/reference/limits.md there is a refusal, in little memory and time."""

import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from bench._units import GIB, MIB
from bench._workloads.scaffold import write_workload

from support import CHECKOUT, STORED, edit

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")

CAPPED = """
import contextlib, io, json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from bench._cli.main import main
from bench._plan import discovery
from bench._run import lifecycle
lifecycle.discover = lambda: discovery.Inventory(discovery.host_devices(), ())
for words in json.load(sys.stdin):
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        print(json.dumps([main(words), errors.getvalue()]))
"""
RESULTS = STORED / "format-3.json"


def numbers(count):
    return ",".join(map(str, range(1, count + 1)))


CALLS = {
    "large results": ("compare large.json large.json", "larger than the 256 MiB"),
    "endless results": ("run --like /dev/zero", "larger than the 256 MiB"),
    "a huge count": ("compare count.json count.json", "damaged (Expected `int`, got `str` - at"),
    "a huge clock rate": ("compare rate.json rate.json", "conditions.cpu_mhz"),
    "a large template": ("run --template large.json", "no file of at most 1 GiB"),
    "an endless template": ("run --template /dev/zero", "no file of at most 1 GiB"),
    "a template that swells": ("run --template swells.pptx", "unpacks to over 1 GiB"),
    "a large function": ("ask large.py:f", "larger than the 32 MiB"),
    "a large kernel": ("check --workloads large", "larger than the 32 MiB"),
    "headers that double": ("check --workloads doubling", "includes in kernel.cl"),
    "deep headers": ("check --workloads deep", "101 levels of headers"),
    "a large array": ("ask f.py:f large.npy", "reading its 8 GiB needs at least 16 GiB"),
    "an array that claims much": ("ask f.py:f claims.npy", "claims.npy: it is cut short"),
    "an array's damaged header": ("ask f.py:f header.npy", "no array of numbers"),
    "a long sum": ("ask f.py:f 1" + "+1" * 50_000, "neither a number nor"),
    "large sequences": ("apply revcomp large.npy", "reading its 8 GiB needs"),
    "a wide matrix": ("check --input wide.mtx", "2 × 100,000,000 matrix of line 2 needs"),
    "a long title": ("apply gapmap title.fa --positions 9", "xxx...' has 2 residues"),
    "a huge size": ("check --sizes 1024T", "under 1,024 TiB"),
    "many sizes": (f"check --sizes {numbers(101)}", "101 sizes, and the limit is 100"),
    "many values": (
        f"check --workloads spmv,neuron --set iterations={numbers(10_000)}",
        "10,003 combinations",
    ),
    "a long label": ("run --label " + "x" * 201, "201 letters"),
    "a long name": ("run --out " + "x" * 5000, "xxx... File name too long"),
    "an unknown home": ("check --workloads ~no-such-user/gc", "unknown workload"),
}


def sparse(path, size):
    with path.open("ab") as file:
        file.truncate(size)


def with_headers(folder, count, includes):
    write_workload(folder)
    edit(folder / "kernel.cl", "__kernel", '#include "0.h"\n__kernel')
    for number in range(count):
        (folder / f"{number}.h").write_text(f'#include "{number + 1}.h"\n' * includes)


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, size in {"large.json": 2 * GIB, "large.py": 33 * MIB, "large.npy": 8 * GIB}.items():
        sparse(folder / name, size)
    stored = json.loads(RESULTS.read_bytes())
    (folder / "count.json").write_text(json.dumps(stored | {"planned_cases": 10**400}))
    stored["measurements"][0]["conditions"] = {"cpu_mhz": 1234.5}
    (folder / "rate.json").write_text(json.dumps(stored).replace("1234.5}", "1e999}"))
    with zipfile.ZipFile(folder / "swells.pptx", "w") as deck:
        deck.writestr("part", "")
        deck.getinfo("part").file_size = 2 * GIB - 1
    write_workload(folder / "large")
    sparse(folder / "large/kernel.cl", 33 * MIB)
    with_headers(folder / "doubling", 40, includes=2)
    with_headers(folder / "deep", 101, includes=1)
    (folder / "f.py").write_text("def f(x): return x")
    with (folder / "claims.npy").open("wb") as file:
        header = {"descr": "f8", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(file, header)
    (folder / "header.npy").write_bytes(b"\x93NUMPY\x01\x00\x10\x00{'descr': ((((( \n")
    banner = "%%MatrixMarket matrix coordinate real general"
    (folder / "wide.mtx").write_text(f"{banner}\n2 100000000 1\n1 1 1\n")
    (folder / "title.fa").write_text(f">{'x' * 10 * MIB}\nAC\n")

    done = subprocess.run(
        [sys.executable, "-c", CAPPED],
        input=json.dumps([words.split() for words, _ in CALLS.values()]),
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(CHECKOUT), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return dict(zip(CALLS, map(json.loads, done.stdout.splitlines()), strict=True))


@pytest.mark.parametrize("name", CALLS)
def test_an_input_past_its_limit_gets_one_short_line(answers, name):
    status, message = answers[name]
    assert (status, message.count("\n")) == (2, 1)
    assert CALLS[name][1] in message
    assert len(message) < 500
