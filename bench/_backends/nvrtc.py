"""CUDA C++ to something that the driver loads. This needs neither nvcc nor a GPU."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from cuda.bindings import nvrtc

from bench._backends import nvcc, nvrtc_headers
from bench._backends.programs import LaunchError
from bench._errors import CompileError


def version() -> str:
    major, minor = _checked(nvrtc.nvrtcVersion())
    return f"{major}.{minor}"


def architectures() -> list[int]:
    """Give the compute capabilities that this NVRTC knows, as in 90 for 9.0."""
    return list(_checked(nvrtc.nvrtcGetSupportedArchs())[0])


def flushing_options() -> list[str]:
    """Take subnormals as zero. NVRTC's cache, new in 12.9, does not tell such a build apart."""
    has_cache = _checked(nvrtc.nvrtcVersion()) >= (12, 9)
    return ["--ftz=true", "--no-cache"] if has_cache else ["--ftz=true"]


def compile_image(source: str, name: str, options: list[str], capability: int) -> bytes:
    return _compile(source, name, options, capability, (), {})[0]


def compile_as_written(
    source: str, name: str, options: list[str], capability: int, symbols: Sequence[str]
) -> tuple[bytes, dict[str, bytes]]:
    """Give the code with the usual headers, and the linker's name for each of those symbols."""
    try:
        try:
            # To nvcc, the -O3 of a makefile is for the host's code. NVRTC refuses it.
            flags = [option for option in options if not re.fullmatch(r"-O\d", option)]
            flags += nvrtc_headers.toolkit_options()
            return _compile(source, name, flags, capability, symbols, nvrtc_headers.HEADERS)
        except CompileError as error:
            if nvcc.NAMES_FILE in _first_error(error) or not nvcc.is_needed(source, error):
                raise
            nvcc.require(_first_error(error))
        return nvcc.compile_device_code(source, options, capability, symbols)
    except CompileError as error:
        if nvcc.NAMES_FILE not in (first := _first_error(error)):
            raise
        missing = f"there is no kernel or symbol named {symbols[-1].lstrip('&')}"
        cure = "; name an instance, as in reduce<float, 256>" if "template" in first else ""
        raise LaunchError(missing + cure) from None


def _first_error(error: CompileError) -> str:
    return next((line for line in str(error).splitlines() if re.search(r"\berror\b", line)), "")


def _compile(
    source: str,
    name: str,
    options: list[str],
    capability: int,
    symbols: Sequence[str],
    headers: Mapping[str, str],
) -> tuple[bytes, dict[str, bytes]]:
    """Give machine code, which an older driver loads too; PTX only for a card newer than NVRTC."""
    known = [number for number in architectures() if number <= capability]
    if not known:
        raise CompileError(
            f"NVRTC {version()} cannot compile for compute capability {capability / 10}; "
            "the extra `cuda` installs NVRTC 12, which starts at 5.0"
        )
    native = capability in known
    target = f"--gpu-architecture={'sm' if native else 'compute'}_{max(known)}"
    flags = [flag.encode() for flag in (target, *options)]
    files = [text.encode() for text in headers.values()], [each.encode() for each in headers]
    texts = source.encode(), name.encode()
    (program,) = _checked(nvrtc.nvrtcCreateProgram(*texts, len(headers), *files))
    try:
        for symbol in symbols:
            _checked(nvrtc.nvrtcAddNameExpression(program, symbol.encode()))
        (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), flags)
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            raise CompileError(_fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace"))
        lowered = {s: _checked(nvrtc.nvrtcGetLoweredName(program, s.encode()))[0] for s in symbols}
        return _fetch(program, "CUBIN" if native else "PTX"), lowered
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _fetch(program: object, what: str) -> bytes:
    (size,) = _checked(getattr(nvrtc, f"nvrtcGet{what}Size")(program))
    content = bytearray(size)
    _checked(getattr(nvrtc, f"nvrtcGet{what}")(program, content))
    return bytes(content)


def _checked(reply: tuple[Any, ...]) -> tuple[Any, ...]:
    if reply[0] != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise CompileError(f"NVRTC failed with {reply[0].name}")
    return reply[1:]
