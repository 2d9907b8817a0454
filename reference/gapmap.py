"""Map positions through a gapped alignment row.

In ``A--CG-T`` residues 1, 2, 3, 4 stand in columns 1, 4, 5, 7. `gapmap` counts the residues of
each block, which is the part that a device takes over. `finish` sums the counts into an index and
answers each position with a binary search and a scan of one block.

A gap is ``-``, ``.`` or ``~``. Positions and columns count from 1; 0 means that there is no answer.
"""

BLOCK = 4096
DASH = ord("-")
DOT = ord(".")
TILDE = ord("~")

# What a C programmer would declare. Compiled, a 16-bit counter is twice as fast as a 64-bit one.
LOCAL_TYPES = {"in_block": "uint16"}


def count_residues(block: memoryview) -> int:
    """The residues in a block, or in a part of one."""
    in_block = 0
    for column in range(len(block)):
        byte = block[column]
        in_block += (byte != DASH) & (byte != DOT) & (byte != TILDE)
    return in_block


def gapmap(row: memoryview, counts: memoryview) -> None:
    for block in range(len(counts)):
        counts[block] = count_residues(row[block * BLOCK : (block + 1) * BLOCK])


def finish(
    row: memoryview,
    counts: memoryview,
    positions: memoryview,
    index: memoryview,
    columns: memoryview,
) -> None:
    """Fill `index` with the residues before each block, then answer every position."""
    residues = 0
    for block in range(len(counts)):
        index[block] = residues
        residues += counts[block]
    index[len(counts)] = residues
    for query in range(len(positions)):
        columns[query] = column_of(row, index, positions[query])


def column_of(row: memoryview, index: memoryview, position: int) -> int:
    """The column of a residue, or 0 if the row has fewer residues."""
    low, high = 0, len(index) - 1
    if not 1 <= position <= index[high]:
        return 0
    while high - low > 1:
        middle = (low + high) // 2
        if index[middle] < position:
            low = middle
        else:
            high = middle

    # A residue that is `missing` residues away is at least as many columns away.
    block = row[low * BLOCK : high * BLOCK]
    column = 0
    missing = position - index[low]
    while missing > 0 and column < len(block):
        stop = column + missing
        missing -= count_residues(block[column:stop])
        column = stop
    return low * BLOCK + column


def residues_in(row: memoryview, index: memoryview, columns: int) -> int:
    """The number of residues in the first `columns` columns."""
    block = columns // BLOCK
    return index[block] + count_residues(row[block * BLOCK : columns])


def position_of(row: memoryview, index: memoryview, column: int) -> int:
    """The position of the residue in a column, or 0 if the column holds a gap."""
    if count_residues(row[column - 1 : column]) == 0:
        return 0
    return residues_in(row, index, column)
