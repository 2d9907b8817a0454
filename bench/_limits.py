"""The most that each input may hold. docs/reference/limits.md states them."""

import io
from pathlib import Path

from bench._errors import UsageError
from bench._units import GIB, MIB, format_size

RESULTS_BYTES = 256 * MIB
RECORD_BYTES = 16 * MIB
"""The limit of the small files that we keep: a tuning, a report's ledger, a cluster's manifest."""
SOURCE_BYTES = 32 * MIB
INCLUDES, INCLUDE_DEPTH = 10_000, 100
TEMPLATE_BYTES = GIB
SIZES, TASKS = 100, 256
LABEL_LETTERS = 200


def read_at_most(path: Path, limit: int) -> bytes:
    """Read a file whole. A pipe or a device tells no size, and so is left at the limit."""
    content, size = io.BytesIO(), path.stat().st_size
    with path.open("rb") as file:
        while size <= limit and (piece := file.read(MIB)):
            content.write(piece)
            size = content.tell()
    if size > limit:
        raise UsageError(f"{path} is larger than the {format_size(limit)} that such a file may be")
    return content.getvalue()


def require_at_most(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise UsageError(f"there are {count:,} {things}, and the limit is {limit:,}")
