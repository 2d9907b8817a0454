"""What a function can be called with."""

import inspect
from collections.abc import Callable


def accepts(function: Callable[..., object], count: int) -> bool:
    """Tell whether it takes so many positional arguments. One that does not say is trusted."""
    try:
        inspect.signature(function).bind(*range(count))
    except ValueError:
        return True
    except TypeError:
        return False
    return True
