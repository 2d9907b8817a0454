"""Formats that are not read, each with a way out. Many could pass for one that is."""

import re
import sys

from bench._inputs.faults import InputError


class ForeignFormatError(InputError):
    """A format that is not read. The caller fills in PYTHON and FILE in the message."""


def _biopython(name: str, mode: str = "rt") -> str:
    script = f"SeqIO.convert(xopen(sys.argv[1], '{mode}'), '{name}', sys.stdout, 'fasta')"
    return _AS_FASTA + _PYTHON.format(f"from Bio import SeqIO; {script}")


def _each_record(name: str, text: str, condition: str = "") -> str:
    records = f"SeqIO.parse(xopen(sys.argv[1]), '{name}'){condition}"
    script = f"[print('>' + (r.description or r.id), {text}, sep=chr(10)) for r in {records}]"
    return _AS_FASTA + _PYTHON.format(f"from Bio import SeqIO; {script}")


def _scipy(matrix: str) -> str:
    script = f"import numpy, scipy; scipy.io.mmwrite(sys.stdout.buffer, {matrix})"
    return "this prints it as Matrix Market: " + _PYTHON.format(script)


_PYTHON = 'PYTHON -c "import sys; from xopen import xopen; {}" FILE'
_AS_FASTA, _TEXT = "this prints it as FASTA: ", "this prints its content: "
_SAMTOOLS = _AS_FASTA + "samtools fasta FILE"
_SELEX = _AS_FASTA + "esl-reformat --informat selex afa FILE"
_READS = _AS_FASTA + _PYTHON.format(
    "[print('>' + r[0], r[9], sep=chr(10)) for r in map(str.split, xopen(sys.argv[1])) if r]"
)
_UNZIP = "tar -xkf FILE" if sys.platform == "win32" else "unzip -n FILE"
_EXPORT = "export FASTA or Matrix Market from the program that wrote it"
_ON_A_GENOME = "it describes places in a genome, so give the genome's FASTA file"
_UNANNOTATED = _each_record("fasta", "r.seq", " if r.id[:3] not in ('ss_', 'sa_')")
_FIRST_IN_MAT = (
    "next(v for v in scipy.io.loadmat(sys.argv[1]).values() for v in "
    "(v.item() if getattr(v, 'size', 0) == 1 and v.dtype.names else [v]) "
    "if scipy.sparse.issparse(v) or numpy.ndim(v) == 2 and numpy.size(v) > 1)"
)
_ZIP, _SPARSE_NPZ = rb"(?s)PK\x03\x04.{26}", "scipy.sparse.load_npz(sys.argv[1])"
_BOEING = rb".*\n(?: +\d+){4,5} *\n%s(?: +\d+){3,4} *\n *\("
_NUMBERS = rb"(?:-?\d[-+.\deE]*+[ \t,]*+){2,999}\n[ \t]*"

