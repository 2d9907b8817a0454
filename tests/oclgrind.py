"""Oclgrind, an OpenCL device that watches every access and whose limits can be set."""

import importlib
import shutil
import tempfile
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from bench._backends import base
from bench._processes.worker import Worker
from bench._run.remote_worker import RemoteWorker

from support import require


def library():
    """Its driver for OpenCL's loader, which is installed beside the program."""
    if program := shutil.which("oclgrind"):
        prefix = Path(program).resolve().parents[1]
        for folder in ("lib*/oclgrind", "lib*"):
            for path in prefix.glob(f"{folder}/liboclgrind-rt-icd.so"):
                return str(path)
    return require(False, "Oclgrind", "BENCH_TEST_NEEDS_OCLGRIND")


@contextmanager
def configured(**settings):
    """For the processes that start meanwhile. The names are those of Oclgrind's options."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYOPENCL_NO_CACHE", "1")  # Its cache knows nothing of these settings.
        for name, value in settings.items():
            patch.setenv(f"OCLGRIND_{name.upper()}", str(value))
        yield


@contextmanager
def simulator(kind, **settings):
    """As a `cpu` it runs the CPU shapes, and as an `apu` the GPU's."""
    device = _device(**{name: settings[name] for name in settings if name == "global_mem_size"})
    device = replace(device, info=replace(device.info, kind=kind))
    with tempfile.TemporaryDirectory() as folder:
        settings = {"data_races": 1, "log": Path(folder, "log"), **settings}
        with closing(Simulator(device, settings)) as worker:
            yield worker


class Simulator(RemoteWorker):
    def __init__(self, device, settings):
        super().__init__(device, {}, timeout_s=300)
        self._settings, self._read = settings, 0

    def call(self, job, *arguments):
        if self._worker is None:  # One that replaces a failed worker must watch as closely.
            self._read = 0
            with configured(**self._settings):
                super().call(_leave_out_padding)
        return super().call(job, *arguments)

    def findings(self):
        """Since the last call. Oclgrind raises nothing, and only writes them to its log."""
        text = self._settings["log"].read_text()
        new, self._read = text[self._read :], len(text)
        return new.strip()


@cache
def _device(**settings):
    path = library()
    with configured(**settings):
        worker = Worker(importlib.import_module, "bench._backends.opencl")
    with closing(worker):
        (device,) = worker.call(_list_devices, path, timeout_s=60)
    return device


def _list_devices(backend, path):
    return backend.list_devices(path)


def _leave_out_padding(worker):
    """It would hide an access just past an array's end."""
    base.padded = lambda nbytes: max(1, nbytes)
