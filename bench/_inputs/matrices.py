"""Matrix Market, through SciPy.

SciPy takes the start of a number for all of it (2 for `2,5`) and ignores the rest of a line, so
it only gets entries that have been vetted.
"""

import io
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bench._inputs.faults import InputError, Room, shown
from bench._inputs.lines import line_end, line_number, numbered_lines
from bench._units import plural

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MATRIX_HEADER = rb"%%?MatrixMarket\b"

_COMMENT_MARKS = (b"%", b"#", b";")
# No group is possessive, since Python 3.11.2, which Debian 12 has, matches those wrongly.
_REAL = rb"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eEdD][-+]?+[0-9]++)?"
_FIELDS = ("real", "double", "integer", "unsigned-integer", "pattern")
_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")
_NO_ENTRY = re.compile(rb"\n[ \t]*+(?:[%#;].*+)?(?=\n)")
_FORTRAN_EXPONENTS = bytes.maketrans(b"dD", b"ee")
# Two indices and a value, as read and as sorted, and a copy while it is mirrored.
_BYTES_PER_ENTRY = 64
_COPIES_OF_THE_TEXT = 3


@dataclass(frozen=True)
class _Header:
    layout: str
    is_pattern: bool
    symmetry: str
    sizes: tuple[int, ...]
    line: int
    """That of the sizes."""

    @property
    def entries(self) -> int:
        rows, columns, *declared = self.sizes
        if declared or self.symmetry == "general":
            return declared[0] if declared else rows * columns
        return rows * (rows - 1 if self.symmetry == "skew-symmetric" else rows + 1) // 2

    @property
    def text(self) -> bytes:
        """Integers are read as reals, whose sums cannot wrap."""
        field, sizes = "pattern" if self.is_pattern else "real", " ".join(map(str, self.sizes))
        return f"%%MatrixMarket matrix {self.layout} {field} {self.symmetry}\n{sizes}".encode()


def read_matrix(text: bytes, start: int) -> "csr_array":
    from scipy.io import mmread  # Slow to import, and most inputs are sequences.
    from scipy.sparse import csr_array

    header = _read_header(text, start)
    rows, columns = header.sizes[:2]
    stored = header.entries * (1 if header.symmetry == "general" else 2)
    # Row pointers, and the two vectors without which a matrix is of no use.
    needed = _BYTES_PER_ENTRY * stored + 8 * (2 * rows + columns) + _COPIES_OF_THE_TEXT * len(text)
    Room().require(needed, f"the {rows:,} × {columns:,} matrix of line {header.line}")
    try:
        read: Any = mmread(io.BytesIO(header.text + _vetted_entries(text, header)))
    except (ValueError, OverflowError) as error:
        raise InputError(_with_our_line(str(error), text, header)) from error
    if header.layout == "coordinate" and header.symmetry != "general":
        _vet_triangle(read, header)
    matrix: csr_array = csr_array(read, dtype=np.float64)
    matrix.sum_duplicates()
    if not matrix.nnz:
        raise InputError("the matrix is empty: every value is zero")
    if len(faulty := np.flatnonzero(~np.isfinite(matrix.data))):
        row = np.searchsorted(matrix.indptr, faulty[0], "right")
        column = matrix.indices[faulty[0]] + 1
        raise InputError(f"the value in row {row}, column {column} is not finite as a 64-bit float")
    return matrix


