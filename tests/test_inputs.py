import bz2
import gzip
import lzma

import numpy as np
import pytest
from Bio import AlignIO, SeqIO

from bench._errors import UsageError
from bench._inputs.files import read_records
from bench._inputs.rows import edge_rows, generate_row, repeat_into
from bench._units import parse_size

from support import public_data


def sequences(path):
    records = read_records(path)
    return [(r.name, records.row[r.start : r.stop].tobytes().decode()) for r in records]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b">a\r\nAC\r\nGT\r\n", id="CRLF"),
        pytest.param(b">a\rAC\rGT\r", id="CR"),
        pytest.param(b"\xef\xbb\xbf>a\nACGT\n", id="byte-order mark"),
        pytest.param(">a\nACGT\n".encode("utf-16"), id="UTF-16"),
        pytest.param(b"\n; comment\n>a title\n\nAC  \n;more\n GT", id="blanks and comments"),
        pytest.param(gzip.compress(b">a\nACGT\n"), id="gzip"),
        pytest.param(bz2.compress(b">a\nACGT\n"), id="bzip2"),
        pytest.param(lzma.compress(b">a\nACGT\n"), id="xz"),
        pytest.param(b"##maf version=1\na score=0\ns\ta 0 4 + 9\tACGT\ni a N 0 C 0\n", id="MAF"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(file_with, content):
    assert sequences(file_with(content)) == [("a", "ACGT")]


def test_every_member_of_a_gzip_file_is_read(file_with):
    path = file_with(gzip.compress(b">a\nAC\n") + gzip.compress(b">b\nGT\n"))
    assert sequences(path) == [("a", "AC"), ("b", "GT")]


def test_a_maf_file_with_tabs_gives_biopythons_rows():
    path = public_data("vertebrates_chr16.maf")
    found = sequences(path)
    assert (len(found), sum(len(row) for _, row in found)) == (5680, 216_478)
    with path.open() as file:
        blocks = AlignIO.parse(file, "maf")
        assert found == [(record.id, str(record.seq)) for block in blocks for record in block]


def test_a_genome_gives_biopythons_sequence():
    path = public_data("lambda_NC_001416.fa")
    with path.open() as file:
        assert sequences(path) == [(r.id, str(r.seq)) for r in SeqIO.parse(file, "fasta")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b">only a title\n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a text file"),
        (b"name,sequence\na,ACGT\n", "line 1 ('name,sequence') starts none"),
        (gzip.compress(b">a\n" + b"ACGT" * 99)[:-12], "cut short"),
        (b">a\nACGT>b\nAC\n", "'>' inside its sequence"),
        (">a\nAC\u00a0GT\n".encode(), "0xc2 in column 3"),
        (b"a\ns x 0 9 + 20 ACGT", "line 2 declares 9 residues and holds 4"),
        (b"a\ns x 0 9\n", "line 2 is not a whole MAF row"),
    ],
)
@pytest.mark.parametrize(
    "command", [("apply", "revcomp"), ("run", "--input"), ("check", "--input")]
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(
    refused, file_with, command, content, cause
):
    path = file_with(content)
    message = refused(*command, path)
    assert str(path) in message
    assert cause in message


def test_a_missing_file_and_a_folder_are_refused(refused, tmp_path):
    assert "No such file" in refused("run", "--input", tmp_path / "absent")
    assert "cannot read" in refused("apply", "revcomp", tmp_path)


def test_generated_rows_are_seeded_and_have_runs_of_gaps():
    row = generate_row(1)
    gaps = row == ord("-")
    assert np.array_equal(row, generate_row(1))
    assert not np.array_equal(row, generate_row(2))
    assert 0.1 < gaps.mean() < 0.3
    assert b"-" * 500 in row.tobytes()


@pytest.mark.parametrize(("size", "expected"), [(2, b"AC"), (8, b"ACGACGAC")])
def test_a_pattern_is_repeated_or_cut(size, expected):
    target = np.zeros(size, np.uint8)
    repeat_into(target, np.frombuffer(b"ACG", np.uint8))
    assert target.tobytes() == expected


def test_edge_rows_surround_each_width_and_hold_every_byte():
    rows = list(edge_rows([16, 4096], seed=1))
    assert {0, 1, 15, 16, 17, 4095, 4096, 4097} <= {len(row) for row in rows}
    assert any(len(np.unique(row)) == 256 for row in rows)


def test_sizes_count_in_powers_of_1024():
    assert [parse_size(text) for text in ("7", "4K", "1.5m", "2GiB")] == [7, 4096, 3 << 19, 1 << 31]


@pytest.mark.parametrize("text", ["0", "-1", "4X", "K", "1e3", ""])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(UsageError, match="is not a size"):
        parse_size(text)
