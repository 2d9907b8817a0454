"""A format that is not read is named, and the command in the message converts it."""

import gzip
import io
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from scipy.sparse import csc_array, save_npz

from bench._errors import UsageError
from bench._inputs.files import read_input

BASES = "ACGTTGCA"
DENSE = np.array([[1.5, 0, 0], [0, 0, -2]])
MSF = f"""PileUp

 MSF: 8  Type: N  Check: 0 ..

 Name: a oo  Len: 8  Check: 0  Weight: 1.0

//

a  {BASES}

"""
# A header, an index of one name, and its bases without masks: T, C, A and G are 0 to 3.
TWO_BIT = struct.pack("<4IB1s5I2B", 0x1A412743, 0, 1, 0, 1, b"a", 22, 8, 0, 0, 0, 0x9C, 0x36)


def by_biopython(name):
    text = io.StringIO()
    SeqIO.write(
        SeqRecord(Seq(BASES), "a", "a", "x", annotations={"molecule_type": "DNA"}), text, name
    )
    return text.getvalue().encode()


def saved_by(save):
    save(stored := io.BytesIO())
    return stored.getvalue()


def zipped(stored):
    with zipfile.ZipFile(stored, "w") as archive:
        archive.writestr("a.fa", ">a\nAC\n")


def harwell_boeing():
    scipy.io.hb_write(text := io.StringIO(), csc_array(DENSE))
    return text.getvalue().encode()


def refusal(path):
    with pytest.raises(UsageError) as caught:
        read_input(path)
    return str(caught.value)


@pytest.fixture
def converted(file_with, tmp_path, monkeypatch):
    """Runs the message's command in a shell, on a file whose name a shell would misread."""

    def convert(content, name):
        monkeypatch.chdir(tmp_path)
        path = Path(file_with(content, "-it's $HOME; FILE").name)
        named, _, command = refusal(path).partition("; this prints it as ")
        assert f"it is {name}" in named
        command = command.partition(": ")[2]
        if sys.platform == "win32" or not shutil.which(command.split()[0].strip("'")):
            pytest.skip("the command cannot run here")
        done = subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE)
        return read_input(file_with(done.stdout))

    return convert


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("GenBank", by_biopython("genbank")),
        ("GenBank", gzip.compress(by_biopython("genbank"))),
        ("EMBL", by_biopython("embl")),
        ("NEXUS", by_biopython("nexus")),
        ("PIR", by_biopython("pir")),
        ("GCG MSF", MSF),
        ("UCSC 2bit", TWO_BIT),
        ("GFA", f"H\tVN:Z:1.0\nS\ta\t{BASES}\n"),
        ("SAM", f"@HD\tVN:1.6\na\t4\t*\t0\t0\t*\t*\t0\t0\t{BASES}\t*\n"),
        ("SAM without", f"a\t0\tchr1\t1\t60\t8M\t*\t0\t0\t{BASES}\t*\n"),
        ("A3M with", f">ss_pred\nCCHHHHCC\n>ss_conf\n98765432\n>a\n{BASES}\n"),
    ],
)
def test_the_command_gives_the_sequence(converted, name, content):
    assert converted(content, name).row.tobytes() == BASES.encode()


def test_what_nexus_marks_as_missing_stays_a_residue(converted):
    content = by_biopython("nexus").replace(b"ACGT", b"AC?T")
    assert converted(content, "NEXUS").row.tobytes() == b"ACXTTGCA"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Harwell-Boeing", harwell_boeing()),
        ("a NumPy .npy", saved_by(lambda file: np.save(file, DENSE))),
        ("a NumPy .npz", saved_by(lambda file: np.savez(file, a=DENSE))),
        ("a SciPy .npz", saved_by(lambda file: save_npz(file, csc_array(DENSE)))),
        ("MATLAB", saved_by(lambda file: scipy.io.savemat(file, {"n": 3, "A": DENSE}))),
        (
            "MATLAB",
            saved_by(lambda f: scipy.io.savemat(f, {"Problem": {"id": 7, "A": csc_array(DENSE)}})),
        ),
    ],
)
def test_the_command_gives_the_matrix(converted, name, content):
    assert np.array_equal(converted(content, name).toarray(), DENSE)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("BAM", gzip.compress(b"BAM\1\0\0\0\0")),
        ("CRAM", b"CRAM\3\0"),
        ("VCF", "##fileformat=VCFv4.2\n#CHROM\tPOS\n"),
        ("GFF", "##gff-version 3\n##FASTA\n>a\nAC\n"),
        ("GFF or GTF", "#!genome-build x\n1\thavana\tgene\t11\t99\t.\t+\t.\tgene_id\n"),
        ("BED", "chr1\t5\t9\n"),
        ("UniProt", "ID   X_HUMAN   Reviewed;   3 AA.\n"),
        ("Mauve XMFA", "#FormatVersion Mauve1\n> 1:1-2 + a\nAC\n=\n"),
        ("MEGA", "#MEGA\n!Title x;\n#a\nACGT\n"),
        ("SELEX", f"seq_1  {BASES * 3}\nseq_2  {BASES * 3}\n"),
        ("QUAL or SOLiD", ">a\nT0123012301\n"),
        ("HDF5", b"\x89HDF\r\n\x1a\n\0"),
        ("Rutherford", "title\n   3   1   1   1\nrsa   2   2   2   0\n(26I3) (26I3) (3E25.16)\n"),
        ("a table of numbers", "1 2\n2 3\n"),
        ("a zip archive", saved_by(zipped)),
        ("packed twice", gzip.compress(gzip.compress(b">a\nAC\n"))),
        ("packed with pzstd", b"\x50\x2a\x4d\x18\4\0\0\0"),
        ("a web page", "\n<!DOCTYPE html>\n<title>404</title>\n".encode("utf-16")),
    ],
)
def test_other_formats_are_named(file_with, name, content):
    assert f"it is {name}" in refusal(file_with(content))
