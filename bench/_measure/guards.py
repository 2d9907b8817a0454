"""Guard zones: known bytes on both sides of an array, which no implementation may change."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from bench._backends.base import Backend, Buffer, Memory
from bench._errors import WrongOutputError
from bench._units import KIB, plural

# Room for a whole work-group past the end, and a multiple of any device's alignment.
_ZONE_BYTES = 64 * KIB


@dataclass(frozen=True)
class _Guarded:
    name: str
    whole: Buffer
    part: Buffer
    nbytes: int
    pattern: Memory


class Guards:
    def __init__(self, backend: Backend, textures: Collection[str]) -> None:
        """A texture needs a whole buffer, and no kernel can write to one."""
        self._textures = textures
        self._backend, self._stream = backend, backend.stream()
        self._guarded: list[_Guarded] = []
        self._made = 0

    def allocate(self, nbytes: int, name: str) -> Buffer:
        if name in self._textures:
            return self._backend.allocate(nbytes)
        whole, pattern = self._backend.allocate(nbytes + 2 * _ZONE_BYTES), _pattern(self._made)
        for start in (0, _ZONE_BYTES + nbytes):
            event = self._stream.upload(whole, pattern, start)
            event.wait()
        self._made += 1
        part = self._backend.part(whole, _ZONE_BYTES, nbytes)
        self._guarded.append(_Guarded(name, whole, part, nbytes, pattern))
        return part

    def require_intact(self, where: str) -> None:
        found = np.empty(_ZONE_BYTES, np.uint8)
        for each in self._guarded:
            for start in (_ZONE_BYTES + each.nbytes, 0):
                self._stream.download(found, each.whole, start).wait()
                if len(changed := np.flatnonzero(found != each.pattern)):
                    side = "past the end" if start else "before the start"
                    reach = changed[-1] + 1 if start else _ZONE_BYTES - changed[0]
                    overrun = f"it wrote {side} of {each.name}, by {plural(int(reach), 'byte')}"
                    raise WrongOutputError(f"{overrun} ({where})")

    def keep_only(self, parts: Collection[Buffer]) -> None:
        """Let the memory of all others be freed."""
        self._guarded = [each for each in self._guarded if any(each.part is p for p in parts)]


def _pattern(number: int) -> Memory:
    """Read as floats of any width it has modest numbers, so that a sum or a product changes it.

    It differs from one array to the next, so that a copy changes it too.
    """
    own = 0x43 + number % 24
    return np.tile(np.array([own] * 3 + [0x41] + [own] * 3 + [0x40], np.uint8), _ZONE_BYTES // 8)
