"""Where a case's time goes."""

from dataclasses import dataclass

from bench._analysis.timings import Timing

# Under this share of the memory ceiling, a kernel waits for its own instructions instead.
HALF_OF_CEILING = 0.5


@dataclass(frozen=True)
class Breakdown:
    """A case's seconds by cause. Each command's first moments count as latency.

    Where phases overlap, the causes come to more than the total.
    """

    latency: float
    transfer: float
    kernel: float
    host: float
    staging: float


@dataclass(frozen=True)
class Bound:
    cause: str
    share: float


def break_down(timing: Timing) -> Breakdown:
    upload, kernel, download = (
        max(0.0, (phase or 0) - timing.work.rounds * timing.launch_s)
        for phase in (timing.upload_s, timing.kernel_s, timing.download_s)
    )
    transfer, host = upload + download, timing.host_s or 0
    staging = timing.staging_s or 0
    link_s = timing.ceilings.link_s(timing.work)
    # A kernel that computes much is not held up by the link for all of its time.
    waits = not (timing.work.precision and link_s and link_s < HALF_OF_CEILING * kernel)
    if timing.kernel_crosses_link and waits:
        transfer, kernel = transfer + kernel, 0
    accounted = (transfer + kernel + host + staging) * (1 - (timing.hidden_share or 0))
    if timing.overlaps:
        transfer = max(upload, download)
    return Breakdown(max(0.0, timing.total.median - accounted), transfer, kernel, host, staging)


def find_bound(timing: Timing) -> Bound:
    parts = break_down(timing)
    seconds = {
        "launch latency": parts.latency,
        "the link" if timing.device.kind == "gpu" else "copies in memory": parts.transfer,
        kernel_bound(timing): parts.kernel,
        "the finishing step on the host": parts.host,
        "staging in host memory": parts.staging,
    }
    cause = max(seconds, key=seconds.__getitem__)
    return Bound(cause, min(1.0, seconds[cause] / timing.total.median))


def kernel_bound(timing: Timing) -> str:
    memory_s = timing.ceilings.memory_s(timing.work)
    if not (memory_s and timing.kernel_s):
        return "its kernel"
    if memory_s < timing.ceilings.arithmetic_s(timing.work):
        return "arithmetic"
    if memory_s >= HALF_OF_CEILING * timing.kernel_s:
        return "memory"
    # Counted operations are known to be few. It may wait for scattered loads instead.
    return "instructions and their latency" if timing.work.precision else "arithmetic"
