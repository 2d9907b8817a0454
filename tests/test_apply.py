import gzip
import subprocess
import sys

import numpy as np
import pytest
from Bio.Seq import reverse_complement

from bench import _machine
from bench._inputs.files import read_records
from bench._units import GIB

from support import CHECKOUT, bench, inventory, public_data

DEVICES = [device.info.id for device in inventory().devices]


def last_column(output):
    return [line.split("\t")[2] for line in output.splitlines()]


@pytest.mark.parametrize(
    ("row", "option", "numbers", "expected"),
    [
        ("A--CG-T", "--positions", "1,2,3,4", ["1", "4", "5", "7"]),
        ("A--CG-T", "--columns", "2,4", ["-", "2"]),
        ("-" * 300 + "A.C", "--positions", "1,2", ["301", "303"]),
        ("A" + "-" * 9000 + "C", "--positions", "2,1", ["9002", "1"]),
        ("A" * 4096 + "-C", "--columns", "4096,4097,4098", ["4096", "-", "4097"]),
    ],
)
def test_positions_map_through_gaps(cli, file_with, row, option, numbers, expected):
    status, output, _ = cli("apply", "gapmap", file_with(f">a\n{row}\n"), option, numbers)
    assert (status, last_column(output)) == (0, expected)


@pytest.mark.parametrize(
    ("row", "expected"),
    [("ASWK", "MWST"), ("AAcg", "cgTT"), ("AACU", "AGTT"), ("A-c.*", "*.g-T")],
)
def test_the_reverse_complement_keeps_case_and_gaps(cli, file_with, row, expected):
    assert cli("apply", "revcomp", file_with(f">a b\n{row}\n")) == (0, f">a b\n{expected}\n", "")


@pytest.mark.parametrize("device", DEVICES)
def test_every_device_answers_record_by_record(cli, file_with, device):
    path = file_with(">a\nA--CG-T\n>b title\n--GGa\n")
    mapped = cli("apply", "gapmap", path, "--positions", "2", "--device", device)
    assert mapped == (0, "a\t2\t4\nb\t2\t4\n", "")
    turned = cli("apply", "revcomp", path, "--device", device)
    assert turned == (0, ">a\nA-CG--T\n>b title\ntCC--\n", "")


def test_one_record_can_be_picked(cli, refused, file_with):
    path = file_with(">a\nAC\n>b title\n-GT\n>empty\n")
    assert cli("apply", "gapmap", path, "--record", "b", "--positions", "1")[1] == "b\t1\t2\n"
    assert cli("apply", "revcomp", path, "--record", "empty") == (0, ">empty\n", "")
    assert "no record named 'c'" in refused("apply", "revcomp", path, "--record", "c")


def test_a_residue_past_the_end_names_the_record_and_its_residues(refused, file_with):
    path = file_with(">long\nACGT\n>short\nA--C\n")
    assert "'short' has 2 residues" in refused("apply", "gapmap", path, "--positions", "3")
    assert "'long' has 4 columns" in refused("apply", "gapmap", path, "--columns", "5")


@pytest.mark.parametrize("numbers", ["0", "-1", "1.5", "a", ""])
def test_positions_count_from_one(refused, file_with, numbers):
    path = file_with(">a\nAC\n")
    assert "counted from 1" in refused("apply", "gapmap", path, f"--positions={numbers}")


def test_a_real_alignment_agrees_with_a_plain_scan_and_with_biopython(cli):
    path = public_data("vertebrates_chr16.maf")
    records = read_records(path)
    rows = [records.row[record.start : record.stop] for record in records]
    first_residues = [str(np.flatnonzero(row != ord("-"))[0] + 1) for row in rows]
    assert last_column(cli("apply", "gapmap", path, "--positions", "1")[1]) == first_residues

    printed = cli("apply", "revcomp", path)[1].split(">")[1:]
    turned = [text.partition("\n")[2].replace("\n", "") for text in printed]
    assert turned == [reverse_complement(row.tobytes().decode()) for row in rows]


@pytest.mark.skipif(_machine.available_memory() < 16 * GIB, reason="it needs 16 GiB of memory")
def test_counts_pass_32_bits(file_with):
    members = [gzip.compress(b">a\n"), gzip.compress(b"A" * 2**26) * 64, gzip.compress(b"-C\n")]
    done = bench("apply", "gapmap", file_with(b"".join(members)), "--positions", 2**32 + 1)
    assert done.stdout == f"a\t{2**32 + 1}\t{2**32 + 2}\n"


def test_a_closed_pipe_ends_quietly(file_with):
    command = [sys.executable, "-m", "bench", "apply", "revcomp", file_with(">a\n" + "A" * 10**6)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=CHECKOUT, **pipes) as process:
        assert process.stdout.readline() == b">a\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
