"""Matrix Market, through SciPy.

SciPy takes the start of a number for all of it (2 for `2,5`) and ignores the rest of a line, so
it only gets entries that have been vetted.
"""

import io
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from bench._inputs.faults import InputError, Room, shown
from bench._inputs.lines import line_end, line_number, numbered_lines
from bench._units import plural

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MATRIX_HEADER = rb"%%?MatrixMarket\b"

_BANNER = re.compile(
    r"\S+\s+matrix\s+(coordinate|array(?!\s+pattern))\s+"
    r"(real|double|integer|unsigned-integer|pattern|complex)\s+"
    r"(general|symmetric|skew-symmetric|hermitian)"
)
# No group is possessive, since Python 3.11.2, which Debian 12 has, matches those wrongly.
_REAL = rb"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eEdD][-+]?+[0-9]++)?"
_NO_ENTRY = re.compile(rb"\n[ \t]*+(?:[%#;].*+)?(?=\n)")
_FORTRAN_EXPONENTS = bytes.maketrans(b"dD", b"ee")
# An entry is held as read, sorted and mirrored. A row or a column has pointers and vector elements.
_BYTES_PER_ENTRY, _BYTES_PER_SIDE, _COPIES_OF_THE_TEXT = 64, 48, 3


def read_matrix(text: bytes, start: int) -> "csr_array":
    from scipy.io import mmread  # Slow to import, and most inputs are sequences.
    from scipy.sparse import csr_array

    layout, field, symmetry, sizes, line = _read_header(text, start)
    rows, columns, *declared = sizes
    triangle = rows * (rows - 1 if symmetry == "skew-symmetric" else rows + 1) // 2
    count = declared[0] if declared else rows * columns if symmetry == "general" else triangle
    if not (rows and columns and count):
        raise InputError(f"line {line} declares an empty matrix")
    needed = _BYTES_PER_ENTRY * count * (1 if symmetry == "general" else 2)
    needed += _BYTES_PER_SIDE * (rows + columns) + _COPIES_OF_THE_TEXT * len(text)
    Room().require(needed, f"the {rows:,} × {columns:,} matrix of line {line}")
    # Blank lines stand in for titles and comments, so that SciPy counts lines as the file does.
    header = f"%%MatrixMarket matrix {layout} {field} {symmetry}" + "\n" * (line - 1)
    header += " ".join(map(str, sizes))
    try:
        read: Any = mmread(io.BytesIO(header.encode() + _entries(text, line, layout, field, count)))
    except (ValueError, OverflowError) as error:
        raise InputError(str(error).lower()) from error
    if layout == "coordinate" and symmetry != "general":
        _vet_triangle(read, count, symmetry)
    matrix: csr_array = csr_array(read, dtype=np.float64)
    matrix.sum_duplicates()
    if not matrix.nnz:
        raise InputError("the matrix is empty: every value is zero")
    if len(faulty := np.flatnonzero(~np.isfinite(matrix.data))):
        row = np.searchsorted(matrix.indptr, faulty[0], "right")
        column = matrix.indices[faulty[0]] + 1
        raise InputError(f"the value in row {row}, column {column} is not finite as a 64-bit float")
    return matrix


def _read_header(text: bytes, start: int) -> tuple[str, str, str, list[int], int]:
    """Return the layout, the field, the symmetry, the sizes and the number of their line."""
    lines = numbered_lines(text, start)
    number, line = next(lines)
    if not (banner := _BANNER.fullmatch(line.decode("latin-1").lower())):
        example = "%%MatrixMarket matrix coordinate real general"
        raise InputError(f"line {number} is not a header such as '{example}'")
    layout, field, symmetry = banner.groups()
    if field == "complex":
        raise InputError(f"line {number} declares a complex matrix; only real ones are read")
    number, line = next((pair for pair in lines if pair[1][0] not in b"%#;"), (number, b""))
    if not line:
        raise InputError(f"no sizes follow line {number}; is the file cut short?")
    wanted, words = ["rows", "columns", "entries"][: 2 if layout == "array" else 3], line.split()
    if len(words) != len(wanted) or not all(word.isdigit() and len(word) < 40 for word in words):
        raise InputError(f"line {number} has {shown(line)} in place of: {', '.join(wanted)}")
    if symmetry != "general" and int(words[0]) != int(words[1]):
        raise InputError(f"line {number} declares a {symmetry} matrix that is not square")
    # Integers are read as reals, whose sums cannot wrap.
    return layout, field if field == "pattern" else "real", symmetry, list(map(int, words)), number


def _entries(text: bytes, sizes_line: int, layout: str, field: str, count: int) -> bytes:
    """Return the lines below the sizes, with a newline before each, and with comments blanked."""
    start = 0
    for _ in range(sizes_line):
        start = line_end(text, start)
    fields = {"row": rb"[0-9]++", "column": rb"[0-9]++"} if layout == "coordinate" else {}
    fields |= {} if field == "pattern" else {"value": _REAL}
    entry = rb"[ \t]++".join(fields.values())
    malformed = re.compile(rb"\n(?![ \t]*+(?:%s[ \t]*+)?(?:\n|\Z)|[ \t]*+[%%#;])" % entry)
    if bad := malformed.search(text, start - 1):
        line = text[bad.end() : line_end(text, bad.end())].strip()
        not_finite = re.search(rb"(?i)\s[-+]?(nan|inf)", b" " + line)
        cause = "whose value is not finite" if not_finite else f"in place of: {', '.join(fields)}"
        raise InputError(f"line {line_number(text, bad.end())} has {shown(line)}, {cause}")

    entries, blanked = _NO_ENTRY.subn(b"\n", b"\n" + text[start:] + b"\n")
    if (found := entries.count(b"\n") - 1 - blanked) != count:
        declared = plural(count, "entry", "entries")
        hint = "; is the file cut short?" if found < count else ""
        raise InputError(f"line {sizes_line} declares {declared} and has {found:,} below it{hint}")
    return entries.translate(_FORTRAN_EXPONENTS, b"+")


def _vet_triangle(read: Any, count: int, symmetry: str) -> None:
    """Refuse an entry on both sides of the diagonal, or on a skew-symmetric matrix's diagonal."""
    rows, columns = read.row[:count], read.col[:count]
    on_diagonal = rows[(rows == columns) & (read.data[:count] != 0)]
    if symmetry == "skew-symmetric" and len(on_diagonal):
        raise InputError(f"row {on_diagonal[0] + 1} of a skew-symmetric matrix has a diagonal")
    if (rows < columns).any():
        pairs = np.column_stack([np.maximum(rows, columns), np.minimum(rows, columns)])
        keys = pairs.astype(np.int64).view("V16").ravel()
        if len(both := np.intersect1d(keys[rows < columns], keys[rows > columns])):
            row, column = both[:1].view(np.int64) + 1
            raise InputError(
                f"row {row}, column {column} is given on both sides of the diagonal; "
                f"a {symmetry} matrix lists one side, and a general one both"
            )
