"""NumPy's `.npy` files."""

from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._inputs.faults import InputError, Room
from bench._inputs.files import naming_faults
from bench._units import format_size

# As read, and as shared with the workers.
_COPIES = 2


def read_array(path: Path) -> NDArray[Any]:
    with naming_faults(path):
        size = path.stat().st_size
        Room().require(_COPIES * size, f"reading its {format_size(size)}")
        try:
            # Mapped, a header that claims more than the file holds allocates nothing.
            return np.array(np.lib.format.open_memmap(path, "r"))
        except (ValueError, TypeError, SyntaxError, OverflowError, TokenError) as error:
            cause = f"it is cut short, or no array of numbers from numpy.save ({error})"
            raise InputError(cause) from error
