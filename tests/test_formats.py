"""Each format, as other tools write it, as people save it, and damaged."""

import bz2
import csv
import gzip
import io
import lzma
import os
import random
import re
from contextlib import suppress

import pytest
from Bio import AlignIO, SeqIO, bgzf
from Bio.Align import MultipleSeqAlignment
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given, settings
from hypothesis import strategies as st

from bench._errors import UsageError
from bench._inputs import fasta
from bench._inputs.compression import zstd
from bench._inputs.files import read_input, read_records

from support import public_data

FUZZ_ROUNDS = int(os.environ.get("BENCH_TEST_FUZZ", 300))

ROWS = [(name, "".join(random.Random(name).choices("ACGTacgt-", k=130))) for name in ("hs", "mm")]


def written(dialect):
    rows = (
        SeqRecord(Seq(row), name, "", "", annotations={"size": len(row) - row.count("-")})
        for name, row in ROWS
    )
    return format(MultipleSeqAlignment(rows), dialect)


DIALECTS = "fasta maf clustal stockholm phylip phylip-sequential phylip-relaxed".split()
SAMPLES = {dialect: written(dialect) for dialect in DIALECTS} | {
    "fastq": "".join(f"@{name}\n{row}\n+\n{'@' * len(row)}\n" for name, row in ROWS),
    "bare": "".join(f"{row}\n" for _, row in ROWS),
}
SAVED = {
    "clean": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "no blank lines": lambda text: re.sub(r"\n\s*\n", "\n", text).encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "comments": lambda text: f"# one\n; two\n{text}".encode(),
    "a title": lambda text: f"Exporté le 3 mai, projet 7\n\n{text}".encode("latin-1"),
    "no final newline": lambda text: text.rstrip().encode(),
}


def bgzip(content):
    stored = io.BytesIO()
    stored.close = lambda: None
    with bgzf.BgzfWriter(fileobj=stored) as writer:
        writer.write(content)
    return stored.getvalue()


PACKERS = {
    "gzip": gzip.compress,
    "bgzip": bgzip,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd.compress,
}


def expected_of(dialect):
    return [("sequence", "".join(row for _, row in ROWS))] if dialect == "bare" else ROWS


def sequences(path):
    records = read_records(path)
    return [(r.name, records.row[r.start : r.stop].tobytes().decode()) for r in records]


def refusal(path):
    with pytest.raises(UsageError, match=re.escape(str(path))) as caught:
        read_records(path)
    return str(caught.value)


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("dialect", SAMPLES)
def test_every_format_reads_the_same_however_it_was_saved(file_with, dialect, way):
    path = file_with(SAVED[way](SAMPLES[dialect]), "named as if.fa.gz")
    assert sequences(path) == expected_of(dialect)


