"""A backend that runs the CUDA kernels on the CPU, so that their logic is tested without a card.

A vector load that is misaligned, or an access past a buffer's end, ends the worker.
"""

import ctypes
import mmap
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench._backends import base, host
from bench._backends.device import Device, Driver, Features, ZeroCopy
from bench._errors import CompileError
from bench._results.model import DeviceInfo
from bench._units import GIB

DEVICE = Device(
    DeviceInfo("cuda:0", "gpu", "emulated", "g++", 4 * GIB, 1, 0, "cuda:0"),
    Driver(__name__, "cuda"),
    Features(GIB, ZeroCopy(None, "it is emulated"), GIB, why_not_managed="it is emulated"),
)
FLAGS = "-x c++ -std=c++17 -O1 -shared -fPIC -fno-strict-aliasing -fno-gnu-unique -w".split()
TRAPS = "-fsanitize=alignment,bounds,shift-exponent", "-fsanitize-undefined-trap-on-error"


class Backend(host.Backend):
    def compile(self, spec):
        header = Path(__file__).with_suffix(".h")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{abs(hash((spec.function, spec.config)))}.so")
            options = *FLAGS, *TRAPS, *spec.config.options(), "-include", header, "-o", path
            text = spec.sources["cuda"].numbered
            done = subprocess.run(
                ["g++", *options, "-"], input=text, text=True, capture_output=True
            )
            if done.returncode:
                raise CompileError(done.stderr)
            return Kernel(ctypes.CDLL(path), spec)

    def allocate(self, nbytes):
        nbytes += -nbytes % 16
        usable = nbytes + -nbytes % mmap.PAGESIZE
        memory = np.frombuffer(mmap.mmap(-1, usable + mmap.PAGESIZE), np.uint8)
        end = ctypes.c_void_p(memory.ctypes.data + usable)
        assert ctypes.CDLL(None).mprotect(end, mmap.PAGESIZE, 0) == 0
        return memory[usable - nbytes :][: nbytes or 1]


@dataclass(frozen=True)
class Kernel:
    library: ctypes.CDLL
    spec: base.KernelSpec

    def bind(self, problem, buffers, tiles):
        addresses = {name: buffer.ctypes.data for name, buffer in buffers.items()}
        words = (ctypes.c_uint64 * 16)(*map(int, base.kernel_arguments(problem, addresses, tiles)))
        config, name = self.spec.config, self.spec.function
        shape = config.groups(problem, tiles), config.group_size, not name.endswith("naive")
        kernel, held = self.library[name], dict(buffers)
        return lambda stream, held=held: host._timed(
            lambda: self.library.launch(kernel, words, *shape)
        )
