"""A user's kernels as one text, with the headers that lie beside them."""

import re
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from bench._errors import UsageError
from bench._workloads.origins import read_text
from bench._workloads.sources import line_directive, with_headers

Given = str | PathLike[str]


def is_text(given: Given) -> bool:
    return isinstance(given, str) and bool(re.search(r"[{\n]|^\s*(#define|typedef)\s", given))


def folders_of(launch: Callable[..., object] | None) -> list[Path]:
    """Give the folder of a function's file, if it has one. Its kernels' paths may start there."""
    code = getattr(launch, "__code__", None)
    return [Path(code.co_filename).absolute().parent] if code else []


def include_options(options: Sequence[str], folders: Sequence[Path], language: str) -> list[str]:
    """Give the options that make each relative ``-I`` start from those folders too."""
    named = re.findall(r"(?:^|\0)-I[\0 ]?([^\0]+)", "\0".join(options))
    relative = [name for name in named if not Path(name).is_absolute()]
    found = [str(f / name) for name in relative for f in folders if (f / name).is_dir()]
    # OpenCL takes all of its options as one text.
    return [
        f'-I "{path}"' if language == "opencl" and " " in path else f"-I{path}" for path in found
    ]


def joined(parts: Sequence[Given], folders: Sequence[Path], name: str) -> tuple[str, str]:
    """Give the first file's name, or else `name`, and the text. A path may be in any folder."""
    texts: list[tuple[str, str]] = []
    for part in parts:
        if is_text(part):
            texts.append((name, with_headers(str(part), name, folders[0])))
        elif file := next((f / part for f in folders if (f / part).is_file()), None):
            texts.append((file.name, with_headers(read_text(file), file.name, file.parent)))
        else:
            raise UsageError(f"cannot find {part} in {' or '.join(map(str, {*folders}))}")
    (first, text), *others = texts
    return first, "\n".join([text, *(line_directive(1, file) + more for file, more in others)])
