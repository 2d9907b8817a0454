"""FASTQ, wrapped or not, through Biopython. The qualities are checked for length and left out."""

import io
import re
from collections.abc import Iterator

from bench._inputs.faults import InputError
from bench._inputs.lines import line_number, stray_byte
from bench._inputs.records import Records
from bench._units import KIB

_EMPTY_LAST_READ = re.compile(rb"\n\n\+.*\n\Z")


def read_fastq(text: bytes, start: int) -> Records:
    return Records.join(_reads(text, start))


def _reads(text: bytes, start: int) -> Iterator[tuple[str, bytes]]:
    from Bio.SeqIO.QualityIO import FastqGeneralIterator  # Slow to import.

    # Without its final newline, an empty last read has no line of qualities.
    stream = io.BytesIO(text + b"\n" if _EMPTY_LAST_READ.search(text[-KIB:]) else text)
    stream.seek(text.index(b"@", start))
    lines = io.TextIOWrapper(stream, "utf-8", "surrogateescape", newline="\n")
    whole = 0
    try:
        for title, letters, _ in FastqGeneralIterator(lines):
            sequence = letters.encode(errors="surrogateescape")
            if not sequence.isalpha() and (fault := stray_byte(sequence)):
                raise ValueError(f"it has {fault}")
            yield title.strip(), sequence
            whole += 1
    except ValueError as error:
        last = line_number(text, len(text) - 1) - sum(1 for _ in lines)
        cause = str(error).rstrip(".")
        raise InputError(
            f"FASTQ record {whole + 1:,} is damaged or cut short, at or before line {last} "
            f"({cause[:200]})"
        ) from error
