"""PHYLIP, through Biopython, which is told each dialect in turn until one fits the header."""

import io
import re
from typing import Any

from bench._inputs.bare import NUCLEOTIDES
from bench._inputs.faults import InputError, Room, shown
from bench._inputs.lines import COMMENT_MARKS, SYMBOLS, WHITESPACE, line_number, stray_byte
from bench._inputs.records import NamedRows, decode_title

PHYLIP_HEADER = rb"([0-9]{1,18})[ \t]+([0-9]{1,18})(?:[ \t]+([IS]))?[ \t]*$"

_Rows = list[tuple[bytes, bytes]]

_IGNORED, _NAME_WIDTH = WHITESPACE + b"0123456789", 10
# Biopython refuses every dot, and takes a tab for a residue.
_HIDE_DOTS, _SHOW_DOTS = bytes.maketrans(b".\t", b"\0 "), bytes.maketrans(b"\0", b".")
_DNA_DELETIONS = bytes.maketrans(b"Oo", b"--")
# The lines, Biopython's text and its records, a reading that is kept, and the one that is tried.
_COPIES, _BYTES_PER_LINE, _BYTES_PER_ROW = 7, 256, 1024


def read_phylip(text: bytes, start: int) -> NamedRows:
    headers = list(re.compile(rb"(?im)^[ \t\v\f]*" + PHYLIP_HEADER).finditer(text, start))
    rows = min(max(int(header[1]) for header in headers), lines := text.count(b"\n"))
    needed = _COPIES * len(text) + _BYTES_PER_LINE * lines + _BYTES_PER_ROW * rows
    Room().require(needed, "trying the dialects of PHYLIP")
    ends = [header.start() for header in headers[1:]] + [len(text)]
    for header, end in zip(headers, ends, strict=True):
        yield from ((decode_title(name), row) for name, row in _rows(header, end))


def _rows(header: re.Match[bytes], end: int) -> _Rows:
    text, count, width = header.string, int(header[1]), int(header[2])
    lines = list(map(bytes.strip, text[header.end() : end].translate(_HIDE_DOTS).split(b"\n")))
    lines = [line for line in lines if line and not line.startswith(COMMENT_MARKS)]
    layouts = header[3].upper() if header[3] else b"I" if len(lines) == count else b"IS"
    found = [rows for each in layouts if (rows := _parsed(lines, count, width, each == ord("S")))]
    if not found:
        fault = (
            f"declares {count:,} PHYLIP rows of {width:,} columns, and the letters up to line "
            f"{line_number(text, end - 1)} give something else; is the file cut short?"
        )
    elif found[0] != found[-1]:
        fault = "heads rows that can be read as interleaved or as sequential; end it with I or S"
    elif not (fault := _stray_in(found[0])):
        is_dna = not any(row.translate(None, NUCLEOTIDES + b"Oo-.~?") for _, row in found[0])
        return [(name, row.translate(_DNA_DELETIONS if is_dna else None)) for name, row in found[0]]
    raise InputError(f"line {line_number(text, header.start())} {fault}")


def _parsed(lines: list[bytes], count: int, width: int, is_sequential: bool) -> _Rows:
    """Parse the rows and check their declared width, since Biopython would miss a cut."""
    from Bio.AlignIO.PhylipIO import PhylipIterator, RelaxedPhylipIterator  # Slow to import.

    fitting: _Rows = []
    parser: Any
    for parser in (RelaxedPhylipIterator, PhylipIterator):
        given = _unwrapped(lines, width, parser is PhylipIterator) if is_sequential else lines
        if not 0 < count <= len(given) or (is_sequential and len(given) > count):
            continue
        # Biopython needs something after each name, and a digit counts for nothing.
        first = (line.ljust(_NAME_WIDTH) + b" 0" for line in given[:count])
        text = io.BytesIO(b"\n".join([b"%d 0" % count, *first, *given[count:]]))
        try:
            alignment = next(parser(io.TextIOWrapper(text, "ascii", "surrogateescape")))
        except ValueError:
            continue
        rows = [bytes(row.seq).translate(_SHOW_DOTS, _IGNORED) for row in alignment]
        if all(len(row) == width for row in rows):
            names = (row.id.encode(errors="surrogateescape") for row in alignment)
            fitting = list(zip((name.translate(_SHOW_DOTS) for name in names), rows, strict=True))
            if len(alignment[0]) == width + 1:  # Or a digit may be part of a name, as in `Seq 1`.
                break
    return fitting


def _unwrapped(lines: list[bytes], width: int, is_strict: bool) -> list[bytes]:
    """Put each row on one line, since Biopython's sequential parser knows no long names."""
    rows, missing = list[list[bytes]](), 0
    for line in lines:
        if missing <= 0:
            name = line[:_NAME_WIDTH] if is_strict else line.split(maxsplit=1)[0]
            rows.append([name.ljust(_NAME_WIDTH) + b" "])
            line, missing = line[len(name) :], width
        rows[-1].append(line.translate(None, _IGNORED))
        missing -= len(rows[-1][-1])
    return list(map(b"".join, rows))


def _stray_in(rows: _Rows) -> str:
    """Describe the first stray byte. A dot is ambiguous, so stray, if the first row has none."""
    allowed = b"?" + (SYMBOLS if b"." in rows[0][1] else SYMBOLS.replace(b".", b""))
    name, row = next((pair for pair in rows if stray_byte(pair[1], allowed)), (b"", b""))
    return f"heads the row {shown(name)}, with {stray_byte(row, allowed)}" if row else ""
