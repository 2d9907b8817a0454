"""Conda packages, through rattler. It runs in a worker, since it has crashed as Python exits."""

import asyncio
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bench._backends import fetched
from bench._backends.fetched import Tool

if TYPE_CHECKING:
    from rattler import RepoDataRecord

_PACKAGES: dict[str, dict[Tool, list[str]]] = {
    # PoCL finds a linker that lies beside it.
    "linux": {"opencl": ["pocl-cpu 7.*", "ld_impl_{subdir}"], "c": ["gcc_impl_{subdir}"]},
    # Any compiler needs Apple's tools for their headers, and Apple's Clang lacks only OpenMP.
    "darwin": {"opencl": ["pocl-cpu 7.*"], "c": ["llvm-openmp"]},
    # PoCL would need Visual Studio's linker. Intel's driver has its own, and runs on AMD too.
    "win32": {"opencl": ["intel-opencl-rt"], "c": ["gcc_impl_{subdir}"]},
}


@dataclass(frozen=True)
class Download:
    packages: list[str]
    """Those that were asked for, each with its version and licence."""
    sizes: list[int]
    """The bytes of each of them, and of each package that they need."""


class Installer:
    def __init__(self, channel: str, cache: Path) -> None:
        import rattler

        self._channel, self._cache = channel, cache
        self._config = rattler.Config.load_from_default_locations("pixi")
        self._gateway = rattler.Gateway.from_config(self._config, cache / "index")
        self._records: dict[Tool, list[RepoDataRecord]] = {}

    def choose(self, tool: Tool) -> Download:
        import rattler

        subdir = rattler.Subdir.current()
        specs = [spec.format(subdir=subdir) for spec in _PACKAGES[sys.platform][tool]]
        machine = rattler.VirtualPackage.detect()
        records = self._records[tool] = asyncio.run(
            rattler.solve([self._channel], specs, self._gateway, virtual_packages=machine)
        )
        named = {record.name.normalized: record for record in records}
        asked = (named[spec.split()[0]] for spec in specs)
        return Download(
            [f"{each.name.normalized} {each.version} ({each.license})" for each in asked],
            [record.size or 0 for record in records],
        )

    def install(self, tool: Tool, prefix: Path) -> None:
        import rattler

        asyncio.run(
            rattler.install(
                self._records[tool],
                prefix,
                self._cache / "packages",
                execute_link_scripts=False,
                show_progress=False,
                config=self._config,
            )
        )
        # These add only an rpath to GCC's own, and break it in a folder with a space in its name.
        for specs in prefix.glob("lib/gcc/*/*/specs"):
            specs.unlink()
        if sys.platform == "darwin" and tool == "opencl":
            (prefix / fetched.FRAMEWORK).parent.mkdir(parents=True)
            (prefix / fetched.FRAMEWORK).symlink_to(prefix / "lib/libOpenCL.dylib")
