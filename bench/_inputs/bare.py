"""Sequence with no title. Nothing marks it as such, so its letters have to."""

import re

from bench._inputs.fasta import read_fasta, refuse_words
from bench._inputs.faults import InputError, shown
from bench._inputs.lines import LETTERS, line_number
from bench._inputs.records import GAPS, Records

_SIGNS = GAPS + b"*"
_BASES = b"ACGTUNacgtun"
NUCLEOTIDES = _BASES + b"RYSWKMBDHVXryswkmbdhvx"
_ALPHABETS = (NUCLEOTIDES, LETTERS.upper(), LETTERS.lower())
# Longer than a word, or in the blocks of ten that databases print.
_NO_PROSE = re.compile(rb"[A-Za-z]{25}|[A-Z]{10} [A-Z]{10}|[a-z]{10} [a-z]{10}")


def resembles_sequence(line: bytes) -> bool:
    """Tell sequence from a title. A line of gaps may be either, and is left to the caller."""
    if not (letters := re.sub(rb"[^A-Za-z]", b"", line)):
        return False
    mostly_bases = 5 * len(letters.translate(None, _BASES)) <= len(letters)
    one_word = line.translate(None, _SIGNS + b"?") == letters
    codes = letters.isupper() or (letters.islower() and _spelled_with(letters, NUCLEOTIDES))
    return mostly_bases or (one_word and codes) or bool(_NO_PROSE.search(line))


def first_line(text: bytes, start: int) -> bytes:
    """Return the line, or as much of it as tells what it is."""
    return text[start : start + 4096].partition(b"\n")[0].strip()


def vet_title(text: bytes, title: int, sequence: int) -> None:
    """Refuse a title line that could be part of the sequence below it."""
    line = first_line(text, title)
    alphabet = _alphabet_of(first_line(text, sequence))
    if _spelled_with(line, alphabet + alphabet.swapcase() if line.isalpha() else alphabet):
        raise InputError(
            f"line {line_number(text, title)} ({shown(line)}) may be a title or sequence; "
            "start it with '>', or put a '>name' line on top"
        )


def read_bare(text: bytes, start: int) -> Records:
    """Read untitled sequence in its first line's alphabet, so that a later remark stands out."""
    allowed = re.escape(_alphabet_of(first_line(text, start)) + _SIGNS + b" \t\v\f")
    # In GDE and MEGA, `#name` starts another record.
    pattern = re.compile(rb"(?m)^(?![ \t\v\f]*(?:;|#(?!\w)))[%s]*+(.)" % allowed)
    if not (stray := pattern.search(text, start)):
        refuse_words(text, start, len(text), LETTERS)
        return read_fasta(text, start, untitled="sequence")
    first, other = line_number(text, start), line_number(text, stray.start())
    if stray[1] in b">@":
        raise InputError(
            f"line {first} looks like sequence, and stands above the first record on line {other}; "
            "give it a '>name' line, or start it with '#' if it is a remark"
        )
    cure = "put a '>name' line on top" if stray[1].isalpha() else "convert it to FASTA"
    raise InputError(
        f"no known header stands above line {first}, and line {other} has {shown(stray[1])}, "
        f"so it is no bare sequence either; {cure}"
    )


def _alphabet_of(line: bytes) -> bytes:
    return next((each for each in _ALPHABETS if _spelled_with(line, each)), NUCLEOTIDES)


def _spelled_with(text: bytes, alphabet: bytes) -> bool:
    return not text.translate(None, alphabet + _SIGNS + b"? \t")
