"""MAF: each `s` line is a record."""

from collections.abc import Iterator

from bench._inputs.faults import InputError
from bench._inputs.lines import COMMENT_MARKS, numbered_lines, printable
from bench._inputs.records import Records, decode_title

_OTHER_LINES = frozenset({b"i", b"e", b"q", b"track"})


def read_maf(text: bytes, start: int) -> Records:
    return Records.join(_rows(text, start))


def _rows(text: bytes, start: int) -> Iterator[tuple[str, bytes]]:
    block, widths = 0, list[int]()
    for number, line in numbered_lines(text, start):
        fields = line.split(maxsplit=7)
        if fields[0] == b"s":
            title, sequence = _row(number, fields)
            widths.append(len(sequence))
            yield title, sequence
        elif fields[0] == b"a":
            block, widths = number, []
        elif fields[0] not in _OTHER_LINES and not line.startswith(COMMENT_MARKS):
            raise InputError(f"line {number} is not a MAF line: it starts with none of a s i e q")
    # A cut among a row's last gaps leaves its declared size true.
    if block and (not widths or widths[-1] < widths[0]):
        raise InputError(f"the block on line {block} is not whole; is the file cut short?")


def _row(number: int, fields: list[bytes]) -> tuple[str, bytes]:
    if len(fields) != 7 or not fields[3].isdigit():
        raise InputError(
            f"line {number} is not a whole MAF row: s, name, start, size, strand, length, text"
        )
    sequence, declared = printable(fields[6], number), int(fields[3][:20])
    residues = len(sequence) - sequence.count(b"-")
    # Writers disagree on whether '.' counts towards the size.
    if declared != residues and declared != residues - sequence.count(b"."):
        raise InputError(
            f"line {number} declares {declared} residues and holds {residues}; "
            "is the file cut short?"
        )
    return decode_title(fields[1]), sequence