# Each is a name, a pattern for its first bytes, and the way out. The first that matches counts.
_FORMATS = (
    ("BAM", rb"BAM\x01", _SAMTOOLS),
    ("CRAM", rb"CRAM[\x01-\x04]", _SAMTOOLS),
    ("SAM", rb"@(?:HD|SQ|RG|PG)\t[A-Z]{2}:", _SAMTOOLS),
    ("SAM without its header", rb"[^\s>@]+\t\d+\t\S+\t\d+\t\d+\t(?:\*|\d+[MIDSH=X])", _READS),
    ("UCSC 2bit", rb"\x43\x27\x41\x1a|\x1a\x41\x27\x43", _biopython("twobit", "rb")),
    ("SFF", rb"\.sff\0", _biopython("sff-trim", "rb")),
    ("an ABI trace", rb"ABIF\0", _biopython("abi", "rb")),
    ("SnapGene", rb"\t\0\0\0\x0eSnapGene", _biopython("snapgene", "rb")),
    ("an SRA archive", rb"NCBI\.sra", _AS_FASTA + "fastq-dump --fasta --stdout FILE"),
    ("GenBank", rb"LOCUS {2}", _biopython("genbank")),
    ("UniProt text", rb"ID {3}\S+ +(?:Unr|R)eviewed;", _biopython("swiss")),
    ("EMBL", rb"ID {3}\S", _biopython("embl")),
    ("NEXUS", rb"(?i)#NEXUS", _each_record("nexus", "r.seq.replace('?', 'X')")),
    ("PIR", rb">(?:P1|F1|D[1LC]|R[LC]|N[13]|XX);[^=\n]*\n.*\n[^>*]*\*", _biopython("pir")),
    ("GCG MSF", rb"!![AN]A_MULTIPLE|PileUp\s|(?!>).{0,200}\bMSF: +\d+ +Type:", _biopython("msf")),
    ("Mauve XMFA", rb"#FormatVersion Mauve", _biopython("mauve")),
    ("PDB", rb"HEADER {4}.{40}\d\d-|ATOM  [ \d]{5} ", _biopython("pdb-atom")),
    ("mmCIF", rb"data_\S+\s+(?:#\s+)?(?:_|loop_)", _biopython("cif-atom")),
    ("GFA", rb"H\tVN:Z:1|S\t\S+\t[A-Za-z*]+[\t\n]", _biopython("gfa1")),
    ("A3M with HH-suite's annotation", rb">s[sa]_(?:pred|conf|dssp)\s", _UNANNOTATED),
    ("QUAL or SOLiD colour space", rb">.*\n(?:\d+ +\d+ |[ACGT][0-3]{9})", "give the reads' bases"),
    ("SELEX or PSI-BLAST", rb"(?=[A-Za-z]*+[\d_])\S++ +[-.~A-Za-z]{20,}\n", _SELEX),
    ("MEGA", rb"(?i)#mega\s+!?title", _EXPORT),
    ("a BLAST report", rb"T?BLAST[NPX] \d", _EXPORT),
    ("a profile HMM", rb"HMMER\d[/.]", _AS_FASTA + "hmmemit -c FILE"),
    (
        "a Newick tree",
        rb"\([\s(]*+[^\s(),]+,\s*\S*[(:;]",
        "give the alignment that it was made from",
    ),
    ("VCF or BCF", rb"##fileformat=VCF|BCF\x02", _ON_A_GENOME),
    ("GFF or GTF", rb"##gff-version|(?:[^\s>@]+\t){3}\d+\t\d+\t\S+\t[-+.]\t", _ON_A_GENOME),
    ("BED", rb"chr\S+\t\d+\t\d+\s", _ON_A_GENOME),
    ("a SciPy .npz matrix", _ZIP + rb"(?:indices|row|offsets)\.npy", _scipy(_SPARSE_NPZ)),
    ("a NumPy .npz archive", _ZIP + rb"\w+\.npy", _scipy("[*numpy.load(sys.argv[1]).values()][0]")),
    ("a NumPy .npy array", rb"\x93NUMPY", _scipy("numpy.load(sys.argv[1])")),
    ("MATLAB .mat", rb"MATLAB 5\.0 MAT", _scipy(_FIRST_IN_MAT)),
    ("HDF5, as in MATLAB 7.3 or FAST5", rb"\x89HDF|MATLAB 7\.3 MAT", _EXPORT),
    ("Harwell-Boeing", _BOEING % b"[RI]UA", _scipy("scipy.io.hb_read(xopen(sys.argv[1]))")),
    ("Rutherford- or Harwell-Boeing", _BOEING % b"[a-zA-Z]{3}", "download it as Matrix Market"),
    ("a table of numbers", _NUMBERS * 2, "put a '%%MatrixMarket' header and the sizes above it"),
    ("an Office or PDF file", _ZIP + rb"\[Content|\xd0\xcf\x11|%PDF-|\{\\rtf", "save it as text"),
    ("a zip archive", rb"PK\x03\x04", f"this unpacks it: {_UNZIP}"),
    ("a 7-Zip or RAR archive", rb"7z\xbc\xaf|Rar!\x1a", "this unpacks it: 7z x FILE"),
    ("packed with pzstd", rb"[P-_]\*M\x18", _TEXT + "zstd -dc FILE"),
    ("packed with lz4", rb"\x04\"M\x18", _TEXT + "lz4 -dc FILE"),
    ("packed twice or with compress", rb"\x1f[\x8b\x9d]", _TEXT + "gzip -dc FILE"),
    ("a web page", rb"(?i)<!DOCTYPE html|<html", "download the file itself"),
    ("a Git LFS pointer", rb"version https://git-lfs", "download the file itself"),
)


def refuse_foreign(content: bytes, start: int) -> None:
    """Raise an error that names the format, if one of these starts at that offset."""
    for name, opening, way_out in _FORMATS:
        if re.compile(opening).match(content, start, start + (1 << 16)):
            raise ForeignFormatError(f"it is {name}, which is not read; {way_out}")
