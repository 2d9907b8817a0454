"""The definition of right. Numba compiles this same file for `serial` and `threads`."""

TILE = 256


def count_gc(row: memoryview, counts: memoryview) -> None:
    """It gets any range of whole tiles. Only the row's last tile may be short."""
    for tile in range(len(counts)):
        letters = row[tile * TILE : (tile + 1) * TILE]
        count = 0
        for i in range(len(letters)):
            upper = letters[i] & 0xDF
            count += (upper == ord("G")) | (upper == ord("C"))
        counts[tile] = count


def finish(row: memoryview, counts: memoryview, total: memoryview) -> None:
    """It runs on the host, once all tiles are done."""
    count = 0
    for tile in range(len(counts)):
        count += counts[tile]
    total[0] = count
