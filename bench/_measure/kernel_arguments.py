"""Are these the arguments that a kernel takes? A driver would just launch it, and crash."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench._backends.base import KernelSpec
from bench._backends.programs import Image, Kind, LaunchError, Local, Parameter, Program
from bench._errors import SignatureError
from bench._measure.device_arrays import Block, DeviceArray
from bench._units import listed, plural
from bench._workloads.problem import Problem
from bench._workloads.sources import Source

_POINTER_BYTES = 8


def vet(name: str, parameters: Sequence[Parameter] | None, arguments: Sequence[Any]) -> None:
    if parameters is not None and len(parameters) != len(arguments):
        declared = ", ".join(each.declared for each in parameters if each.declared)
        takes = plural(len(parameters), "argument") + (f" ({declared})" if declared else "")
        raise LaunchError(f"{name} takes {takes}, and was given {len(arguments)}")
    for index, argument in enumerate(arguments):
        parameter = parameters[index] if parameters else Parameter()
        if mistake := _mistake(parameter, argument):
            declared = f" (`{parameter.declared}`)" if parameter.declared else ""
            raise LaunchError(f"argument {index + 1} of {name}{declared} {mistake}")


def vet_tile_kernel(source: Source, spec: KernelSpec, problem: Problem, program: Program) -> None:
    """It must take a pointer, an offset and a length for each array, and then the parameters."""
    name, arguments = spec.function, list[Any]()
    for array in problem.kernel_arrays:
        pointer = DeviceArray(Block(None, 0), (0,), np.dtype(array.dtype), np.asarray)
        arguments += [
            Image(None, None) if array.name in spec.textures else pointer,
            np.uint64(0),
            np.uint64(0),
        ]
    try:
        vet(name, program.parameters(name), [*arguments, *map(np.uint64, problem.scalars)])
    except LaunchError as error:
        arrays = listed(array.name for array in problem.kernel_arrays)
        numbers = f", then {plural(len(problem.scalars), 'parameter')}" if problem.scalars else ""
        needs = f"it needs a pointer, an offset and a length for each of {arrays}{numbers}"
        mistake = f"{source.place_of(name)}: {error}; {needs}, with all numbers 64 bits wide"
        raise SignatureError(mistake) from error


def _mistake(parameter: Parameter, argument: Any) -> str:
    kind = _kind_of(argument)
    if kind is None and isinstance(argument, int | float | complex):
        usual = "int32" if isinstance(argument, int) else "float32"
        cure = f"np.{parameter.dtype or usual}({argument!r})"
        return f"is a Python number, which has no width; pass a NumPy scalar, as in {cure}"
    if kind is None and isinstance(argument, np.ndarray):
        return "is an array on the host; make it an argument, or device.copy it to a device array"
    if kind is None:
        return f"is {type(argument).__name__}; pass a device array or a NumPy scalar"
    given = f"{kind} of {argument.dtype}" if kind in ("array", "number") else kind
    if parameter.kind not in (None, kind):
        return f"takes {_a(str(parameter.kind))}, and was given {_a(given)}"
    nbytes = argument.nbytes if kind == "number" else _POINTER_BYTES
    if parameter.nbytes not in (None, nbytes):
        return f"takes {parameter.nbytes} bytes, and was given {_a(given)}, which has {nbytes}"
    if kind in ("array", "number") and not _agree(parameter.dtype, argument.dtype):
        return f"takes {parameter.dtype}, and was given {_a(given)}"
    return ""


def _kind_of(argument: Any) -> Kind | None:
    kinds: dict[type, Kind] = {DeviceArray: "array", np.generic: "number"}
    kinds |= {Local: "local memory", Image: "image"}
    return next((kind for made, kind in kinds.items() if isinstance(argument, made)), None)


def _agree(declared: np.dtype[Any] | None, given: np.dtype[Any]) -> bool:
    """Signs may differ, and bytes and structs may stand for anything."""
    if declared is None or given.kind == "V" or 1 in (declared.itemsize, given.itemsize):
        return True
    element = np.finfo(given).dtype if given.kind == "c" else given
    return (declared.kind == "f", declared.itemsize) == (element.kind == "f", element.itemsize)


def _a(words: str) -> str:
    return words if words == "local memory" else f"{'an' if words[0] in 'ai' else 'a'} {words}"
