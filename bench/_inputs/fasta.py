"""FASTA, a piece at a time in NumPy, so that neither a line nor a record costs a step of Python.

Biopython takes any byte for a residue, and is slower on wrapped lines and on short records.
"""

import re
from itertools import compress

import numpy as np

from bench._inputs.faults import InputError, shown
from bench._inputs.lines import SYMBOLS, WHITESPACE, line_end, line_number, vetted
from bench._inputs.records import GAPS, Joiner, Offsets, Records, Row, decode_title

# Small enough for the temporary arrays to stay in a core's cache.
PIECE_BYTES = 1 << 18

_INDENT = re.compile(rb"\n[ \t\v\f]+")
_NO_SEQUENCE = re.compile(rb"[ \t\v\f]*[>#;]")
_SAFE_CUT = re.compile(rb"[A-Za-z.\n-]|\Z")
_STRAY = re.compile(rb"(?m)^(?![ \t\v\f]*[>#;])[%s \t\v\f]*+." % re.escape(SYMBOLS))
_NO_NUCLEOTIDES = b"EFIJLOPQZefijlopqz"
_GREP_SEPARATOR = re.compile(rb"(?m)^(?!>)(.++)\n--\n(?=>.*+\n(?!>)(.*+))")
_TITLE_OR_LAST_SIGNS = re.compile(
    rb"\n[ \t\v\f]*+(?:>|([-.~*]++)(?=[ \t]*+(?:\n\s*+[#;].*+)*(?:\n\s*+>|\s*+\Z)))"
)


def read_fasta(text: bytes, start: int, untitled: str | None = None) -> Records:
    """Read FASTA records. `untitled` names a first record that has no title line."""
    joiner, at = Joiner(), start
    if untitled:
        joiner.add(untitled, b"")
    while at < len(text):
        stop = _end_of_piece(text, at)
        titles, starts, residues, others = _split(text[at:stop].removesuffix(b"\n") + b"\n")
        if others.strip(WHITESPACE):
            _refuse_stray(text, at)
        if others:
            refuse_words(text, at, stop, _NO_NUCLEOTIDES)
        joiner.extend(titles, starts, residues)
        at = stop
    records = joiner.finish()
    if len(records.row):
        _refuse_separator(text, start, records)
    return records


def _end_of_piece(text: bytes, start: int) -> int:
    """Find where a piece ends: at a newline, or where a long line's rest reads like a line."""
    if stop := text.rfind(b"\n", start, start + PIECE_BYTES) + 1:
        return stop
    if _NO_SEQUENCE.match(text, start):
        return line_end(text, start)
    cut = _SAFE_CUT.search(text, start + PIECE_BYTES)
    assert cut is not None
    return cut.start()


def _split(piece: bytes) -> tuple[list[str], Offsets, Row, bytes]:
    """Return the titles, where their records start, the residues, and any other bytes."""
    data = np.frombuffer(piece, np.uint8)
    ends = np.flatnonzero(data == ord("\n")) + 1
    lengths = np.diff(ends, prepend=0)
    firsts = data[ends - lengths]
    if np.isin(firsts[firsts <= ord(" ")], list(b" \t\v\f")).any():
        return _split(_INDENT.sub(b"\n", b"\n" + piece))

    is_title = firsts == ord(">")
    is_sequence = ~is_title & (firsts != ord("#")) & (firsts != ord(";"))
    # The methods of `bytes` move whole lines, several times faster than a mask does.
    if is_sequence.all():
        letters, title_lines = piece.replace(b"\n", b""), b""
    else:
        lines = piece.split(b"\n")
        letters = b"".join(compress(lines, is_sequence.tobytes()))
        title_lines = b"\n".join(compress(lines, is_title.tobytes()))
    residues, counts = np.frombuffer(letters, np.uint8), (lengths - 1) * is_sequence
    only_letters = ((residues | 0x20) - ord("a")).max(initial=0) < 26
    if others := b"" if only_letters else letters.translate(None, SYMBOLS):
        kept = np.repeat(is_sequence, lengths) & (data > ord(" "))
        residues, counts = data[kept], np.add.reduceat(kept, ends - lengths, dtype=np.int64)

    titles = map(str.strip, decode_title(title_lines)[1:].split("\n>") if title_lines else ())
    return list(titles), np.cumsum(counts)[is_title], residues, others


def refuse_words(text: bytes, start: int, stop: int, letters: bytes) -> None:
    """Refuse a line with any of `letters` whose spaces do not part it into equal blocks."""
    spaced = re.compile(rb"(?m)^[ \t]*+(?![>#;])(?=\S++[ \t]++\S)(?=.*[%s]).*" % letters)
    for line in spaced.finditer(text, start, stop):
        *blocks, last = map(len, line[0].split())
        if len({*blocks}) > 1 or last > blocks[0]:
            raise InputError(
                f"line {line_number(text, line.start())} ({shown(line[0])}) has words, or a name "
                "beside its sequence; put each name on a '>' line, and start a remark with '#'"
            )


def _refuse_stray(text: bytes, start: int) -> None:
    stray = _STRAY.search(text, text.rfind(b"\n", 0, start) + 1)
    assert stray is not None
    line, number = stray[0].translate(None, WHITESPACE), line_number(text, stray.start())
    if line == b"@":
        raise InputError(f"line {number} has a FASTQ title ('@') among FASTA records")
    if line.endswith(b">"):
        raise InputError(f"line {number} has a '>' inside its sequence; a title must start a line")
    vetted(line, number)


def _refuse_separator(text: bytes, start: int, records: Records) -> None:
    """Refuse a last line such as grep's `--`, unless it pads its row to another's length."""
    if b"\n--\n" in text:
        for found in _GREP_SEPARATOR.finditer(text, start):
            if len(found[2]) > len(found[1]):  # No row is wrapped at that width.
                number = line_number(text, found.end(1) + 1)
                raise InputError(f"line {number} ('--') may be a separator, as grep's; remove it")
    lengths, ends = np.diff(records.bounds), records.bounds[1:]
    last, before = records.row[ends - 1], records.row[np.maximum(ends - 2, 0)]
    ends_in_gap = np.isin(last, list(GAPS)) & (lengths != lengths[0]).any()
    in_doubt = ends_in_gap | ((last == ord("*")) & (before == ord("*")))
    in_doubt[in_doubt] = ~np.isin(lengths[in_doubt], lengths[~in_doubt])
    if not in_doubt.any() or records.has_insertions():
        return
    record = 0
    for line in _TITLE_OR_LAST_SIGNS.finditer(text, start):
        if not line[1]:
            record += 1
        elif in_doubt[record] and len(line[1]) < lengths[record]:
            raise InputError(
                f"line {line_number(text, line.end())} ({shown(line[1])}) may be a separator, "
                "since it aligns its row with no other; remove it, or join it to the line above"
            )
