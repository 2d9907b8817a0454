import gzip
import io
import sys

import numpy as np
import pytest

from bench._errors import UsageError
from bench._inputs.records import Records
from bench._inputs.rows import edge_rows, generate_row, repeat_into
from bench._units import MIB, parse_size


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b">only a title\n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a text file"),
        (b"name,sequence\na,ACGT\n", "line 2 has ','"),
        (gzip.compress(b">a\n" + b"ACGT" * 99)[:-12], "cut short"),
        (b">a\nACGT>b\nAC\n", "'>' inside its sequence"),
        (">a\nAC\u00a0GT\n".encode(), "0xc2 in column 3"),
        (b"a\ns x 0 9 + 20 ACGT", "line 2 declares 9 residues and holds 4"),
        (b"a\ns x 0 9\n", "line 2 is not a whole MAF row"),
        (b"@a\nAC\n+\nII\n@b\nAC\n+\nI", "FASTQ record 2 is damaged or cut short"),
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


def pipe_in(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


def test_a_dash_reads_standard_input_and_errors_name_it(cli, refused, monkeypatch):
    pipe_in(monkeypatch, gzip.compress(b"@a\nAAC\n+\nIII\n"))
    assert cli("apply", "revcomp", "-") == (0, ">a\nGTT\n", "")
    pipe_in(monkeypatch, b">a\nAC>b\n")
    assert "standard input: line 2" in refused("check", "--input", "-")
    pipe_in(monkeypatch, b"")
    assert "standard input is empty" in refused("apply", "revcomp", "-")
    monkeypatch.setattr(sys, "stdin", None)
    assert "standard input: it is closed" in refused("apply", "revcomp", "-")


@pytest.mark.parametrize("separator", [b"", b"N", b"xy"])
@pytest.mark.parametrize("lengths", [(0, 2, 0), (MIB, 0, MIB), (MIB - 1, 2, 2 * MIB)])
def test_a_separator_follows_every_record(separator, lengths):
    rows = [generate_row(1, 9999).tobytes().ljust(length, b"A")[:length] for length in lengths]
    ended = Records.join(("", row) for row in rows).ended_by(separator)
    assert ended.tobytes() == separator.join([*rows, b""])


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


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (">a\nSequence unavailable\n>b\nACGT\n", "line 2 ('Sequence unavailable') has words"),
        ("A\tACGTACGT\nB\tACGTACGT\n", "or a name beside its sequence"),
        ("cat\tACGT\ntag\tTTGG\n", "or a name beside its sequence"),
        ("mkvlaagiveqw\nMKVLAAGIVEQW\n", "may be a title or sequence"),
        (">a\nACGT\n--\n>b\nACGTAC\n", "line 3 ('--') may be a separator"),
        ("CLUSTAL W\n\na ACGT\nb ACGT\na TTTT\nb GGGG\n", "repeats all of its names"),
    ],
)
def test_what_may_not_be_sequence_is_never_taken_for_it(refused, file_with, content, cause):
    assert cause in refused("apply", "revcomp", file_with(content))


def test_a_protein_in_blocks_and_a_row_that_ends_in_two_gaps_are_read(cli, file_with):
    content = ">a\nMKVLAAGIVE QWMKVLAAGI VE\n>b\nMKVLAAGIVEQWMKVLAAGI\n--\n"
    status, output, _ = cli("apply", "gapmap", file_with(content), "--columns", "22")
    assert (status, output) == (0, "a\t22\t22\nb\t22\t-\n")
