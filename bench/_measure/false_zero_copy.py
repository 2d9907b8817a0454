"""A driver may accept a host buffer, and have its kernels work on a copy all the same."""

from collections.abc import Callable
from time import perf_counter

from bench._backends.base import Backend, Buffer, Launch
from bench._measure.probes import filled
from bench._units import MIB, format_rate

_BYTES = 32 * MIB
_RUNS = 3
# A kernel and a copy engine share the link, so they differ by far less.
_IMPOSSIBLE = 1.5


def find_false_zero_copy(
    backend: Backend,
    bind_read: Callable[[Buffer, int], Launch],
    sweep: Callable[[], None],
    clock: Callable[[], float] = perf_counter,
) -> str:
    """A kernel cannot read host memory faster than the link carries it. Gives the evidence."""
    stream = backend.stream()

    def rate(command: Callable[[], object]) -> float:
        seconds = []
        for _ in range(1 + _RUNS):
            sweep()
            start = clock()
            command()
            stream.wait()
            seconds.append(clock() - start)
        return _BYTES / min(seconds[1:])

    pinned, buffer = filled(backend.pin(_BYTES)), backend.allocate(_BYTES)
    link = rate(lambda: stream.upload(buffer, pinned))
    shared = backend.share(_BYTES)
    filled(shared.memory)
    stream.unmap(shared)
    launch = bind_read(shared.buffer, _BYTES)
    kernel = rate(lambda: launch(stream))
    if kernel <= _IMPOSSIBLE * link:
        return ""
    return (
        f"the driver keeps a copy on the card: a kernel read “host” memory at "
        f"{format_rate(kernel)}, over a link of {format_rate(link)}"
    )