@pytest.mark.parametrize("dialect", SAMPLES)
def test_files_that_were_joined_lose_no_record(file_with, dialect):
    found = sequences(file_with(2 * SAMPLES[dialect].encode("utf-8-sig")))
    rows = 2 * expected_of(dialect)
    assert found == ([("sequence", 2 * rows[0][1])] if dialect == "bare" else rows)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (">a\r\nAC\r\nGT\r\n", {"a": "ACGT"}),
        ("\n; comment\n>a title\n\nAC  \n;more\n GT", {"a": "ACGT"}),
        (">\nA\n>é|#1>x y\nC\n> b\n>c", {"": "A", "é|#1>x": "C", "b": "", "c": ""}),
        (">F1;size=3\nMK\nV*\n>P1;x\nAC\n", {"F1;size=3": "MKV*", "P1;x": "AC"}),
        (">P1;x\nAC\nGT\n", {"P1;x": "ACGT"}),
        ("2024 12\n>a\nAC\n", {"a": "AC"}),
        ("Clustal output, converted\n>a\nAC\n", {"a": "AC"}),
        ("@a\nAC\nGT\n+a\n@I\n+I\n@b\n\n+\n", {"a": "ACGT", "b": ""}),
        ("##maf version=1\na score=0\ns\ta 0 4 + 9\tACGT\ni a N 0 C 0\n", {"a": "ACGT"}),
        ("track name=x\na\ns a 0 2 + 9 A.C-\ne b 0 1 + 9 I\n", {"a": "A.C-"}),
        (
            "MUSCLE (3.8) multiple sequence alignment\n\na A-C 2\nb AGC 3\n  * *\n",
            {"a": "A-C", "b": "AGC"},
        ),
        ("# STOCKHOLM 1.0\na A.\n#=GR a SS <>\nb Ac\n\na -\nb G\n//\n", {"a": "A.-", "b": "AcG"}),
        ("2 4\nH. sapiensAC-T\nM mus     AC GT\n", {"H.": "AC-T", "M": "ACGT"}),
        ("2 4\na_very_long_name AC\nGT\nb A-\n-T\n", {"a_very_long_name": "ACGT", "b": "A--T"}),
        ("2 4 I\na AC\nb C\nGT\nc GT\n", {"a": "ACGT", "b": "CcGT"}),
        ("A--CG-T", {"sequence": "A--CG-T"}),
        ("---\nacgu nnac\n", {"sequence": "---acgunnac"}),
        ("MKVLAAGIVF LLLEQPEMIE\nAC\n", {"sequence": "MKVLAAGIVFLLLEQPEMIEAC"}),
    ],
)
def test_what_the_formats_allow(file_with, content, expected):
    assert sequences(file_with(content)) == list(expected.items())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (">a\nAC\n1 acgt acgt\n", "line 3 has a number beside its sequence"),
        (">a\nAC\n@b\nAC\n+\nII\n", "line 3 has a FASTQ title"),
        (">a\nAC\x1a", "line 2 has the byte 0x1a in column 3"),
        ("ACGT\n>b\nAC\n", "line 1 looks like sequence, and stands above the first record"),
        ("ACGT\nsecond\nACGT\n", "line 2 has 'e'"),
        ("MKV LLE\nMKVLLE\n", "line 1 ('MKV LLE') may be a title or sequence"),
        ("Dear all,\nsee below.\n", "line 1 ('Dear all,') starts none of"),
        ("@a\nAC\n+\nII\n@b\nA", "FASTQ record 2 is damaged or cut short, at or before line 6"),
        ("@a\nA\x7f\n+\nII\n", "the byte 0x7f in column 2"),
        ("a\ns a 0 2 + 9 AC--\ns b 0 2 + 9 AC-", "the block on line 1 is not whole"),
        ("a\ns a 0 2 + 9 AC\nAC\n", "line 3 is not a MAF line"),
        ("CLUSTAL W\n\na AC\nb AC\n\na GT\n", "'b' has 2 columns and the first row 4"),
        ("CLUSTAL W\n\na AC\nb AC\n\nb GT\na GT\n", "line 6 has the row 'b' where 'a' is due"),
        ("CLUSTAL W\n\na AC\na GT\n", "line 4 repeats the name 'a'"),
        ("CLUSTAL W\n\na AC\nb\n", "line 4 is not a Clustal row"),
        ("# STOCKHOLM 1.0\na AC\n", "no '//' follows line 2"),
        ("# STOCKHOLM 1.0\na AC\n# STOCKHOLM 1.0\nb AC\n//", "line 3 starts an alignment before"),
        ("3 4\na ACGT\nb ACGT\n", "line 1 declares 3 PHYLIP rows of 4 columns"),
        ("2 4\na AC\nG T\nc A\nC GT\n", "can be read as interleaved or as sequential"),
        ("2 4\na ACGT\nb ..C.\n", "row 'b' below line 1 has a '.'"),
        ("LOCUS       X 4 bp\nORIGIN\n 1 acgt\n//\n", "line 1 starts GenBank"),
        (">P1;X\nA protein\nMKV*\n", "line 1 starts PIR"),
        ("@HD\tVN:1.6\n", "line 1 starts SAM"),
        (">a\nAC\n".encode("utf-16")[:-1], "the UTF-16 text is damaged or cut short"),
        (">a\nAC\n".encode("utf-16-le"), "byte 2 is zero"),
    ],
)
def test_what_is_damaged_or_ambiguous_gets_its_place_and_cause(file_with, content, cause):
    assert cause in refusal(file_with(content))


@pytest.mark.parametrize("dialect", ["stockholm", "phylip", "phylip-sequential"])
def test_a_format_that_marks_its_end_is_refused_wherever_it_is_cut(file_with, dialect):
    text = SAMPLES[dialect].rstrip()
    for length in range(len(text)):
        assert refusal(file_with(text[:length]))


@pytest.mark.parametrize("kind", PACKERS)
def test_every_member_of_an_archive_is_read(file_with, kind):
    path = file_with(PACKERS[kind](b">a\nAC\n") + PACKERS[kind](b">b\nGT\n"))
    assert sequences(path) == [("a", "AC"), ("b", "GT")]


