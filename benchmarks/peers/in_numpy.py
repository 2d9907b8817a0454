"""NumPy, in pieces that keep its temporary arrays in the cache. Only `matmul` uses every core."""

from collections.abc import Callable

import numpy as np

from benchmarks.peers import Array, Call, expressions

_PIECE_BYTES = 1 << 18


def _in_pieces(out: Array, bytes_each: int, fill: Callable[[slice], object]) -> Call:
    step = max(1, _PIECE_BYTES // bytes_each)

    def call() -> Array:
        for start in range(0, len(out), step):
            fill(slice(start, start + step))
        return out

    return call


def gapmap(row: Array) -> Call:
    blocks = row.reshape(-1, expressions.BLOCK)
    counts = np.empty(len(blocks), np.uint32)

    def fill(piece: slice) -> None:
        eight_at_once = expressions.is_residue(blocks[piece]).view(np.uint64)
        np.bitwise_count(eight_at_once).sum(axis=1, dtype=np.uint32, out=counts[piece])

    return _in_pieces(counts, expressions.BLOCK, fill)


def revcomp(row: Array) -> Call:
    """Two bytes at a time, through a table that also swaps them."""
    pairs = np.arange(1 << 16, dtype=np.uint16).byteswap()
    table = expressions.COMPLEMENT[pairs.view(np.uint8)].view(np.uint16)
    backwards = row.view(np.uint16)[::-1]
    out = np.empty(len(backwards), np.uint16)
    return _in_pieces(out, 8, lambda piece: table.take(backwards[piece], None, out[piece], "wrap"))


def kmers(row: Array, k: int) -> Call:
    codes, padded = np.empty(len(row), np.int64), expressions.padded_for_kmers(row, k)

    def fill(piece: slice) -> None:
        bases = expressions.BASE.take(padded[piece.start : piece.stop + k - 1])
        codes[piece] = expressions.canonical_kmers(bases, k, lambda a: a.astype(np.int64))

    return _in_pieces(codes, 32, fill)


def chisq(models: Array, observed: Array, sigma: Array) -> Call:
    models, observed, weight = expressions.in_segments(models, observed, 1 / sigma)
    sums = np.empty(models.shape[:2], models.dtype)
    segments = _PIECE_BYTES // observed[0].nbytes

    def fill(piece: slice) -> None:
        for start in range(0, len(observed), segments):
            part = slice(start, start + segments)
            residuals = models[piece, part] - observed[part]
            residuals *= weight[part]
            np.vecdot(residuals, residuals, out=sums[piece, part])

    return _in_pieces(sums, observed.nbytes, fill)


def neuron(before: Array, model: Array, steps: int) -> Call:
    cells, step = before.reshape(-1, 4), expressions.neuron_step(model, np.exp)
    after = np.empty_like(cells)

    def fill(piece: slice) -> None:
        np.stack(expressions.stepped(step, cells[piece].T.copy(), steps), 1, after[piece])

    return _in_pieces(after, cells[0].nbytes, fill)


def matmul(a: Array, b: Array, n: int) -> Call:
    c = np.empty((n, n), a.dtype)
    return lambda: np.matmul(a.reshape(n, n), b.reshape(n, n), out=c)
