"""The dense product c = a·b, where b is n × n and all three are stored row by row.

The innermost loop runs along rows of b and c, which lie together in memory.
"""

from typing import TypeAlias

Reals: TypeAlias = "memoryview[float]"

SUMS_IN_ANY_ORDER = True


def matmul(a: Reals, b: Reals, c: Reals, n: int) -> None:
    for first in range(0, len(c), n):
        c_row = c[first : first + n]
        for column in range(n):
            c_row[column] = 0
        for k in range(n):
            factor, b_row = a[first + k], b[k * n : (k + 1) * n]
            for column in range(n):
                c_row[column] += factor * b_row[column]
