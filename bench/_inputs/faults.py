"""Why an input is refused. The caller adds the file's name."""

from bench import _machine
from bench._units import format_size


class InputError(Exception):
    """The message gives the place and the cause."""


class Room:
    """The memory that is free now, for one step of reading."""

    def __init__(self) -> None:
        self.free = _machine.available_memory()

    def require(self, nbytes: int, purpose: str) -> None:
        if nbytes > self.free:
            raise InputError(
                f"{purpose} needs at least {format_size(nbytes)} of memory, "
                f"and {format_size(self.free)} is free"
            )


def shown(text: bytes) -> str:
    """A piece of the file, quoted and short enough for a message."""
    return repr(text[:40].decode(errors="replace") + "..." * (len(text) > 40))
