"""Which format a text is in, and where it starts below any titles and comments."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from bench._inputs.bare import first_line, only_gaps, read_bare, resembles_sequence, vet_title
from bench._inputs.fasta import read_fasta
from bench._inputs.fastq import read_fastq
from bench._inputs.faults import InputError, shown
from bench._inputs.interleaved import CLUSTAL_HEADER, STOCKHOLM_HEADER, read_clustal, read_stockholm
from bench._inputs.lines import COMMENT_MARKS, line_end, line_number, require_room_for_lines
from bench._inputs.maf import read_maf
from bench._inputs.matrices import MATRIX_HEADER, read_matrix
from bench._inputs.phylip import PHYLIP_HEADER, read_phylip
from bench._inputs.records import Records
from bench._units import listed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Input: TypeAlias = "Records | csr_array"


@dataclass(frozen=True)
class Format:
    name: str
    opening: bytes
    """A pattern for its first line, in either case."""
    reader: Callable[[bytes, int], Input]
    holds_whole_lines: bool = True

    def read(self, text: bytes, start: int) -> Input:
        if self.holds_whole_lines:
            require_room_for_lines(text)
        return self.reader(text, start)


# A title can read like a header, and only the line below tells them apart.
_ABOVE_NO_RECORD = rb"(?!.*+\n(?:\s|[#;].*)*+[>@])"
_MAF_ROW = rb"s[ \t]+\S+[ \t]+[0-9]+[ \t]+[0-9]"

MATRIX = Format("Matrix Market", MATRIX_HEADER, read_matrix)
_BARE = Format("bare sequence", b"", read_bare, holds_whole_lines=False)
_MARKED = (
    Format("FASTA", rb">", read_fasta, holds_whole_lines=False),
    Format("FASTQ", rb"@", read_fastq),
    Format("MAF", rb"##maf|(?:a(?:[ \t].*)?\n(?:\s|#.*)*+)?" + _MAF_ROW, read_maf),
    Format("Clustal", rb"(?:%s)" % CLUSTAL_HEADER + _ABOVE_NO_RECORD, read_clustal),
    Format("Stockholm", STOCKHOLM_HEADER, read_stockholm),
    Format("PHYLIP", PHYLIP_HEADER + _ABOVE_NO_RECORD, read_phylip),
    MATRIX,
)
# Each of these could pass for one of ours, with wrong residues.
_FOREIGN = {
    "GenBank": rb"LOCUS {2}",
    "EMBL": rb"ID {3}\S",
    "NEXUS": rb"#NEXUS",
    "PIR": rb">(?:P1|F1|DL|DC|RL|RC|N1|N3|XX);[^=\n]*\n.*\n[^>*]*\*",
    "SAM": rb"@(?:HD\tVN|SQ\tSN):",
}
_MOST_TITLES = 20
_CONTENT = re.compile(rb"\S")


def recognise(text: bytes) -> tuple[Format, int] | None:
    """The format, and the offset of its first line. None for a text of comments or of nothing."""
    titles: list[int] = []
    for at in _line_starts(text):
        line, start = first_line(text, at), text.rfind(b"\n", 0, at) + 1
        if marked := _opened_at(text, at):
            return marked, start
        if line.startswith(COMMENT_MARKS):
            continue
        is_sequence = resembles_sequence(line) or (only_gaps(line) and not titles)
        if is_sequence and len(titles) <= 1:
            if titles:
                vet_title(text, titles[0], at)
            return _BARE, start
        if is_sequence or len(titles) == _MOST_TITLES:
            break
        titles.append(at)
    if not titles:
        return None
    names = listed(each.name for each in (*_MARKED, _BARE))
    raise InputError(
        f"line {line_number(text, titles[0])} ({shown(first_line(text, titles[0]))}) starts "
        f"none of {names}"
    )


def _line_starts(text: bytes) -> Iterator[int]:
    """The first byte of each line that is no space."""
    start = 0
    while content := _CONTENT.search(text, start):
        yield content.start()
        start = line_end(text, content.start())


def _opened_at(text: bytes, at: int) -> Format | None:
    for name, opening in _FOREIGN.items():
        if re.compile(opening).match(text, at):
            raise InputError(f"line {line_number(text, at)} starts {name}; convert it to FASTA")
    flags = re.IGNORECASE | re.MULTILINE
    return next((each for each in _MARKED if re.compile(each.opening, flags).match(text, at)), None)
