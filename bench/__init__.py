"""Does a GPU pay for this work, on this machine, from what size, and by which route?

The public interface is the command line, ``python -m bench``, the files that it writes, and the
names in `__all__`. Everything in this package whose name starts with an underscore is private.
"""

from bench import _version

# Nothing is imported before it is used, so that the command line catches Ctrl-C from its start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from bench._api.functions import ask, check, run
    from bench._errors import UsageError, WrongAnswer
    from bench._workloads.description import (
        Array,
        Kernels,
        Launch,
        Library,
        OnDevice,
        Parameter,
        Tiling,
        Workload,
    )

__all__ = [
    "Array",
    "Kernels",
    "Launch",
    "Library",
    "OnDevice",
    "Parameter",
    "Tiling",
    "UsageError",
    "Workload",
    "WrongAnswer",
    "ask",
    "check",
    "run",
]
__version__ = _version.VERSION

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'bench' has no attribute {name!r}")
        from bench import _errors
        from bench._api import functions
        from bench._workloads import description

        return next(vars(m)[name] for m in (_errors, description, functions) if name in vars(m))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