@pytest.mark.parametrize("kind", PACKERS)
def test_an_archive_is_refused_wherever_it_is_cut(file_with, kind):
    stored = PACKERS[kind](b">a\nACGT\n")
    for length in range(6, len(stored)):
        assert "cut short" in refusal(file_with(stored[:length]))


@pytest.mark.parametrize("kind", PACKERS)
def test_a_damaged_later_member_is_not_taken_for_the_end(file_with, kind):
    member = PACKERS[kind](b">a\nAC\n")
    assert "data is damaged" in refusal(file_with(member + b"?" + member[1:]))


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


def test_every_specimen_gets_the_verdict_of_its_source():
    with public_data("specimens/INDEX.tsv").open() as file:
        specimens = list(csv.DictReader(file, delimiter="\t"))
    assert specimens
    for specimen in specimens:
        path = public_data(f"specimens/{specimen['file']}")
        if path.name == "f003.fasta":  # Its source calls comments invalid.
            assert [len(row) for _, row in sequences(path)] == [79, 33]
        elif specimen["verdict_of_source"] == "invalid":
            assert re.search(r"record \d+ .* line \d+", refusal(path))
        else:
            content = path.read_bytes()
            text = (gzip.decompress(content) if path.suffix.endswith("gz") else content).decode()
            theirs = SeqIO.parse(io.StringIO(text), "fastq" if text[0] == "@" else "fasta")
            assert sequences(path) == [(record.id, str(record.seq)) for record in theirs], path


def line_by_line(text):
    records = []
    for line in map(str.strip, text.split("\n")):
        if line.startswith(">"):
            records.append(["".join(line[1:].split()[:1]), ""])
        elif not line.startswith(("#", ";")):
            records[-1][1] += "".join(line.split())
    return list(map(tuple, records))


@settings(max_examples=FUZZ_ROUNDS)
@given(text=st.text("ACx-*>;# \t\n\n", max_size=60), piece=st.integers(1, 30))
def test_fasta_reads_the_same_wherever_its_pieces_end(file_with, monkeypatch, text, piece):
    monkeypatch.setattr(fasta, "PIECE_BYTES", piece)
    path = file_with(text := f">a\nA{text}")
    if any(">" in row for _, row in line_by_line(text)):
        assert "'>' inside" in refusal(path)
    else:
        assert sequences(path) == line_by_line(text)


MATRICES = {
    "sparse": "%%MatrixMarket matrix coordinate real general\n%\n3 4 2\n1 1 1.5\n3 4 -2e3\n",
    "symmetric": "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 3\n1 1\n3 1\n2 3\n",
    "dense": "%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n2\n3\n",
}
SPLINTERS = [
    *(bytes([byte]) for byte in b"\n\r\t\v\f\0\x1c\x85\xff >@+#;%.-*0123asA"),
    *(b"//\n", b"\n\n", b"2 2\n", b"9" * 25, b"\xef\xbb\xbf", b"\xff\xfe", b"\nCLUSTAL\n"),
]


def mutated(content, rng):
    for _ in range(rng.randint(1, 4)):
        # Headers decide the most, so the start is hit more often.
        at = int(len(content) * rng.random() ** 2)
        elsewhere = content[rng.randint(0, len(content)) :][: rng.randint(0, 80)]
        added = rng.choice([b"", elsewhere, *rng.sample(SPLINTERS, 3)])
        content = content[:at] + added + content[at + rng.choice([0, 0, 1, 1, 5, 40, 999]) :]
    return content


@pytest.mark.parametrize("kind", [*SAMPLES, *MATRICES, *PACKERS])
def test_a_mutated_file_gives_a_sound_result_or_our_own_error(file_with, kind):
    rng, text = random.Random(kind), (SAMPLES | MATRICES).get(kind, SAMPLES["fasta"])
    original = PACKERS.get(kind, bytes)(text.encode())
    for _ in range(FUZZ_ROUNDS):
        content = mutated(original, rng)
        with suppress(UsageError):
            found = read_input(file_with(content))
            if hasattr(found, "titles"):
                assert re.fullmatch(rb"[!-~]+", found.row.tobytes()), content
                assert sum(each.stop - each.start for each in found) == len(found.row), content
            else:
                found.check_format()
                assert found.has_canonical_format, content
