"""Each format, as other tools write it, as people save it, and damaged."""

import bz2
import csv
import gzip
import io
import lzma
import os
import random
import re
import sys
import tarfile
from contextlib import suppress
from importlib import import_module

import pytest
from Bio import AlignIO, SeqIO, bgzf
from Bio.Align import MultipleSeqAlignment
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given, settings
from hypothesis import strategies as st

from bench._errors import UsageError
from bench._inputs import fasta
from bench._inputs.files import read_input, read_records

from support import public_data

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

FUZZ_ROUNDS = int(os.environ.get("BENCH_TEST_FUZZ", 300))

ROWS = [(name, "".join(random.Random(name).choices("ACGTacgt-", k=130))) for name in ("hs", "mm")]


@pytest.fixture(autouse=True, scope="module")
def ample_memory():
    """Asking the system what is free takes longer than reading one of these files."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bench._machine.available_memory", lambda: 1 << 33)
        yield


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


def tar_of(files):
    with tarfile.open(fileobj=(stored := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stored.getvalue()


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
        ("2 4\nSeq 1     AC\nSéq 2    A?\nGT 4\nOT 4\n", {"Seq": "ACGT", "Séq": "A?-T"}),
        ("2 4\na_very_long_name\nb.1\nMO\tL*\nMKLE\n", {"a_very_long_name": "MOL*", "b.1": "MKLE"}),
        ("# STOCKHOLM 1.0\na ~A_c.*\n//\n", {"a": "~A-c.*"}),
        ("a\ns a 0 3 + 9 AC-T\ns b 0 3 + 9 .G..\n", {"a": "AC-T", "b": "AG-T"}),
        ("Kalign (2.0) alignment in ClustalW format\n\na A-\nb AC\n", {"a": "A-", "b": "AC"}),
        ("@a\nAC.T\n+\nII!I\n", {"a": "ACNT"}),
        (">a\nACGT\n--\n>b\nACGT\nTT\n>c\n---\n", {"a": "ACGT--", "b": "ACGTTT", "c": "---"}),
        (">a\nAC\n--\n>b\nGT\n--\n", {"a": "AC--", "b": "GT--"}),
        (">q\nACGT\n>s\nAccG\n--\n", {"q": "ACGT", "s": "AccG--"}),
        (
            ">a\nMKV\n*\n>b\nM*K*\n>c\nMK**\n>d\nM\n",
            {"a": "MKV*", "b": "M*K*", "c": "MK**", "d": "M"},
        ),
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
        (">a\nAC\n1 acgt acgt\n", "line 3 has '1' in column 1"),
        (">a\nACGT\n//\n>b\nTT\n", "line 3 has '/' in column 1"),
        (">a\nACGT\n====\n>b\nTT\n", "line 3 has '=' in column 1"),
        (">a\nACGT\n--\n>b\nTTTT\n--\n>c\nGGGG\n", "line 3 ('--') may be a separator"),
        (">a\nAC\n>b\nT\n ~~~ \n\n# end\n", "line 5 ('~~~') may be a separator"),
        (">a\nAC\n***\n>b\nTT\n***\n", "line 3 ('***') may be a separator"),
        ("@a\nAC\n+\nII\n--\n@b\nAC\n+\nII\n", "FASTQ record 1 is damaged"),
        ("@a\nA*\n+\nII\n", "'*' in column 2"),
        ("#a\nACGT\n#b\nACGT\n", "line 3 has '#'"),
        ("a\ns a 0 3 + 9 A.C\n", "line 2 declares 3 residues and holds 2"),
        ("a\ns a 0 2 + 9 AC\na\n", "the block on line 3 has no row"),
        ("2 4\na 0101\nb 0011\n", "the letters up to line 3"),
        (">a\nAC\n@b\nAC\n+\nII\n", "line 3 has a FASTQ title"),
        (">a\nAC\x1a", "line 2 has the byte 0x1a in column 3"),
        ("ACGT\n>b\nAC\n", "line 1 looks like sequence, and stands above the first record"),
        ("ACGT\nsecond\nACGT\n", "line 2 has 'e'"),
        ("MKV LLE\nMKVLLE\n", "line 1 ('MKV LLE') may be a title or sequence"),
        ("Dear all,\nsee below.\n", "line 1 ('Dear all,') starts none of"),
        ("@a\nAC\n+\nII\n@b\nA", "FASTQ record 2 is damaged or cut short, at or before line 6"),
        ("@a\nA\x7f\n+\nII\n", "the byte 0x7f in column 2"),
        ("a\ns a 0 2 + 9 AC--\ns b 0 2 + 9 AC-", "line 3 has 3 columns, and its block 4"),
        ("a\ns a 0 2 + 9 AC\nAC\n", "line 3 is not a MAF line"),
        ("CLUSTAL W\n\na AC\nb AC\n\na GT\n", "'b' has 2 columns and the first row 4"),
        ("CLUSTAL W\n\na AC\nb AC\n\nb GT\na GT\n", "line 6 has the row 'b' where 'a' is due"),
        ("CLUSTAL W\na AC\na GT\n", "line 3 repeats the name 'a'"),
        ("CLUSTAL W\n\na AC\nb\n", "line 4 is not a Clustal row"),
        ("# STOCKHOLM 1.0\na AC\n", "no '//' follows line 2"),
        ("# STOCKHOLM 1.0\na AC\n# STOCKHOLM 1.0\nb AC\n//", "line 3 starts an alignment before"),
        ("3 4\na ACGT\nb ACGT\n", "line 1 declares 3 PHYLIP rows of 4 columns"),
        ("2 4\na AC\nG T\nc A\nC GT\n", "can be read as interleaved or as sequential"),
        ("2 4\na ACGT\nb ..C.\n", "line 1 heads the row 'b', with '.' in column 1"),
        (">a\nAC\n".encode("utf-16")[:-1], "the UTF-16 text is damaged or cut short"),
        (">a\nAC\n".encode("utf-16-le"), "byte 2 is zero"),
    ],
)
def test_what_is_damaged_or_ambiguous_gets_its_place_and_cause(file_with, content, cause):
    assert cause in refusal(file_with(content))


@pytest.mark.parametrize("stray", "7/=_?!,:|+\\()[]%$&\"'<^`{")
@pytest.mark.parametrize("dialect", SAMPLES)
def test_a_byte_that_the_format_does_not_allow_is_no_residue(file_with, dialect, stray):
    known = ROWS[1][1][:10]
    path = file_with(SAMPLES[dialect].replace(known, known[:5] + stray + known[6:]))
    if (dialect, stray) == ("stockholm", "_"):
        assert sequences(path)[1][1][5] == "-"
    elif dialect.startswith("phylip") and stray == "?":
        assert sequences(path)[1][1][5] == "?"
    else:
        assert re.search(r"line \d", refusal(path))


@pytest.mark.parametrize("newline", ["\n", "\r\r\n"])
@pytest.mark.parametrize("blocks", [1, 2, 3])
@pytest.mark.parametrize("names", ["xx", "xxy", "yxx", "xyx"])
def test_clustal_rows_of_one_name_are_joined_by_their_order(file_with, names, blocks, newline):
    rows = [(f"sample_from_si{name}", base * 4) for name, base in zip(names, "ACGT", strict=False)]
    block = "".join(f"{name} {row}\n" for name, row in rows) + " " * 20 + "\n\n"
    text = "CLUSTAL format alignment by MAFFT FFT-NS-2 (v7.505)\n\n\n" + block * blocks
    found = sequences(file_with(text.replace("\n", newline)))
    assert found == [(name, row * blocks) for name, row in rows]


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


def test_padding_between_xz_streams_is_no_end(file_with):
    member = lzma.compress(b">a\nAC\n") + bytes(4)
    assert sequences(file_with(member * 2)) == [("a", "AC")] * 2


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
@given(
    text=st.lists(st.sampled_from([*"ACx>;# \t\n\n", "-A", "*C"]), max_size=60).map("".join),
    piece=st.integers(1, 30),
)
def test_fasta_reads_the_same_wherever_its_pieces_end(file_with, monkeypatch, text, piece):
    monkeypatch.setattr(fasta, "PIECE_BYTES", piece)
    path = file_with(text := f">a\nA{text}")
    if stray := re.search("[>;#]", "".join(row for _, row in line_by_line(text))):
        assert f"'{stray[0]}' in" in refusal(path)
    else:
        assert sequences(path) == line_by_line(text)


MATRICES = {
    "sparse": "%%MatrixMarket matrix coordinate real general\n%\n3 4 2\n1 1 1.5\n3 4 -2e3\n",
    "symmetric": "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 3\n1 1\n3 1\n2 3\n",
    "dense": "%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n2\n3\n",
}
TINY = {"tiny/tiny_b.mtx": MATRICES["dense"].encode(), "tiny/tiny.mtx": MATRICES["sparse"].encode()}


def test_a_suitesparse_download_gives_its_main_matrix(file_with):
    matrix = read_input(file_with(gzip.compress(tar_of(TINY)), "tiny.tar.gz"))
    assert matrix.toarray().tolist() == [[1.5, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, -2000]]


def test_the_only_file_of_a_tar_archive_is_read(file_with):
    stored = tar_of({"d/._a.fa.gz": b"\0\5", "d/a.fa.gz": gzip.compress(b">a\nAC\n")})
    assert sequences(file_with(stored)) == [("a", "AC")]


def test_a_tar_archive_that_is_cut_or_ambiguous_gives_none_of_its_files(file_with):
    stored = tar_of({"a.fa": b">a\nAC\n", "b.fa": b">b\nGT\n"})
    damaged = stored[:1024] + b"?" + stored[1025:]
    for content in (stored, damaged, stored[:1024], stored[:515], tar_of({"a": b"LOCUS  x"})):
        assert "it is a tar archive" in refusal(file_with(content))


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


@pytest.mark.parametrize("kind", [*SAMPLES, *MATRICES, *PACKERS, "tar"])
def test_a_mutated_file_gives_a_sound_result_or_our_own_error(file_with, kind):
    rng, text = random.Random(kind), (SAMPLES | MATRICES).get(kind, SAMPLES["fasta"])
    original = PACKERS.get(kind, bytes)(text.encode())
    original = tar_of({"é" * 60: original}) if kind == "tar" else original
    for _ in range(FUZZ_ROUNDS):
        content = mutated(original, rng)
        with suppress(UsageError):
            found = read_input(file_with(content))
            if hasattr(found, "titles"):
                assert re.fullmatch(rb"[-.~*?A-Za-z]+", found.row.tobytes()), content
                assert sum(each.stop - each.start for each in found) == len(found.row), content
            else:
                found.check_format()
                assert found.has_canonical_format, content
