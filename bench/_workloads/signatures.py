"""What a function can be called with."""

import inspect
from collections.abc import Callable


def accepts(function: Callable[..., object], count: int) -> bool:
    """So many positional arguments. One that does not say is taken to."""
    try:
        inspect.signature(function).bind(*range(count))
    except ValueError:
        return True
    except TypeError:
        return False
    return True
