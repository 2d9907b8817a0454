"""A description from a script or a notebook, as bytes that a worker can load."""

import ctypes
import inspect
import io
import marshal
import pickle
from multiprocessing.reduction import ForkingPickler
from typing import Any

import cloudpickle
import numpy as np

_FUNCTION: Any = ctypes.CFUNCTYPE(None).__base__
_POINTER: Any = ctypes.POINTER(ctypes.c_char).__base__
_NDPOINTER: Any = np.ctypeslib.ndpointer().__base__


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


def send_scripts_by_value() -> None:
    """Let a script's functions go on from this worker to the processes that they start."""
    ForkingPickler.reducer_override = _by_value  # type: ignore[method-assign]


def _by_value(pickler: object, value: Any) -> Any:
    """Pickle a script's functions and classes by value, since a child process lacks the script."""
    is_code = inspect.isfunction(value) or inspect.isclass(value)
    if is_code and value.__module__ == "__main__":
        return pickle.loads, (dumps(value),)
    return NotImplemented


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that reloads ctypes' libraries and functions by name, with their types."""

    def reducer_override(self, value: Any) -> Any:
        if inspect.iscode(value):  # cloudpickle would drop its file, which messages must name.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, ctypes.CDLL):
            known = {name: f for name, f in vars(value).items() if isinstance(f, _FUNCTION)}
            types = {name: (f.argtypes, f.restype) for name, f in known.items()}
            return _library, (value._name, types)
        if isinstance(value, _FUNCTION) and hasattr(value, "__name__"):
            (library,) = (each for each in value._objects.values() if isinstance(each, ctypes.CDLL))
            return _function, (library, value.__name__, value.argtypes, value.restype)
        if isinstance(value, type) and issubclass(value, _NDPOINTER):
            made: Any = value
            return np.ctypeslib.ndpointer, (made._dtype_, made._ndim_, made._shape_, made._flags_)
        if isinstance(value, type) and issubclass(value, _POINTER):
            return ctypes.POINTER, (vars(value)["_type_"],)
        return super().reducer_override(value)


def _library(name: str, types: dict[str, tuple[Any, Any]]) -> ctypes.CDLL:
    library = ctypes.CDLL(name)
    for function, (argtypes, restype) in types.items():
        setattr(library, function, _function(library, function, argtypes, restype))
    return library


def _function(library: ctypes.CDLL, name: str, argtypes: Any, restype: Any) -> Any:
    function = library[name]
    function.restype = restype
    if argtypes is not None:
        function.argtypes = argtypes
    return function
