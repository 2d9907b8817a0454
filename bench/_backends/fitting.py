"""Finding a work-group size at which a kernel fits its device."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from bench._backends.base import KernelSpec
from bench._errors import CannotRunError, CompileError
from bench._units import format_size
from bench._workloads.launch_config import LaunchConfig

# NVIDIA's, AMD's and Intel's compilers refuse such a kernel, before it can be asked for its needs.
_OUT_OF_LOCAL_MEMORY = re.compile(
    r"uses too much shared data|local memory (limit exceeded|\(\d+\) exceeds)|SLM size exceeds"
)


@dataclass(frozen=True)
class Footprint:
    """What the driver says of one build of a kernel."""

    largest_group: int
    local_bytes: int


def fitted(
    spec: KernelSpec, build: Callable[[LaunchConfig], Footprint], local_bytes: int
) -> LaunchConfig:
    """The first of its group sizes that fits. Each is built, since a kernel knows its size."""
    largest_group = spec.config.group_size
    for size in (spec.config.group_size, *spec.config.smaller_groups):
        if size > largest_group:
            continue
        config = replace(spec.config, group_size=size)
        try:
            found = build(config)
        except CompileError as error:
            if not _OUT_OF_LOCAL_MEMORY.search(str(error)):
                raise
            limit = f"needs more than the device's {format_size(local_bytes)} of local memory"
            continue
        largest_group = found.largest_group
        if size > largest_group:
            least = min((size, *spec.config.smaller_groups))
            limit = f"needs work-groups of {least} items, and the device allows it {largest_group}"
        elif found.local_bytes > local_bytes:
            limit = (
                f"needs {found.local_bytes:,} bytes of local memory, "
                f"and the device has {local_bytes:,}"
            )
        else:
            return config
    raise CannotRunError("unsupported", f"the kernel {limit}")
