"""FASTA and MAF text, with line ends already turned into newlines."""

import re
from collections.abc import Iterator

from bench._inputs.records import first_word

_WHITESPACE = b" \t\n\v\f"
_PRINTABLE = bytes(range(0x21, 0x7F))
_FIRST_CONTENT = re.compile(rb"^[ \t]*[^#;\s]", re.MULTILINE)
_MAF_START = re.compile(rb"(a|track)(\s|$)")
_MAF_OTHER_LINES = frozenset({b"a", b"i", b"e", b"q", b"track"})


class FormatError(ValueError):
    """The text is not what its format allows; the message says where."""


def parse(text: bytes) -> Iterator[tuple[str, bytes]]:
    """The title and sequence of each record. The content decides the format."""
    content = _FIRST_CONTENT.search(text)
    if content is None:
        return iter(())
    start = content.end() - 1
    if text.startswith(b">", start):
        return _parse_fasta(text, start)
    if _MAF_START.match(text, start) or b"##maf" in text[:start]:
        return _parse_maf(text)
    line = text.count(b"\n", 0, start) + 1
    raise FormatError(f"line {line} starts neither a FASTA record ('>') nor a MAF block ('a')")


def _parse_fasta(text: bytes, start: int) -> Iterator[tuple[str, bytes]]:
    while start < len(text):
        body = _find(text, b"\n", start)
        stop = _find(text, b"\n>", body)
        title, sequence = _decode(text[start + 1 : body].strip()), _join_lines(text[body:stop])
        if b">" in sequence:
            raise FormatError(
                f"record {first_word(title)!r} has a '>' inside its sequence; "
                "a new record must start a line"
            )
        yield title, _printable(sequence, title)
        start = stop + 1


def _join_lines(lines: bytes) -> bytes:
    if b";" in lines or b"#" in lines:
        lines = re.sub(rb"\n[ \t]*[;#].*", b"", lines)
    return lines.translate(None, _WHITESPACE)


def _parse_maf(text: bytes) -> Iterator[tuple[str, bytes]]:
    for number, line in enumerate(text.split(b"\n"), 1):
        fields = line.split()
        if not fields or fields[0] in _MAF_OTHER_LINES or fields[0].startswith(b"#"):
            continue
        if fields[0] != b"s":
            raise FormatError(f"line {number} is not a MAF line: it starts with none of a s i e q")
        if len(fields) != 7 or not fields[3].isdigit():
            raise FormatError(
                f"line {number} is not a whole MAF row: s, name, start, size, strand, length, text"
            )
        title, sequence = _decode(fields[1]), fields[6]
        residues = len(sequence) - sequence.count(b"-")
        # Writers disagree on whether '.' counts towards the size.
        if int(fields[3][:20]) not in (residues, residues - sequence.count(b".")):
            raise FormatError(
                f"line {number} declares {fields[3].decode()} residues and holds {residues}; "
                "is the file cut short?"
            )
        yield title, _printable(sequence, title)


def _find(text: bytes, wanted: bytes, start: int) -> int:
    found = text.find(wanted, start)
    return len(text) if found < 0 else found


def _decode(title: bytes) -> str:
    # Names in any encoding then come out of `apply` as they went in.
    return title.decode(errors="surrogateescape")


def _printable(sequence: bytes, title: str) -> bytes:
    """An invisible byte would count as a residue and shift every position after it."""
    if strays := sequence.translate(None, _PRINTABLE):
        raise FormatError(
            f"record {first_word(title)!r} has the byte 0x{strays[0]:02x} in column "
            f"{sequence.index(strays[0]) + 1}, which is neither a residue nor a gap"
        )
    return sequence