def _read_header(text: bytes, start: int) -> _Header:
    lines = numbered_lines(text, start)
    number, banner = next(lines)
    match banner.decode(errors="replace").lower().split()[1:]:
        case [_, _, "complex", *_]:
            raise InputError(f"line {number} declares a complex matrix; only real ones are read")
        case ["matrix", "coordinate" | "array" as layout, field, symmetry] if (
            field in _FIELDS and symmetry in _SYMMETRIES and (layout, field) != ("array", "pattern")
        ):
            pass
        case _:
            raise InputError(
                f"line {number} is not a header such as "
                "'%%MatrixMarket matrix coordinate real general'"
            )

    content = (pair for pair in lines if not pair[1].startswith(_COMMENT_MARKS))
    number, line = next(content, (number, b""))
    if not line:
        raise InputError(f"no sizes follow line {number}; is the file cut short?")
    wanted, words = ["rows", "columns", "entries"][: 2 if layout == "array" else 3], line.split()
    if len(words) != len(wanted) or not all(word.isdigit() and len(word) < 40 for word in words):
        raise InputError(f"line {number} has {shown(line)} in place of: {', '.join(wanted)}")
    header = _Header(layout, field == "pattern", symmetry, tuple(map(int, words)), number)
    if not (all(header.sizes) and header.entries):
        raise InputError(f"line {number} declares an empty matrix")
    if symmetry != "general" and header.sizes[0] != header.sizes[1]:
        raise InputError(f"line {number} declares a {symmetry} matrix that is not square")
    return header


def _vetted_entries(text: bytes, header: _Header) -> bytes:
    """One a line, with a newline before each and after the last."""
    start = 0
    for _ in range(header.line):
        start = line_end(text, start)
    fields = {"row": rb"[0-9]++", "column": rb"[0-9]++"} if header.layout == "coordinate" else {}
    fields |= {} if header.is_pattern else {"value": _REAL}
    entry = rb"[ \t]++".join(fields.values())
    malformed = re.compile(rb"\n(?![ \t]*+(?:%s[ \t]*+)?(?:\n|\Z)|[ \t]*+[%%#;])" % entry)
    if bad := malformed.search(text, start - 1):
        line = text[bad.end() : line_end(text, bad.end())].strip()
        not_finite = re.search(rb"(?i)\s[-+]?(nan|inf)", b" " + line)
        cause = "whose value is not finite" if not_finite else f"in place of: {', '.join(fields)}"
        raise InputError(f"line {line_number(text, bad.end())} has {shown(line)}, {cause}")

    entries = _NO_ENTRY.sub(b"", b"\n" + text[start:] + b"\n")
    if (found := entries.count(b"\n") - 1) != header.entries:
        declared = plural(header.entries, "entry", "entries")
        raise InputError(
            f"line {header.line} declares {declared} and has {found:,} below it"
            + "; is the file cut short?" * (found < header.entries)
        )
    return entries.translate(_FORTRAN_EXPONENTS, b"+")


def _with_our_line(message: str, text: bytes, header: _Header) -> str:
    """SciPy counts the lines of what it was given: a header of two, then only entries."""
    place = re.match(r"Line (\d+): (.*)", message)
    if not place:
        return message
    below = (pair for pair in numbered_lines(text, 0) if pair[0] > header.line)
    entries = [number for number, line in below if not line.startswith(_COMMENT_MARKS)]
    return f"line {entries[min(int(place[1]) - 3, len(entries) - 1)]}: {place[2].lower()}"


def _vet_triangle(read: Any, header: _Header) -> None:
    """An entry that is given on both sides of the diagonal would count twice."""
    rows, columns = read.row[: header.entries], read.col[: header.entries]
    if header.symmetry == "skew-symmetric":
        on_diagonal = rows[(rows == columns) & (read.data[: header.entries] != 0)]
        if len(on_diagonal):
            raise InputError(f"row {on_diagonal[0] + 1} of a skew-symmetric matrix has a diagonal")
    if (rows < columns).any():
        pairs = np.column_stack([np.maximum(rows, columns), np.minimum(rows, columns)])
        keys = pairs.astype(np.int64).view("V16").ravel()
        if len(both := np.intersect1d(keys[rows < columns], keys[rows > columns])):
            row, column = both[:1].view(np.int64) + 1
            raise InputError(
                f"row {row}, column {column} is given on both sides of the diagonal; "
                f"a {header.symmetry} matrix lists one side, and a general one both"
            )
