import sys

import pytest

from bench._text import decode, shell_word


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_the_mark_decides_the_encoding_and_every_line_ends_in_lf(encoding):
    assert decode("\ufeffé\r\nb\rc\n".encode(encoding)) == "é\nb\nc\n"


@pytest.mark.parametrize(
    ("data", "text"),
    [(b"", ""), ("é".encode(), "é"), (b"caf\xe9!", "caf\ufffd!"), (b"\xff\xfea\0b", "a\ufffd")],
)
def test_without_a_mark_it_is_utf_8_and_a_stray_byte_is_no_error(data, text):
    assert decode(data) == text


@pytest.mark.parametrize(
    ("system", "word", "quoted"),
    [
        ("linux", "it's $HOME", """'it'"'"'s $HOME'"""),
        ("win32", "it's $HOME", "'it''s $HOME'"),
        ("win32", r"C:\Users\zoë\run-1", r"C:\Users\zoë\run-1"),
        ("win32", "gapmap,revcomp", "'gapmap,revcomp'"),
    ],
)
def test_a_word_of_a_hint_is_quoted_for_the_systems_shell(monkeypatch, system, word, quoted):
    monkeypatch.setattr(sys, "platform", system)
    assert shell_word(word) == quoted
