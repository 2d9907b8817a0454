"""MAF: each `s` line is a record.

Biopython takes three times as long, and does not compare a row with its declared size.
"""

from bench._inputs.faults import InputError
from bench._inputs.lines import COMMENT_MARKS, numbered_lines, vetted
from bench._inputs.records import GAPS, NamedRows, decode_title

_OTHER_LINES = frozenset({b"i", b"e", b"q", b"track"})


def read_maf(text: bytes, start: int) -> NamedRows:
    block, first = 0, b""
    for number, line in numbered_lines(text, start):
        fields = line.split(maxsplit=7)
        if fields[0] == b"s":
            row = _row(number, fields, first)
            first = first or (row if block else b"")
            yield decode_title(fields[1]), row
        elif fields[0] == b"a":
            block, first = number, b""
        elif fields[0] not in _OTHER_LINES and not line.startswith(COMMENT_MARKS):
            raise InputError(f"line {number} is not a MAF line: it starts with none of a s i e q")
    if block and not first:
        raise InputError(f"the block on line {block} has no row; is the file cut short?")


def _row(number: int, fields: list[bytes], first: bytes) -> bytes:
    """Return the checked sequence of an `s` line. `first` is the block's first row, if any yet."""
    if len(fields) != 7 or not fields[3].isdigit():
        raise InputError(
            f"line {number} is not a whole MAF row: s, name, start, size, strand, length, text"
        )
    row, declared = vetted(fields[6], number), int(fields[3][:20])
    # A cut among a row's last gaps leaves its declared size true.
    if first and len(row) != len(first):
        raise InputError(f"line {number} has {len(row):,} columns, and its block {len(first):,}")
    # Dots that count towards the size are no gaps: they repeat the first row.
    if declared != (residues := len(row.translate(None, GAPS))) and first:
        row = bytes(
            above if own == ord(".") else own for own, above in zip(row, first, strict=True)
        )
        residues = len(row.translate(None, GAPS))
    if declared != residues:
        raise InputError(
            f"line {number} declares {declared} residues and holds {residues}; "
            "is the file cut short?"
        )
    return row
