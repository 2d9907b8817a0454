"""The values of a workload's parameters."""

from collections.abc import Sequence

from bench._errors import UsageError
from bench._results.model import Value
from bench._workloads.description import Parameter, Workload


def parameters_of(workload: Workload) -> dict[str, Parameter]:
    return {
        name: given if isinstance(given, Parameter) else Parameter(as_tuple(given))
        for name, given in workload.parameters.items()
    }


def as_tuple(values: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(map(int, values)) if isinstance(values, Sequence) else (int(values),)


def parse_value(name: str, parameter: Parameter, text: str) -> Value:
    allowed = parameter.allowed
    if not isinstance(allowed, range):
        if text in allowed:
            return text
        raise UsageError(f"{name} must be {' or '.join(allowed)}, not {text!r}")
    digits = text.removeprefix("-")
    if text.isascii() and digits.isdecimal() and len(text) < 21 and int(text) in allowed:
        return int(text)
    limits = f"from {allowed[0]} to {allowed[-1]}"
    raise UsageError(f"{name} must be a whole number {limits}, not {text!r}")
