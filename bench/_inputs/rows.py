"""Seeded rows: realistic ones to time, awkward ones to check."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import numpy as np

from bench._inputs.records import GAPS, Row

# A prime, so that a repeated row never lines up with a block, a vector or a work-group.
_PATTERN_BYTES = 4_194_301
PATTERN_SEED = 1
_GAP = ord("-")


def generate_row(seed: int, size: int = _PATTERN_BYTES) -> Row:
    """Generate soft-masked DNA, a fifth of it in gap runs: most short, a few of 1,000 columns."""
    rng = np.random.default_rng(seed)
    pairs = size // 20 + 8
    residue_runs = rng.geometric(1 / 45, pairs)
    gap_runs = np.minimum(np.ceil(rng.lognormal(1.1, 1.6, pairs)), 1000).astype(np.int64)
    letter_case = rng.choice(np.array([0, 0x20], np.uint8), pairs)
    run_kinds = np.column_stack([letter_case, np.full(pairs, _GAP, np.uint8)]).ravel()
    kinds = np.resize(np.repeat(run_kinds, np.column_stack([residue_runs, gap_runs]).ravel()), size)
    letters = np.frombuffer(b"ACGT" * 61 + b"NNURYKMBVDHS", np.uint8)
    residues = letters[rng.integers(0, len(letters), size, np.uint8)]
    return np.where(kinds == _GAP, kinds, residues | kinds)


def generate_genome(seed: int, size: int = _PATTERN_BYTES) -> Row:
    """Generate soft-masked DNA without gaps, a hundredth of it in runs of N."""
    rng = np.random.default_rng(seed)
    runs = rng.geometric(1 / 300, size // 200 + 8)
    kinds = rng.choice(np.array([0, 0x20, ord("N")], np.uint8), len(runs), p=[0.5, 0.49, 0.01])
    kinds = np.resize(np.repeat(kinds, runs), size)
    bases = np.frombuffer(b"ACGT", np.uint8)[rng.integers(0, 4, size, np.uint8)]
    return np.where(kinds == ord("N"), kinds, bases | kinds)


@lru_cache(1)
def generated(generate: Callable[[int], Row]) -> Row:
    return generate(PATTERN_SEED)


def mostly(letters: bytes, row: Row, seed: int) -> Row:
    """Return the row with all but about one byte in fifty replaced by one of `letters`."""
    rng = np.random.default_rng([seed, len(row)])
    drawn = rng.choice(np.frombuffer(letters, np.uint8), len(row))
    return np.where(rng.random(len(row)) < 0.02, row, drawn)


def repeat_into(target: Row, pattern: Row) -> None:
    """Fill `target` with `pattern`, repeated or cut."""
    filled = min(len(pattern), len(target))
    target[:filled] = pattern[:filled]
    while filled < len(target):
        count = min(filled, len(target) - filled)
        target[filled : filled + count] = target[:count]
        filled += count


def edge_rows(widths: Iterable[int], seed: int) -> Iterator[Row]:
    """Yield rows that end at and around each width, then awkward ones; shortest first."""
    rng = np.random.default_rng(seed)
    sizes = sorted({0, 1} | {width + step for width in widths for step in (-1, 0, 1)})
    for size in sizes:
        noise = rng.integers(0, 256, size, np.uint8)
        gaps = rng.choice(np.frombuffer(GAPS, np.uint8), size)
        yield np.where(rng.random(size) < 0.25, gaps, noise)

    # With a period of 257, every byte value passes through every vector lane.
    every_byte = (np.arange(257) % 256).astype(np.uint8)
    yield np.resize(every_byte, 1 << 17)
    # Each skew between a row's end and a 16-byte vector.
    for skew in range(2, 15):
        yield np.resize(every_byte, (1 << 15) + skew)
    # Narrow counters overflow on these.
    yield np.full((1 << 16) + 4096, _GAP, np.uint8)
    yield np.full((1 << 16) + 4096, ord("A"), np.uint8)
