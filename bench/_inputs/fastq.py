"""FASTQ, wrapped or not, through Biopython. The qualities are checked for length and left out."""

import io
import re

from bench._inputs.faults import InputError
from bench._inputs.lines import LETTERS, line_number, line_stream, stray_byte
from bench._inputs.records import GAPS, NamedRows
from bench._units import KIB

_EMPTY_LAST_READ = re.compile(rb"\n\n\+.*\n\Z")


def read_fastq(text: bytes, start: int) -> NamedRows:
    from Bio.SeqIO.QualityIO import FastqGeneralIterator  # Slow to import.

    # Without its final newline, an empty last read has no line of qualities.
    ended = text + b"\n" if _EMPTY_LAST_READ.search(text[-KIB:]) else text
    stream, whole = line_stream(ended, text.index(b"@", start)), 0
    lines = io.TextIOWrapper(stream, "utf-8", "surrogateescape", newline="\n")
    try:
        for title, letters, _ in FastqGeneralIterator(lines):
            sequence = letters.encode(errors="surrogateescape")
            if not sequence.isalpha() and (fault := stray_byte(sequence, LETTERS + GAPS)):
                raise ValueError(f"it has {fault}")
            yield title.strip(), sequence.replace(b".", b"N")  # A base that was not called.
            whole += 1
    except ValueError as error:
        last = line_number(text, len(text) - 1) - sum(1 for _ in lines)
        cause = str(error).rstrip(".")
        raise InputError(
            f"FASTQ record {whole + 1:,} is damaged or cut short, at or before line {last} "
            f"({cause[:200]})"
        ) from error
