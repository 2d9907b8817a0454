"""A user's function as Numba compiles it, with its helpers.

Numba's own cache misses an edit to a helper or a global. So each build is kept under a hash of
all that went into it, and so is each refusal, which takes as long.
"""

import hashlib
import inspect
import marshal
import pickle
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, Literal

import platformdirs

from bench._errors import CannotRunError
from bench._results.privacy import Redacted, in_full
from bench._workloads.rebinding import Rebinder
from bench._workloads.reference import why_numba_failed

Way = Literal["serial", "parallel", "prange"]
"""`parallel` shares out array expressions, and `prange` the function's outermost loops too."""

REFUSED = "Numba cannot compile it"
_NOTHING_PARALLEL = "Numba finds nothing in it to run in parallel"


class Compiled:
    """It compiles at its first call, or raises `CannotRunError` with the reason."""

    def __init__(self, function: Callable[..., object], way: Way) -> None:
        self._function, self._way = function, way
        self._built: Callable[..., object] | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> object:
        if self._built:
            return self._built(*args, **kwargs)
        import numba  # Slow to import, and only a worker needs it.

        compiler = _Compiler(self._way)
        dispatcher = compiler.rebound(self._function)
        try:
            types = [str(numba.typeof(each)) for each in (*args, *kwargs.values())]
        except ValueError as error:
            raise _refusal(str(error)) from error
        folder = compiler.folder_for([sys.version, numba.__version__, *types])
        if folder:
            for way in ("serial", self._way):
                with suppress(OSError):
                    raise _refusal((folder / f"{way}.refused").read_text("utf-8"))
            _keep_in(folder / self._way, dispatcher)
        try:
            with warnings.catch_warnings(action="ignore"):
                value = dispatcher(*args, **kwargs)
        except Exception as error:
            if dispatcher.overloads or isinstance(error, MemoryError | OSError):
                raise
            cause = _fault_in_signature(compiler.functions, error) or why_numba_failed(error)
            raise self._noted(in_full(cause), folder) from error
        if self._way != "serial" and not compiler.runs_in_parallel(dispatcher):
            raise self._noted(_NOTHING_PARALLEL, folder)
        self._built = dispatcher
        return value

    def _noted(self, cause: str, folder: Path | None) -> CannotRunError:
        with suppress(OSError):
            if folder:
                (folder / f"{self._way}.refused").write_text(cause, "utf-8")
        return _refusal(cause)


class _Compiler(Rebinder):
    def __init__(self, way: Way) -> None:
        super().__init__()
        self._way = way
        self._parts: list[object] = []

    def wrap(self, copy: FunctionType) -> Any:
        import numba

        self._parts += marshal.dumps(copy.__code__, 2), copy.__defaults__
        # A cached build looks its module up by name, and a script's has none.
        copy.__globals__["__name__"] = copy.__module__ = __name__
        has_prange = self._way == "prange" and not self.functions
        if has_prange:
            # Numba takes the inner ones as `range`. It refuses that name for anything else.
            names = tuple("prange" if name == "range" else name for name in copy.__code__.co_names)
            copy.__code__ = copy.__code__.replace(co_names=names)
            copy.__globals__["prange"] = numba.prange
        return numba.njit(parallel=has_prange or self._way == "parallel")(copy)

    def rebound(self, value: Any, mentioned: frozenset[str] = frozenset()) -> Any:
        if inspect.isfunction(value) and value in self.functions:  # It has a second name.
            self._parts.append(list(self.functions).index(value))
        return super().rebound(value, mentioned)

    def other(self, value: Any) -> Any:
        if inner := getattr(value, "py_func", None):  # A helper that is compiled already.
            self._parts.append(repr(value.targetoptions))
            self.rebound(inner)
        else:
            self._parts.append(_name_of(value))
        return value

    def folder_for(self, more: list[str]) -> Path | None:
        """Give none if some value cannot be hashed, or there is nowhere to write."""
        with suppress(Exception):
            digest = hashlib.sha256(pickle.dumps([self._parts, more])).hexdigest()[:32]
            folder = platformdirs.user_cache_path("hetero-bench", False) / "numba" / digest
            folder.mkdir(parents=True, exist_ok=True)
            return folder
        return None

    def runs_in_parallel(self, top: Any) -> bool:
        """A build from the cache tells nothing, but then it was not refused before."""
        builds = (build for each in self.functions.values() for build in each.overloads.values())
        found = ((build.metadata or {}).get("parfor_diagnostics") for build in builds)
        return bool(top.stats.cache_hits) or any(each and each.count_parfors() for each in found)


def _fault_in_signature(functions: Iterable[FunctionType], error: Exception) -> str:
    """Numba only miscounts the arguments of these, which says nothing of what to change."""
    if "not enough arguments" not in str(error):
        return ""
    for function in functions:
        name = function.__name__
        if function.__code__.co_flags & inspect.CO_VARKEYWORDS:
            if hasattr(function, "__wrapped__"):
                return f"the decorator on {name} passes **kwargs; ask about {name} without it"
            return f"{name} takes **kwargs; name each of its parameters"
        if function.__kwdefaults__:
            return f"{name} has a default after the * in its parameters; remove the *"
    return ""


def _keep_in(folder: Path, dispatcher: Any) -> None:
    """Numba keeps a function's builds beside its file, so the copy is given a file there."""
    from bench._workloads.numba_cache import keep_on_disk  # It imports Numba, which is slow.

    function = dispatcher.py_func
    name = Path(function.__code__.co_filename).name
    file = folder / (name if name.endswith(".py") else "function.py")
    with suppress(OSError):
        folder.mkdir(exist_ok=True)
        if not file.exists():
            file.touch()
        function.__code__ = function.__code__.replace(co_filename=str(file))
        keep_on_disk(dispatcher)


def _name_of(value: Any) -> object:
    """Give what to hash. Pickle would take only the name of a class, and not its members."""
    if isinstance(value, type):
        members = {name: each.value for name, each in getattr(value, "__members__", {}).items()}
        return value.__module__, value.__qualname__, members, getattr(value, "_fields", ())
    if isinstance(value, ModuleType):
        return value.__name__, getattr(value, "__version__", "")
    return (value.__module__, value.__qualname__) if inspect.isroutine(value) else value


def _refusal(cause: str) -> CannotRunError:
    if cause == _NOTHING_PARALLEL:
        return CannotRunError("unsupported", cause)
    return CannotRunError("unsupported", Redacted(REFUSED, f"{REFUSED}: {cause}"))
