"""FASTA, a piece at a time in NumPy, so that neither a line nor a record costs a step of Python."""

import re
from collections.abc import Iterator
from itertools import compress

import numpy as np

from bench._inputs.faults import InputError
from bench._inputs.lines import COMMENT_MARKS, WHITESPACE, line_end, line_number, stray_byte
from bench._inputs.records import Joiner, Offsets, Records, Row, decode_title

# Small enough for the temporary arrays to stay in a core's cache.
PIECE_BYTES = 1 << 18

_NEWLINE, _SPACE, _TITLE_MARK = b"\n >"
_INDENT = re.compile(rb"\n[ \t\v\f]+")
_NO_SEQUENCE = re.compile(rb"[ \t\v\f]*[>#;]")
_SAFE_CUT = re.compile(rb"[A-Za-z.\n-]|\Z")
_COUNTER = re.compile(rb"^[0-9]+\s|\s[0-9]+(\s|$)")


def read_fasta(text: bytes, start: int) -> Records:
    joiner = Joiner()
    for part in split_records(text, start):
        joiner.extend(*part)
    return joiner.finish()


def split_records(text: bytes, start: int) -> Iterator[tuple[list[str], Offsets, Row]]:
    """For each piece: its titles, where their records start in its residues, and those."""
    while start < len(text):
        stop = _end_of_piece(text, start)
        piece = text[start:stop]
        titles, starts, residues, is_suspect = _split(piece.removesuffix(b"\n") + b"\n")
        if is_suspect:
            _vet(text, start, piece)
        yield titles, starts, residues
        start = stop


def _end_of_piece(text: bytes, start: int) -> int:
    """A line of sequence may be cut, wherever its rest reads like a line of its own."""
    if stop := text.rfind(b"\n", start, start + PIECE_BYTES) + 1:
        return stop
    if _NO_SEQUENCE.match(text, start):
        return line_end(text, start)
    cut = _SAFE_CUT.search(text, start + PIECE_BYTES)
    assert cut is not None
    return cut.start()


def _split(piece: bytes) -> tuple[list[str], Offsets, Row, bool]:
    data = np.frombuffer(piece, np.uint8)
    ends = np.flatnonzero(data == _NEWLINE) + 1
    lengths = np.diff(ends, prepend=0)
    firsts = data[ends - lengths]
    if (_is_space(firsts) & (firsts != _NEWLINE)).any():
        return _split(_INDENT.sub(b"\n", b"\n" + piece))

    is_title = firsts == _TITLE_MARK
    is_sequence = ~is_title & (firsts != ord("#")) & (firsts != ord(";"))
    # The methods of `bytes` move whole lines, several times faster than a mask does.
    if is_sequence.all():
        letters, title_lines = piece.replace(b"\n", b""), b""
    else:
        lines = piece.split(b"\n")
        letters = b"".join(compress(lines, is_sequence.tobytes()))
        title_lines = b"\n".join(compress(lines, is_title.tobytes()))
    residues, counts = np.frombuffer(letters, np.uint8), (lengths - 1) * is_sequence
    is_suspect = bool((firsts == ord("@")).any())
    if residues.min(initial=0xFF) <= _SPACE:
        kept = np.repeat(is_sequence, lengths) & ~_is_space(data)
        residues, counts = data[kept], np.add.reduceat(kept, ends - lengths, dtype=np.int64)
        is_digit = (residues >= ord("0")) & (residues <= ord("9"))
        is_suspect |= bool((is_digit | (residues < _SPACE)).any())
    is_suspect |= bool(residues.max(initial=0) > ord("~") or (residues == _TITLE_MARK).any())

    titles = []
    if title_lines:
        titles = list(map(str.strip, decode_title(title_lines)[1:].split("\n>")))
    return titles, np.cumsum(counts)[is_title], residues, is_suspect


def _is_space(data: Row) -> np.typing.NDArray[np.bool_]:
    return np.equal(data, _SPACE) | ((data >= ord("\t")) & (data <= ord("\f")))


def _vet(text: bytes, start: int, piece: bytes) -> None:
    for index, line in enumerate(map(bytes.strip, piece.split(b"\n"))):
        if not line.startswith((b">", *COMMENT_MARKS)) and _fault(line):
            if index == 0:  # A column counts from the start of the line, which may have been cut.
                line = text[text.rfind(b"\n", 0, start) + 1 : start] + line
            raise InputError(f"line {line_number(text, start) + index} has {_fault(line)}")


def _fault(line: bytes) -> str:
    if line.startswith(b"@"):
        return "a FASTQ title ('@') among FASTA records"
    if b">" in line:
        return "a '>' inside its sequence; a new record must start a line"
    if _COUNTER.search(line):
        return "a number beside its sequence, which would count as residues; remove it"
    return stray_byte(line.translate(None, WHITESPACE))
