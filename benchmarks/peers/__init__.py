"""What a user would pick instead of our kernels, one file for each library.

A function with a workload's name takes the kernel's inputs as NumPy arrays, and its numbers. It
does what a program would do once, and gives the call to time, which returns the kernel's output.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

Array: TypeAlias = Any
"""Of whichever library."""
Call = Callable[[], Array]
