"""What tests ask of a worker. It runs in another process, so it has to be importable."""

import os
import time

import numpy as np

from bench._backends.base import KernelSpec
from bench._inputs.rows import generate_row
from bench._measure.probes import arithmetic_probes, memory_probes, probe_problem
from bench._workloads import reference
from bench._workloads.registry import WORKLOADS


def process_id(station):
    return os.getpid()


def abort(station):
    os.write(2, b"the driver gave up\n")
    os.abort()


def hang(station):
    time.sleep(600)


def hide_avx2(station):
    from bench._backends import opencl

    read = opencl.read_source
    opencl.read_source = lambda *names: "#undef __AVX2__\n" + read(*names)


def run_tiles(station, case, dataset, tiles):
    """The outputs after a kernel has run on some tiles only. They start as the inverse of right."""
    variant = WORKLOADS[case.workload].variants[case.variant]
    geometry = variant.on(station.backend.device.info.kind)
    on_host = reference.compiled(case.workload).function
    spec = KernelSpec(case.workload, f"{case.workload}_{case.variant}", geometry, on_host)
    problem = dataset.problem
    arrays = {
        array.name: ~dataset.arrays[array.name]
        if array.role == "output"
        else dataset.arrays[array.name]
        for array in problem.tiled
    }
    return _launch(station.backend, spec, problem, arrays, tiles)


def run_probes(station, size, flagged_byte):
    """Each probe's ceiling and geometry, with its source and target after one launch."""
    device, problem, found = station.backend.device, probe_problem(size), []
    specs = [(ceiling, spec) for ceiling, _, spec in memory_probes(device)]
    for ceiling, spec in specs + (arithmetic_probes(device) if flagged_byte is None else []):
        source = generate_row(1, size)
        if flagged_byte is not None:
            source[flagged_byte] = 200
        arrays = {"source": source, "target": np.zeros(size, np.uint8)}
        arrays = _launch(station.backend, spec, problem, arrays, problem.tiles)
        found.append((ceiling, spec.geometry, source, arrays["target"]))
    return found


def _launch(backend, spec, problem, arrays, tiles):
    stream, buffers = backend.stream(), {}
    memories = {name: array.copy().view(np.uint8) for name, array in arrays.items()}
    for name, memory in memories.items():
        buffers[name] = backend.allocate(len(memory))
        stream.upload(buffers[name], memory)
    launch = backend.compile(spec).bind(problem, buffers, tiles)
    launch(stream)
    for name, memory in memories.items():
        stream.download(memory, buffers[name])
    stream.wait()
    return {array.name: array.view(memories[array.name]) for array in problem.tiled}
