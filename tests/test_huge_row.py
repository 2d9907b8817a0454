"""A row of 5 GiB, with more than 2³² residues. It takes minutes and 16 GiB of free memory."""

import os
import subprocess
import sys

import pytest
from Bio.Seq import reverse_complement

from bench._inputs.rows import generate_genome
from bench._units import GIB

from support import CHECKOUT, bench, inventory

pytestmark = pytest.mark.skipif(
    not os.environ.get("BENCH_TEST_HUGE"), reason="set BENCH_TEST_HUGE=1 for a row of 5 GiB"
)
DEVICES = [device.info.id for device in inventory().devices if device.info.id != "python"]

# Its length is a multiple of no block, so that an offset that wraps reads other bytes.
PERIOD = generate_genome(1, 60 * 100_003 - 2).tobytes() + b"-C"
REPEATS = 5 * GIB // len(PERIOD) + 1


@pytest.fixture(scope="module")
def row(tmp_path_factory):
    path = tmp_path_factory.mktemp("huge") / "row.fa"
    with path.open("wb") as file:
        file.writelines([b">a\n", *[PERIOD] * REPEATS])
    yield path
    path.unlink()


@pytest.mark.parametrize("device", DEVICES)
def test_positions_past_32_bits_find_their_columns(row, device):
    residues = len(PERIOD) - 1
    positions = [1, 2**31 + 1, 2**32, 2**32 + 1, REPEATS * residues]
    asked = ",".join(map(str, positions))
    done = bench("apply", "gapmap", row, "--positions", asked, "--device", device)
    assert done.stdout == "".join(f"a\t{n}\t{n + n // residues}\n" for n in positions), done.stderr


@pytest.mark.parametrize("device", DEVICES)
def test_every_byte_of_the_reverse_complement_is_right(row, device):
    turned = reverse_complement(PERIOD.decode()).encode()
    lines = b"".join(turned[start : start + 60] + b"\n" for start in range(0, len(turned), 60))
    command = [sys.executable, "-m", "bench", "apply", "revcomp", row, "--device", device]
    with subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b">a\n"
        wrong = [n for n in range(REPEATS) if process.stdout.read(len(lines)) != lines]
        assert (wrong, process.stdout.read(1), process.wait()) == ([], b"", 0)


@pytest.mark.parametrize("device", DEVICES)
def test_every_mode_that_can_take_the_whole_row_counts_it_right(file_with, device):
    """`apply` hands a device batches, and `check` all of it."""
    selection = "--workloads", "gapmap", "--sizes", "5G", "--devices", device
    done = bench("check", *selection, "--input", file_with(b">a\n" + PERIOD), COLUMNS="200")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "edges, 5 GiB" in done.stdout
