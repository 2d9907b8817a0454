"""Does a kernel take what its description will pass? A driver would just launch it, and crash."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bench._units import plural
from bench._workloads.own.description import Workload
from bench._workloads.sources import Source

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_QUALIFIERS = re.compile(r"\b_*(const|volatile|restrict|global|constant|signed|unsigned)_*\b")
_INTEGERS = {"char": 1, "short": 2, "int": 4, "long": 8, "long long": 8}
_KINDS = {
    **{sign + name: f"i{size}" for name, size in _INTEGERS.items() for sign in ("", "u")},
    **{f"{sign}int{8 * size}_t": f"i{size}" for size in (1, 2, 4, 8) for sign in ("", "u")},
    **{"": "i4", "size_t": "i8", "float": "f4", "double": "f8"},
}
_NAMES = {"i1": "char", "i2": "short", "i4": "int", "i8": "long", "f4": "float", "f8": "double"}


@dataclass(frozen=True)
class _Argument:
    name: str
    kind: str | None
    """As in ``i4`` or ``f8``; None for a type that only the compiler knows."""
    is_pointer: bool = False
    is_unsigned: bool = True


def mistakes_in_kernel(workload: Workload, language: str, source: Source) -> Iterator[str]:
    name, wanted = workload.function or workload.name, list(_wanted(workload))
    text = _COMMENT.sub(lambda found: " " + "\n" * found[0].count("\n"), source.text)
    prefix = 'extern "C" __global__' if language == "cuda" else "__kernel"
    should = f"{prefix} void {name}({', '.join(_spelled(each, language) for each in wanted)})"
    found = re.search(rf"\bvoid\b[^;{{}}]*?\b({re.escape(name)})\s*\(([^()]*)\)\s*\{{", text)
    if not found:
        if not re.search(rf"\b{re.escape(name)}\b", text):  # Otherwise a macro declares it.
            yield f"{source.file_name} has no kernel named {name}; it needs {should}"
        return
    place = f"{source.file_name}:{1 + text.count(chr(10), 0, found.start(1))}"
    if language == "cuda" and not re.search(r'extern\s*"C"', text[: found.start(1)]):
        yield f'{place}: {name} must be declared extern "C"'
    declared = [part.strip() for part in found[2].split(",") if part.strip()]
    if any(re.fullmatch(r"\w+", part) and part != "void" for part in declared):
        return  # A macro stands for some of them.
    if len(declared) != len(wanted):
        yield f"{place}: {name} takes {plural(len(declared), 'argument')}; it needs {should}"
    for number, (part, right) in enumerate(zip(declared, wanted, strict=True), 1):
        given = _parsed(part, text)
        if given.kind and (given.kind, given.is_pointer) != (right.kind, right.is_pointer):
            yield (
                f"{place}: argument {number} of {name} is `{' '.join(part.split())}`, "
                f"and the description passes `{_spelled(right, language)}`"
            )


def _wanted(workload: Workload) -> Iterator[_Argument]:
    for array in workload.arrays:
        if array.per_tile or array.role == "input":
            letter, size = "f" if "float" in array.dtype else "i", re.sub(r"\D", "", array.dtype)
            yield _Argument(array.name, f"{letter}{int(size) // 8}", True, array.dtype[0] == "u")
            yield _Argument(f"{array.name}_offset", "i8")
            yield _Argument(f"{array.name}_length", "i8")
    yield from (_Argument(name, "i8") for name in workload.parameters)


def _parsed(declaration: str, text: str) -> _Argument:
    *words, name = re.findall(r"\w+", _QUALIFIERS.sub("", declaration)) or [""]
    spelling = " ".join(words)
    if alias := re.search(rf"\btypedef\s+([\w\s]+?)\s+{re.escape(spelling)}\s*;", text):
        spelling = " ".join(_QUALIFIERS.sub("", alias[1]).split())
    spelling = spelling.removesuffix(" int")
    return _Argument(name, _KINDS.get(spelling), "*" in declaration or "[" in declaration)


def _spelled(argument: _Argument, language: str) -> str:
    name = _NAMES[argument.kind or ""]
    if language == "cuda":
        name = "unsigned " * argument.is_unsigned + name.replace("long", "long long")
    else:
        name = "__global " * argument.is_pointer + "u" * argument.is_unsigned + name
    return f"{name} {'*' * argument.is_pointer}{argument.name}"
