"""CUDA C++ to something that the driver loads. This needs neither nvcc nor a GPU."""

from typing import Any

from cuda.bindings import nvrtc

from bench._errors import CompileError


def version() -> str:
    major, minor = _checked(nvrtc.nvrtcVersion())
    return f"{major}.{minor}"


def architectures() -> list[int]:
    """The compute capabilities that this NVRTC knows, as in 90 for 9.0."""
    return list(_checked(nvrtc.nvrtcGetSupportedArchs())[0])


def flushing_options() -> list[str]:
    """For subnormals as zero. NVRTC's cache, new in 12.9, does not tell such a build apart."""
    return ["--ftz=true", *["--no-cache"] * (_checked(nvrtc.nvrtcVersion()) >= (12, 9))]


def compile_image(source: str, name: str, options: list[str], capability: int) -> bytes:
    """Machine code, which loads on an older driver too; PTX only for a card newer than NVRTC."""
    known = [number for number in architectures() if number <= capability]
    if not known:
        raise CompileError(
            f"NVRTC {version()} cannot compile for compute capability {capability / 10}; "
            "the extra `cuda` installs NVRTC 12, which starts at 5.0"
        )
    native = capability in known
    target = f"--gpu-architecture={'sm' if native else 'compute'}_{max(known)}"
    flags = [flag.encode() for flag in (target, *options)]
    (program,) = _checked(nvrtc.nvrtcCreateProgram(source.encode(), name.encode(), 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), flags)
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            raise CompileError(_fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace"))
        return _fetch(program, "CUBIN" if native else "PTX")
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
