"""Finding the values of n at which a user's `make` gives the sizes that are wanted."""

from collections.abc import Callable, Iterator, Sequence

from bench._errors import SavingError, UsageError
from bench._units import format_size

# The default sizes stop before the reference would take longer than this.
_LONGEST_USUAL_S = 0.5
_EDGE_BYTES = 4096
_FIRST_N, _MOST_REFUSED_N = 16, 4096
# Twice the n takes at most so many times longer, unless the last time was noise.
_MOST_SLOWING = 8


class SizeSearch:
    """`cost_at` gives the bytes and seconds at an n, and is told whether the seconds matter."""

    def __init__(self, cost_at: Callable[[int, bool], tuple[int, float]]) -> None:
        self._cost_at = cost_at
        self.small_n = 0
        """An n whose input is about 4 KiB."""

    def near(self, targets: Sequence[int], are_named: bool, most: int) -> Iterator[int]:
        """Double n until each target is nearest. The input may grow as n, or as a power of it.

        The reference's time may grow faster still, so it is timed at every step.
        """
        left, before, before_s, n = sorted(targets), 0, 0.0, _FIRST_N
        has_run = False
        while left:
            try:
                nbytes, seconds = self._cost_at(n, not are_named)
            except Exception as error:
                if has_run or n > _MOST_REFUSED_N or isinstance(error, SavingError):
                    raise
                nbytes, seconds = 0, 0.0  # It refuses a small n, as it may for a window.
            has_run = has_run or seconds > 0
            if nbytes and before < _EDGE_BYTES:
                self.small_n = n
            growth = max(1, nbytes / before if before else 2)
            if growth == 1 and n > _MOST_REFUSED_N:
                raise UsageError("the arguments do not grow with n; give the values of n to try")
            reach, is_large = nbytes * growth**0.5, nbytes * growth > most
            if are_named and is_large and reach < left[-1]:
                limit = f"{format_size(left[-1])} of input needs more memory than is free"
                raise UsageError(f"{limit}; choose smaller sizes")
            slowing = max(growth, min(seconds / before_s, _MOST_SLOWING) if before_s else 0)
            is_last = not are_named and (is_large or seconds * slowing > _LONGEST_USUAL_S)
            if reach >= left[0] or is_last:
                yield n
                has_run = True
                left = [target for target in left if target > reach and not is_last]
            before, before_s, n = nbytes, seconds, 2 * n
