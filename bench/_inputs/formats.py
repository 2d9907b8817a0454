"""Which format a text is in, and where it starts below any titles and comments."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from bench._inputs.bare import first_line, read_bare, resembles_sequence, vet_title
from bench._inputs.fasta import read_fasta
from bench._inputs.fastq import read_fastq
from bench._inputs.faults import InputError, shown
from bench._inputs.foreign import refuse_foreign
from bench._inputs.interleaved import CLUSTAL_HEADER, STOCKHOLM_HEADER, read_clustal, read_stockholm
from bench._inputs.lines import COMMENT_MARKS, line_end, line_number
from bench._inputs.maf import read_maf
from bench._inputs.matrices import MATRIX_HEADER, read_matrix
from bench._inputs.phylip import PHYLIP_HEADER, read_phylip
from bench._inputs.records import GAPS, NamedRows, Records

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Input: TypeAlias = "Records | csr_array"
Reader: TypeAlias = Callable[[bytes, int], "Input | NamedRows"]

# A title can read like a header, and only the line below tells them apart.
_ABOVE_NO_RECORD = rb"(?!.*+\n\s*+(?:[#;].*+\s*+)*[>@])"
_MAF_ROW = rb"s[ \t]+\S+[ \t]+[0-9]+[ \t]+[0-9]"
# Each has a pattern for its first line, in either case.
_FORMATS: dict[str, tuple[bytes, Reader]] = {
    "FASTA": (rb">", read_fasta),
    "FASTQ": (rb"@", read_fastq),
    "MAF": (rb"##maf|(?:a(?:[ \t].*)?\n\s*+(?:#.*+\s*+)*)?" + _MAF_ROW, read_maf),
    "Clustal": (rb"(?:%s)" % CLUSTAL_HEADER + _ABOVE_NO_RECORD, read_clustal),
    "Stockholm": (STOCKHOLM_HEADER, read_stockholm),
    "PHYLIP": (PHYLIP_HEADER + _ABOVE_NO_RECORD, read_phylip),
    "Matrix Market": (MATRIX_HEADER, read_matrix),
}
_MOST_TITLES = 20
_CONTENT = re.compile(rb"\S")


def recognise(text: bytes) -> tuple[Reader, int] | None:
    """Return the format's reader and the offset of its first line, or None if there is none."""
    titles, end = list[int](), 0
    while content := _CONTENT.search(text, end):
        at, end = content.start(), line_end(text, content.start())
        line, start = first_line(text, at), text.rfind(b"\n", 0, at) + 1
        refuse_foreign(text, at)
        for opening, reader in _FORMATS.values():
            if re.compile(opening, re.IGNORECASE | re.MULTILINE).match(text, at):
                return reader, start
        if line.startswith(COMMENT_MARKS):
            continue
        is_sequence = resembles_sequence(line) or not (titles or line.strip(GAPS))
        if is_sequence and len(titles) <= 1:
            if titles:
                vet_title(text, titles[0], at)
            return read_bare, start
        if is_sequence or len(titles) == _MOST_TITLES:
            break
        titles.append(at)
    if not titles:
        return None
    raise InputError(
        f"line {line_number(text, titles[0])} ({shown(first_line(text, titles[0]))}) starts "
        f"none of {', '.join(_FORMATS)} and bare sequence"
    )
