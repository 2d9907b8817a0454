"""Numba's cache on disk, where a damaged file or a full disk costs only time."""

from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file may raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, build: object) -> None:
        with suppress(Exception):
            super().save_overload(signature, build)


def keep_on_disk(dispatcher: Any) -> None:
    """Do what the dispatcher's own `enable_caching` does."""
    with suppress(RuntimeError):  # No folder for the cache can be written.
        dispatcher._cache = _ForgivingCache(dispatcher.py_func)
