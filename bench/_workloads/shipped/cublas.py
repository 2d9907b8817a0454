"""NVIDIA's own matrix product. Three of its functions are not worth a framework's install."""

import ctypes
from ctypes import byref, c_double, c_float, c_int, c_void_p
from functools import cache

from bench._errors import CannotRunError
from bench._workloads.description import OnCard

_AS_IT_IS = 0
_GEMMS = {"float32": ("cublasSgemm_v2", c_float), "float64": ("cublasDgemm_v2", c_double)}


def multiply(stream: int, a: OnCard, b: OnCard, c: OnCard, n: int) -> None:
    """cuBLAS holds matrices by column, so it is asked for cᵀ = bᵀ·aᵀ. Its default has no TF32."""
    name, real = _GEMMS[a.dtype]
    side, rows = c_int(n), c_int(a.length // n)
    _call("cublasSetStream_v2", _handle(), c_void_p(stream))
    shape = _AS_IT_IS, _AS_IT_IS, side, rows, side
    factors = byref(real(1)), c_void_p(b.address), side, c_void_p(a.address), side
    _call(name, _handle(), *shape, *factors, byref(real(0)), c_void_p(c.address), side)


@cache
def _handle() -> c_void_p:
    handle = c_void_p()
    _call("cublasCreate_v2", byref(handle))
    return handle


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), name)(*arguments):
        raise RuntimeError(f"{name} failed with status {status}")


@cache
def _library() -> ctypes.CDLL:
    from cuda import pathfinder

    try:
        return ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("cublas").abs_path)
    except pathfinder.DynamicLibNotFoundError as error:
        cure = 'pip install "cuda-toolkit[cublas]<13"'
        raise CannotRunError("unsupported", f"cuBLAS is not installed: {cure}") from error
