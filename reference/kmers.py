"""The canonical k-mer at each position of a row, as a 64-bit code.

A is 0, C is 1, G is 2 and T is 3, in either case, with the first base in the high bits. Of a window
and its reverse complement, the smaller code counts. A window that holds any other byte, or runs
past the end of the row, has no k-mer.
"""

NO_KMER = 2**64 - 1
NOT_A_BASE = 4
BASE = bytes(b"AaCcGgTt".index(byte) // 2 if byte in b"AaCcGgTt" else 4 for byte in range(256))

LOCAL_TYPES = dict.fromkeys(("mask", "base", "forward", "reverse"), "uint64")


def kmers(row: memoryview, codes: memoryview, k: int) -> None:
    mask = NO_KMER >> (64 - 2 * k)
    forward = reverse = 0
    bases_in_a_row = 0
    for end in range(len(codes) + k - 1):
        base = BASE[row[end]] if end < len(row) else NOT_A_BASE
        bases_in_a_row = 0 if base == NOT_A_BASE else bases_in_a_row + 1
        base &= 3
        forward = (forward << 2 | base) & mask
        reverse = reverse >> 2 | (base ^ 3) << (2 * k - 2)
        if end >= k - 1:
            codes[end - k + 1] = min(forward, reverse) if bases_in_a_row >= k else NO_KMER
