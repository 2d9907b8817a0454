"""The reverse complement of a row: every IUPAC code, with its case kept.

``U`` gives ``A``. Any other byte, a gap too, passes unchanged.
"""

COMPLEMENT = bytes.maketrans(
    b"ATUCGRYKMBVDHatucgrykmbvdh",
    b"TAAGCYRMKVBHDtaagcyrmkvbhd",
)


def revcomp(row: memoryview, out: memoryview) -> None:
    backwards = row[::-1]
    for column in range(len(out)):
        out[column] = COMPLEMENT[backwards[column]]
