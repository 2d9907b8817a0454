"""What tests ask of a worker. It runs in another process, so it has to be importable."""

import itertools
import os
import time

import numpy as np

from bench._inputs.rows import generate_row
from bench._measure.checking import Referee
from bench._measure.comparing import poison
from bench._measure.probes import arithmetic_probes, memory_probes, probe_problem
from bench._workloads.sources import Source


def process_id(worker):
    return os.getpid()


def abort(worker):
    os.write(2, b"the driver gave up\n")
    os.abort()


def hang(worker):
    time.sleep(600)


def hide_avx2(worker):
    Source.numbered = property(lambda s: "#undef __AVX2__\n#undef __AVX512F__\n" + s.text)


def false_zero_copy(worker):
    return worker._own[0].false_zero_copy


def distort_events(worker, scale, backwards_after=None):
    """As on Apple's time base; or as on ROCm, where a command may end before it starts."""
    from bench._backends.opencl_queue import Events

    since, calls = Events.since, itertools.count()

    def distorted(mark, origin):
        times = [scale * time for time in since(mark, origin)]
        return times[:: -1 if next(calls) == backwards_after else 1]

    Events.since = distorted


def return_from_wait_at_once(worker):
    kind = type(worker.backend.stream())
    kind.wait = kind.flush


def throttle(worker):
    from bench._measure.sensors import processor

    counts = itertools.count()
    processor.throttle_counts = lambda: {"the CPU's temperature": next(counts)}


def set_free_memory(worker, nbytes):
    worker.backend.free_memory = lambda: nbytes


def record_memory(worker, blank, method):
    """What each timed run found: its evictions since the last one, and its first input."""
    from bench._measure import host_cache
    from bench._measure.modes import MODES
    from bench._measure.routes.in_place import Host

    kind = Host if blank.case.mode == "host" else MODES[blank.case.mode].route
    seen, evicted, evict, run = [], [], host_cache.evict, kind.run

    def recording_run(route, *arguments):
        addresses = {memory.ctypes.data for memory in evicted}
        cooled = all(array.ctypes.data in addresses for array in route.arrays.values())
        seen.append((cooled, route.arrays["row"].copy()))
        evicted.clear()
        return run(route, *arguments)

    host_cache.evict = lambda memories: (evicted.extend(memories), evict(memories))
    kind.run = recording_run
    try:
        return worker.measure(blank, method), seen
    finally:
        host_cache.evict, kind.run = evict, run


def probed_sources(worker, size):
    """What the link's and the memory's probes upload, and what their kernels read in place."""
    from bench._measure.probes import Target
    from bench._measure.sampling import StopRule

    kind, found = type(worker.backend.stream()), []
    upload, unmap = kind.upload, kind.unmap
    kind.upload = lambda s, to, memory: (found.append(memory.copy()), upload(s, to, memory))[1]
    kind.unmap = lambda s, shared: (found.append(shared.memory.copy()), unmap(s, shared))[1]
    worker.probe([Target(size, "warm")], StopRule(0), False)
    return [memory for memory in found if len(memory) == size]


def busy_cores(worker, case, dataset):
    route = worker.route(case, dataset.task, dataset.problem)
    route.run()
    wall, own = time.perf_counter(), time.process_time()
    for _ in range(5):
        route.run()
    return (time.process_time() - own) / (time.perf_counter() - wall)


def accuracy(worker, case, dataset):
    route = worker.route(case, dataset.task, dataset.problem)
    return Referee(route, dataset).check("in a test")[1]


def run_tiles(worker, case, dataset, tiles):
    """The kernel's output when it is poisoned, and after a launch on some tiles only."""
    problem, kernel = (
        dataset.problem,
        worker._own[0].program(dataset.task, case.variant).engine.kernel,
    )
    output = problem.kernel_arrays[-1]
    arrays = {array.name: dataset.arrays[array.name] for array in problem.kernel_arrays}
    arrays[output.name] = np.empty(output.length, output.dtype)
    poison(dataset.arrays[output.name], arrays[output.name])
    return arrays[output.name], _launch(worker.backend, kernel, problem, arrays, tiles)[output.name]


def run_probes(worker, size, flagged_byte):
    """Each probe's ceiling and geometry, with its source and target after one launch."""
    device, problem, found = worker.backend.device, probe_problem(size), []
    specs = [(ceiling, spec) for ceiling, _, spec in memory_probes(device)]
    for ceiling, spec in specs + (arithmetic_probes(device) if flagged_byte is None else []):
        source = generate_row(1, size)
        if flagged_byte is not None:
            source[flagged_byte] = 200
        arrays = {"source": source, "target": np.zeros(size, np.uint8)}
        arrays = _launch(
            worker.backend, worker.backend.compile(spec), problem, arrays, problem.tiles
        )
        found.append((ceiling, spec.config, source, arrays["target"]))
    return found


def first_probe_finds_a_flag(worker):
    backend, problem = worker.backend, probe_problem(1)
    kernel = backend.compile(memory_probes(backend.device)[0][-1])
    arrays = {"source": np.full(problem.size, 200, np.uint8)}
    arrays["target"] = np.zeros_like(arrays["source"])
    return _launch(backend, kernel, problem, arrays, problem.tiles)["target"].any()


def _launch(backend, kernel, problem, arrays, tiles):
    stream, buffers = backend.stream(), {}
    memories = {name: array.copy().view(np.uint8) for name, array in arrays.items()}
    for name, memory in memories.items():
        buffers[name] = backend.allocate(len(memory))
        stream.upload(buffers[name], memory)
    launch = kernel.bind(problem, buffers, tiles)
    launch(stream)
    for name, memory in memories.items():
        stream.download(memory, buffers[name])
    stream.wait()
    return {array.name: array.view(memories[array.name]) for array in problem.kernel_arrays}
