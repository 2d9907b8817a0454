"""The C compiler, and a cache of what it has built for this CPU."""

import ctypes
import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from bench._backends import fetched
from bench._errors import CannotRunError, CompileError

_FLAGS = (
    *("-std=gnu11", "-O3"),
    "-mcpu=native" if platform.machine().lower() in ("aarch64", "arm64") else "-march=native",
    # -ffast-math would change answers, and the whole process's handling of subnormals.
    *("-ffp-contract=fast", "-fno-math-errno"),
    *("-Werror=implicit-function-declaration", "-Werror=int-conversion"),
)
APPLE_CURE = "install Apple's tools with `xcode-select --install`"
_LEAST_PROGRAM = """
#include <omp.h>
#include <string.h>
int threads(void) { return omp_get_max_threads(); }
"""
_VERSION_TIMEOUT_S = 10
_UNABLE = "the C compiler cannot build for this CPU with OpenMP"


def command() -> list[str]:
    """Give the words that start the compiler; none if there is no compiler."""
    named = shlex.split(os.environ.get("CC", ""), posix=os.name == "posix")
    choices = [named] if named else [*_fetched_gcc(), ["cc"], ["gcc"], ["clang"]]
    return next((words for words in choices if shutil.which(words[0])), [])


def _fetched_gcc() -> list[list[str]]:
    root, name = fetched.root("c"), "bin/*-gcc.exe" if sys.platform == "win32" else "bin/*-gcc"
    return [[str(path)] for path in root.glob(name)] if root else []


def cure() -> str:
    if os.environ.get("CC"):
        return "unset CC, or name GCC or Clang with OpenMP in it"
    if os.environ.get("CFLAGS") and command() and _preprocesses(_own_line()):
        return "unset CFLAGS, or mend it"
    if sys.platform == "darwin" and not name():
        return f"{APPLE_CURE}, and then {fetched.CURE}"
    return fetched.CURE


def name() -> str:
    """Name the compiler and its version by its own macros; empty if there is none that runs."""
    with suppress(CompileError, subprocess.TimeoutExpired):
        listed = _run([*command(), "-dM", "-E"], "", _VERSION_TIMEOUT_S) if command() else ""
        macros = dict(re.findall(r"^#define (\w+) (\d+)$", listed, re.MULTILINE))
        if "__clang_major__" in macros:
            return f"Clang {macros['__clang_major__']}.{macros['__clang_minor__']}"
        if "__GNUC__" in macros:
            return f"GCC {macros['__GNUC__']}.{macros['__GNUC_MINOR__']}"
    return ""


def why_not() -> str:
    """Say what is missing, as far as the preprocessor tells. Apple's Clang has no OpenMP."""
    if not command():
        return "there is no C compiler"
    return "" if _preprocesses(_line(())) else _UNABLE


def _preprocesses(line: Sequence[str]) -> bool:
    with suppress(CompileError, subprocess.TimeoutExpired):
        _run([*line, "-E"], _LEAST_PROGRAM, _VERSION_TIMEOUT_S)
        return True
    return False


def load(text: str, options: Sequence[str]) -> ctypes.CDLL:
    """Build a library. If the compiler builds nothing at all, that is no fault of the text."""
    if not command():
        raise CannotRunError("unsupported", f"there is no C compiler; {cure()}")
    try:
        return _load(text, _line(options))
    except CompileError:
        try:
            try_building()
        except CompileError as error:
            raise CannotRunError("unsupported", f"{_UNABLE}; {cure()}") from error
        raise


def try_building() -> None:
    _load(_LEAST_PROGRAM, _line(()))


def _line(options: Sequence[str]) -> tuple[str, ...]:
    return *_own_line(), *options, *shlex.split(os.environ.get("CFLAGS", ""))


def _own_line() -> tuple[str, ...]:
    of_system = _windows_flags(tuple(command())) if sys.platform == "win32" else ["-fPIC"]
    return *command(), *_FLAGS, *of_system, *_openmp()


@cache
def _windows_flags(compiler: tuple[str, ...]) -> list[str]:
    """GCC spills AVX's vectors to a stack that it does not align there, and then crashes."""
    if not name().startswith("GCC"):
        return []
    flags = ["-Wa,-muse-unaligned-vector-move"]
    try:
        _run([*compiler, *flags, "-c", "-o", os.devnull], "")
    except CompileError:  # The assembler is older than binutils 2.38.
        return ["-mno-avx"]
    return flags


def _openmp() -> list[str]:
    root = None if os.environ.get("CC") else fetched.root("c")
    if not root or sys.platform == "win32":
        return ["-fopenmp"]
    rpath = ["-Xlinker", "-rpath", "-Xlinker", str(root / "lib")]
    if sys.platform == "darwin":  # Apple's Clang refuses the flag, but its front end knows it.
        library = f"-I{root / 'include'}", f"-L{root / 'lib'}", "-lomp"
        return ["-Xpreprocessor", "-fopenmp", *library, *rpath]
    return ["-fopenmp", *rpath]


def _runtime_folders() -> list[Path]:
    """Windows has no rpath, and keeps OpenMP's library in the compiler's own folder."""
    compiler = shutil.which(command()[0]) if sys.platform == "win32" else None
    return [Path(compiler).absolute().parent] if compiler else []


@cache
def _load(text: str, line: tuple[str, ...]) -> ctypes.CDLL:
    if sys.platform == "win32":
        for runtime in _runtime_folders():
            os.add_dll_directory(str(runtime))
    # The macros tell compilers apart, and the CPUs of machines that share a home folder.
    parts = [*line, _run([*line, "-dM", "-E"], ""), text]
    if any(word.startswith(("-I", "-i")) for word in line):  # A header elsewhere may have changed.
        parts.append(_run([*line, "-E"], text))
    digest = hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]
    kept = platformdirs.user_cache_path("hetero-bench", False) / "c" / f"{digest}.so"
    with suppress(OSError):
        return ctypes.CDLL(str(kept))
    with tempfile.TemporaryDirectory(prefix="hetero-bench-", ignore_cleanup_errors=True) as folder:
        built = Path(folder, kept.name)
        _run([*line, "-shared", "-o", str(built)], text)
        try:
            return ctypes.CDLL(str(_keep(built, kept)))
        except OSError as error:
            raise CompileError(f"error: {str(error).rpartition('.so: ')[2]}") from error


def _keep(built: Path, kept: Path) -> Path:
    """Give the file to load, which stays outside the cache if that cannot be written."""
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(built, kept.with_suffix(f".{os.getpid()}"))).replace(kept)
    return built


def _run(line: Sequence[str], text: str, timeout_s: float | None = None) -> str:
    try:
        done = subprocess.run(
            [*line, "-x", "c", "-", *(["-lm"] if "-shared" in line else [])],
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout_s,
            env=os.environ | fetched.first_in("PATH", *_runtime_folders()),
        )
    except OSError as error:
        raise CompileError(f"error: {error.strerror}") from error
    if done.returncode:
        raise CompileError(done.stderr or f"error: the compiler exited with {done.returncode}")
    return done.stdout
