"""Sequence with no title. Nothing marks it as such, so its letters have to."""

import re
import string

import numpy as np

from bench._inputs.fasta import split_records
from bench._inputs.faults import InputError, shown
from bench._inputs.lines import line_number
from bench._inputs.records import Joiner, Records

TITLE = "sequence"

_SIGNS = b"-.*?~"
_BASES = b"ACGTUNacgtun"
_NUCLEOTIDES = _BASES + b"RYSWKMBDHVXryswkmbdhvx"
_ALPHABETS = (_NUCLEOTIDES, string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_NO_LETTERS = bytes(byte for byte in range(256) if not bytes([byte]).isalpha())
# Longer than a word, or in the blocks of ten that databases print.
_NO_PROSE = re.compile(rb"[A-Za-z]{25}|[A-Z]{10} [A-Z]{10}|[a-z]{10} [a-z]{10}")
_LINE_START = re.compile(rb"[^\n]{0,4096}")


def resembles_sequence(line: bytes) -> bool:
    """As opposed to a title. A line of gaps may be either, and is left to the caller."""
    letters = line.translate(None, _NO_LETTERS)
    if not letters:
        return False
    mostly_bases = 5 * len(letters.translate(None, _BASES)) <= len(letters)
    one_word = line.translate(None, _SIGNS) == letters
    codes = letters.isupper() or (letters.islower() and _spelled_with(letters, _NUCLEOTIDES))
    return mostly_bases or (one_word and codes) or bool(_NO_PROSE.search(line))


def only_gaps(line: bytes) -> bool:
    return not line.strip(b"-.")


def first_line(text: bytes, start: int) -> bytes:
    """Or as much of it as tells what it is."""
    match = _LINE_START.match(text, start)
    assert match is not None
    return match[0].strip()


def vet_title(text: bytes, title: int, sequence: int) -> None:
    """A line is only left out if it could not be part of the sequence below it."""
    line = first_line(text, title)
    if _spelled_with(line, _alphabet_of(first_line(text, sequence))):
        raise InputError(
            f"line {line_number(text, title)} ({shown(line)}) may be a title or sequence; "
            "start it with '>', or put a '>name' line on top"
        )


def read_bare(text: bytes, start: int) -> Records:
    """The first line decides the alphabet, so that a name or a remark further down stands out."""
    alphabet = _alphabet_of(first_line(text, start))
    joiner = Joiner()
    joiner.add(TITLE, b"")
    for titles, _, residues in split_records(text, start):
        if titles or not _spelled_with(residues.tobytes(), alphabet):
            raise InputError(_fault(text, start, alphabet))
        joiner.extend([], np.zeros(0, np.int64), residues)
    return joiner.finish()


def _alphabet_of(line: bytes) -> bytes:
    return next((each for each in _ALPHABETS if _spelled_with(line, each)), _NUCLEOTIDES)


def _spelled_with(text: bytes, alphabet: bytes) -> bool:
    return not text.translate(None, alphabet + _SIGNS + b" \t")


def _fault(text: bytes, start: int, alphabet: bytes) -> str:
    allowed = re.escape(alphabet + _SIGNS + b" \t\v\f")
    stray = re.compile(rb"^(?![ \t\v\f]*[#;])[%s]*+(.)" % allowed, re.MULTILINE).search(text, start)
    assert stray is not None
    first, other = line_number(text, start), line_number(text, stray.start())
    if stray[1] in b">@":
        return (
            f"line {first} looks like sequence, and stands above the first record on line {other}; "
            "give it a '>name' line, or start it with '#' if it is a remark"
        )
    cure = "put a '>name' line on top" if stray[1].isalpha() else "convert it to FASTA"
    return (
        f"no known header stands above line {first}, and line {other} has {shown(stray[1])}, "
        f"so it is no bare sequence either; {cure}"
    )
