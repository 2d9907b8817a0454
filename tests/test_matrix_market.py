import gzip
import io
import lzma

import numpy as np
import pytest
from scipy.io import mmwrite
from scipy.sparse import coo_array, csr_array

from bench._errors import UsageError
from bench._inputs.files import read_input

GENERAL = "%%MatrixMarket matrix coordinate real general\n"
SYMMETRIC = GENERAL.replace("general", "symmetric")
CLEAN = GENERAL + "2 3 2\n1 3 1.5\n2 1 -200\n"


@pytest.mark.parametrize("layout", [np.asarray, coo_array])
@pytest.mark.parametrize("dtype", [np.int64, np.float64])
@pytest.mark.parametrize(
    ("symmetry", "mirror"), [("general", 0), ("symmetric", 1), ("skew-symmetric", -1)]
)
def test_what_scipy_writes_comes_back(file_with, layout, dtype, symmetry, mirror):
    drawn = np.random.default_rng(1).normal(0, 9, (9, 9)).clip(0).astype(dtype)
    dense, stored = drawn + mirror * drawn.T, io.BytesIO()
    mmwrite(stored, layout(dense), symmetry=symmetry)
    matrix = read_input(file_with(stored.getvalue()))
    assert (type(matrix), matrix.dtype) == (csr_array, np.float64)
    assert np.array_equal(matrix.toarray(), dense)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CLEAN.encode()),
        lzma.compress(CLEAN.encode()),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", " \r\r").encode("utf-8-sig"),
        CLEAN.replace("\n", "\n% remark\n").replace(" ", " \t"),
        f"My operator\n{CLEAN.upper().rstrip()}",
        GENERAL + "2 3 2\n1 3 +.15D+01\n2 1 -2.e2\n",
        GENERAL + "2 3 3\n2 1 -200\n1 3 1\n1 3 0.5\n",
    ],
)
def test_a_matrix_reads_the_same_however_it_was_saved(file_with, content):
    matrix = read_input(file_with(content))
    assert (matrix.nnz, matrix.toarray().tolist()) == (2, [[0, 0, 1.5], [-200, 0, 0]])


def test_a_pattern_is_ones_and_either_side_of_the_diagonal_will_do(file_with):
    path = file_with(SYMMETRIC.replace("real", "pattern") + "3 3 3\n1 1\n2 1\n2 3\n")
    assert read_input(path).toarray().tolist() == [[1, 1, 0], [1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GENERAL, "no sizes follow line 1"),
        (GENERAL.replace("real", "complex") + "1 1 1\n1 1 1 1\n", "line 1 declares a complex"),
        ("%%MatrixMarket vector\n", "line 1 is not a header"),
        (GENERAL + "2 2\n", "line 2 has '2 2' in place of: rows, columns, entries"),
        (GENERAL + "2 2 0\n", "line 2 declares an empty matrix"),
        (GENERAL + "2 2 2\n1 1 1\n", "line 2 declares 2 entries and has 1 below it; is the file"),
        (GENERAL + "2 2 1\n1 1 1\n2 2 1\n", "line 2 declares 1 entry and has 2 below it"),
        (GENERAL + "2 2 1\n1 1 2,5\n", "line 3 has '1 1 2,5', in place of: row, column, value"),
        (GENERAL + "2 2 1\n1 1 2 5\n", "line 3 has '1 1 2 5'"),
        (GENERAL + "2 2 1\n1 1", "line 3 has '1 1'"),
        (GENERAL + "2 2 1\n1 1 NaN\n", "line 3 has '1 1 NaN', whose value is not finite"),
        (GENERAL + "2 2 1\n2 1 1e999\n", "row 2, column 1 is not finite"),
        (GENERAL + "%\n2 2 2\n1 1 1\n\n3 1 1\n", "line 6: row index out of bounds"),
        (f"Title\n{GENERAL}2 2 2\n% a\n1 1 1\n  \n1 3 1\n", "line 7: column index out of bounds"),
        (GENERAL + "2 2 1\n1 0 1\n", "line 3: column index out of bounds"),
        (SYMMETRIC + "2 3 1\n1 1 1\n", "line 2 declares a symmetric matrix that is not square"),
        (SYMMETRIC + "2 2 2\n1 2 1\n2 1 1\n", "row 2, column 1 is given on both sides"),
        (GENERAL.replace("general", "skew-symmetric") + "2 2 1\n2 2 1\n", "row 2 of a skew"),
        (GENERAL + f"{10**15} 2 1\n1 1 1\n", "matrix of line 2 needs at least"),
        (gzip.compress(CLEAN.encode())[:-5], "the compressed data is damaged or cut short"),
    ],
)
def test_a_damaged_matrix_gets_its_file_place_and_cause(file_with, content, cause):
    path = file_with(content)
    with pytest.raises(UsageError) as caught:
        read_input(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert cause in str(caught.value)


def test_the_content_decides_between_sequences_and_a_matrix(refused, file_with):
    assert read_input(file_with(">a\nAC\n", "a.mtx")).titles == ["a"]
    assert "sequences are needed" in refused("apply", "revcomp", file_with(CLEAN, "a.fa"))
