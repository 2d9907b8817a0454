import gzip
import os
import random
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pytest
from Bio.Seq import reverse_complement

from bench._cli import answers, apply
from bench._cli.main import main
from bench._inputs.files import read_records

from support import CHECKOUT, bench, inventory, public_data

DEVICES = [device.info.id for device in inventory().devices]


def last_column(output):
    return [line.split("\t")[2] for line in output.splitlines()]


@pytest.mark.parametrize(
    ("row", "option", "numbers", "expected"),
    [
        ("A--CG-T", "--positions", "1,2,3,4", ["1", "4", "5", "7"]),
        ("~~~~A-C~", "--positions", "1,2", ["5", "7"]),
        ("~~~~A-C~", "--columns", "4,5,8", ["-", "1", "-"]),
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


def test_hmmer_pads_a_fragment_with_gaps(cli, file_with):
    path = file_with("# STOCKHOLM 1.0\nfull ACGTACGT\nfrag ~~~~A-C~\n//\n")
    output = cli("apply", "gapmap", path, "--record", "frag", "--positions", "1,2")[1]
    assert last_column(output) == ["5", "7"]


@pytest.mark.parametrize(
    "rows", ["ACGT Acc-GT", "ACGT ACggGT", "acACGT A-GT", "ACGT AcC-T ACGT A", "AC Ac- GGT GtG-"]
)
def test_rows_with_insertions_have_no_columns_but_a_complement(cli, refused, file_with, rows):
    path = file_with("".join(f">r{n}\n{row}\n" for n, row in enumerate(rows.split())))
    message = refused("apply", "gapmap", path, "--record", "r1", "--positions", "1")
    assert "the rows are not aligned as they stand" in message
    turned = cli("apply", "revcomp", path)[1].split()[1::2]
    assert turned == [reverse_complement(row) for row in rows.split()]


@pytest.mark.parametrize("rows", ["ACgtAC ACGTacgta", "acgt acgtac", "ACGT ACgtA", "A..CGT Acc-GT"])
def test_masked_rows_and_a2m_with_its_dots_have_columns(cli, file_with, rows):
    path = file_with("".join(f">r{n}\n{row}\n" for n, row in enumerate(rows.split())))
    output = cli("apply", "gapmap", path, "--record", "r1", "--positions", "4")[1]
    assert last_column(output) == ["5" if "-" in rows else "4"]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (">%s\nAC\n", ["--positions", 3]),
        (">%s\nAC\n", ["--positions", 1, "--record", "b"]),
        (">%s\nA>C\n", ["--positions", 1]),
        ("@%s\nAC\n+\nI\n", ["--positions", 1]),
    ],
)
def test_a_message_gives_only_the_start_of_a_long_title(refused, file_with, content, options):
    assert len(refused("apply", "gapmap", file_with(content % ("x" * 10**6)), *options)) < 500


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


@pytest.fixture
def launches(monkeypatch):
    """Makes batches as small as they can be, and gives the length of each that ran."""
    lengths, transform = [], apply.transform

    def counted(task, row, device):
        lengths.append(len(row))
        return transform(task, row, device)

    monkeypatch.setattr(apply, "_HOST_BATCH_BYTES", answers.BATCH_UNIT)
    monkeypatch.setattr(apply, "transform", counted)
    return lengths


@pytest.fixture
def uneven(file_with):
    """Records that end before, on and after the edges of batches."""
    rng, unit = random.Random(1), answers.BATCH_UNIT
    lengths = [
        unit,
        9,
        unit - 9,
        2 * unit + 7,
        *(rng.randint(9, 130) for _ in range(999)),
        unit + 1,
    ]
    rows = {
        f"r{n}": "".join(rng.choices("ACGTacgt-", k=k - 2)) + "GA" for n, k in enumerate(lengths)
    }
    return rows, file_with("".join(f">{name}\n{row}\n" for name, row in rows.items()))


def test_short_records_share_a_launch(cli, file_with, launches):
    output = cli("apply", "revcomp", file_with(">a\nAAC\n>empty\n" * 30_000))[1]
    assert output == ">a\nGTT\n>empty\n" * 30_000
    assert launches == [answers.BATCH_UNIT, 90_000 - answers.BATCH_UNIT]


def test_reverse_complements_do_not_depend_on_the_batches(cli, launches, uneven):
    rows, path = uneven
    lines = []
    for name, row in rows.items():
        turned = reverse_complement(row)
        lines += [f">{name}", *(turned[start : start + 60] for start in range(0, len(row), 60))]
    assert cli("apply", "revcomp", path)[1].splitlines() == lines
    assert max(launches) == answers.BATCH_UNIT


def test_columns_do_not_depend_on_the_batches(cli, launches, uneven):
    rows, path = uneven
    columns = {name: [n for n, c in enumerate(row, 1) if c != "-"] for name, row in rows.items()}
    output = cli("apply", "gapmap", path, "--positions", "2")[1]
    assert output.splitlines() == [f"{name}\t2\t{found[1]}" for name, found in columns.items()]
    last = len(columns["r3"])
    output = cli("apply", "gapmap", path, "--record", "r3", "--positions", last)[1]
    assert output == f"r3\t{last}\t{len(rows['r3'])}\n"
    assert max(launches) == answers.BATCH_UNIT


def test_no_kmer_is_lost_between_batches(cli, launches, uneven):
    rows, path = uneven
    digits, lines = str.maketrans("ACGT", "0123"), []
    for name, row in rows.items():
        forward = row.upper().translate(digits)
        reverse = reverse_complement(row.upper()).translate(digits)
        for start in range(len(row) - 4):
            window = min(
                forward[start : start + 5], reverse[len(row) - start - 5 : len(row) - start]
            )
            if "-" not in window:
                lines.append(f"{name}\t{start + 1}\t{int(window, 4)}")
    assert cli("apply", "kmers", path, "-k", 5)[1].splitlines() == lines
    assert len(launches) > 5


def test_a_reader_that_leaves_stops_the_launches(launches, uneven, cli):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, redirect_stdout(pipe):
        assert cli("apply", "revcomp", uneven[1]) == (0, "", "")
    assert len(launches) == 1


def test_names_come_out_in_the_encoding_that_they_had(file_with, capsysbinary):
    assert main(["apply", "revcomp", str(file_with(b">caf\xe9 %s\nA\n>\xc3\xa9\nC\n"))]) == 0
    assert capsysbinary.readouterr().out == b">caf\xe9 %s\nT\n>\xc3\xa9\nG\n"


def test_a_position_too_large_for_any_row_is_refused(refused, file_with):
    assert "has 2 residues" in refused("apply", "gapmap", file_with("AC"), "--positions", 10**30)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_a_full_disk_gets_one_line(file_with):
    command = [sys.executable, "-m", "bench", "apply", "revcomp", file_with(">a\nAC\n")]
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(command, cwd=CHECKOUT, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "error: cannot write the output: No space left on device\n"


@pytest.mark.skipif(not os.environ.get("BENCH_TEST_HUGE"), reason="set BENCH_TEST_HUGE=1 for 4 GiB")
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
