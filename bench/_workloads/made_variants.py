"""The variants that the suite makes of a user's function, each with what the user would write."""

import inspect
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from numbers import Number
from types import FunctionType

import numpy as np

from bench._units import format_size, listed
from bench._user_code.modules import is_users
from bench._workloads.compiling import Compiled
from bench._workloads.on_cupy import NEED_A_METHOD, OnCupy
from bench._workloads.rebinding import helpers_of, names_in
from bench._workloads.rows import BLOCK_BYTES, InBlocks, Key
from bench._workloads.variants import CompiledCall, LibraryCall, ThreadedCall, Variant

_MOST_NAMED = 4
_NO_CUPY = 'CuPy is not installed; add the extra `cupy` (in a clone: pip install ".[cupy]")'
_NO_ROWS = "its answer for some rows of the arguments is not those rows of its whole answer"
_LOOPS_INSIDE = "its loops are in a helper, or inside a decorator"


def made_variants(
    function: Callable[..., object], cut: Sequence[Key], cut_names: Sequence[str]
) -> dict[str, Variant]:
    """Give them from the simplest to adopt. `cut` has the arguments with independent rows."""
    names = {name for each in helpers_of(function) for name in names_in(each.__code__)}
    method = " In 2-D, give SciPy's convolutions a method." if names & NEED_A_METHOD else ""
    return {
        **_by_numba(function),
        "rows": ThreadedCall(
            InBlocks(function, tuple(cut)),
            peer="threads",
            advice=f"If rows of {listed(cut_names)} are always independent, as on this data, call "
            f"it from a ThreadPoolExecutor on {format_size(BLOCK_BYTES)} of them at a time, and "
            "join the answers.",
            lacks={} if cut else {"threads": _NO_ROWS},
        ),
        "cupy": LibraryCall(
            OnCupy(function),
            "cupy",
            peer="CuPy",
            advice="Import cupy for numpy and cupyx.scipy for scipy. Send with cupy.asarray, "
            f"fetch with .get().{method}",
            lacks={} if find_spec("cupy") else {"cuda": _NO_CUPY},
        ),
    }


def _by_numba(function: Callable[..., object]) -> dict[str, Variant]:
    functions = helpers_of(function) if inspect.isfunction(function) else []
    name, *helpers = [each.__name__ for each in functions] or ["it"]
    named = listed(helpers) if len(helpers) <= _MOST_NAMED else "its helpers"
    on_all = f"on {name}, and on {named}" if helpers else f"on {name}"
    fixed = _variables_of(functions)
    warning = f" Numba fixes the value of {listed(fixed)} when it compiles." if fixed else ""
    lacks = dict.fromkeys(("serial", "threads"), "Numba compiles only plain Python functions")
    lacks = {} if functions else lacks
    variants: dict[str, Variant] = {
        "numba": CompiledCall(
            Compiled(function, "serial"),
            peer="Numba",
            advice=f"Put @numba.njit {on_all}.{warning}",
            lacks=lacks,
        ),
        "numba-parallel": ThreadedCall(
            Compiled(function, "parallel"),
            peer="Numba",
            advice=f"Put @numba.njit(parallel=True) {on_all}.{warning}",
            lacks=lacks,
        ),
    }
    looping = [each for each in functions if "range" in names_in(each.__code__)]
    has_outer_loops = bool(functions) and functions[0] in looping
    if has_outer_loops or any(is_users(each.__code__.co_filename) for each in looping):
        others = f", and @numba.njit on {named}" if helpers else ""
        variants["numba-prange"] = ThreadedCall(
            Compiled(function, "prange"),
            peer="Numba",
            advice=f"Put @numba.njit(parallel=True) on {name}{others}. "
            f"If its outer loops are independent, use numba.prange.{warning}",
            lacks={} if has_outer_loops else {"threads": _LOOPS_INSIDE},
        )
    return variants


def _variables_of(functions: Sequence[FunctionType]) -> list[str]:
    """Name the globals that hold data, and that the user may mean to change."""
    pairs = ((name, each.__globals__) for each in functions for name in names_in(each.__code__))
    data = (name for name, found in pairs if isinstance(found.get(name), Number | np.ndarray))
    names = list(dict.fromkeys(data))
    return names if len(names) <= _MOST_NAMED else ["every global"]
