"""Why an input is refused. The caller adds the file's name."""

import psutil

from bench import _machine
from bench._units import format_size


class InputError(Exception):
    """A fault in the input, whose message gives the place and the cause."""


class Room:
    """The memory that is free now, for one step of reading."""

    def __init__(self) -> None:
        self.free, process = _machine.available_memory(), psutil.Process()
        if psutil.LINUX and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:  # `ulimit -v`
            self.free = min(self.free, max(0, cap - process.memory_info().vms))

    def require(self, nbytes: int, purpose: str) -> None:
        if nbytes > self.free:
            needed, free = format_size(nbytes), format_size(self.free)
            if needed == free:
                raise InputError(f"{purpose} needs more than the {free} of memory that is free")
            raise InputError(f"{purpose} needs at least {needed} of memory, and {free} is free")


def shown(text: bytes | str) -> str:
    """Return the start of a piece of the file, quoted for a message."""
    start = text[:40] if isinstance(text, str) else text[:40].decode(errors="replace")
    return repr(f"{start}..." if len(text) > 40 else start)
