"""The sizes that a task runs at."""

from collections.abc import Sequence

from bench import _limits
from bench._errors import UsageError
from bench._measure.dataset import dataset_bytes
from bench._measure.feasibility import can_interpret
from bench._units import GIB, MIB, format_size
from bench._workloads.task import Task

SIZE_WITH_GPU = GIB
# A workload that writes many times its input stops at this, unless --sizes asks for more.
_HEAVIEST_USUAL = 2 * GIB
# And one that computes much, where its reference takes this long. A card needs more work to fill.
_LONGEST_USUAL_S, _LONGEST_USUAL_WITH_GPU_S = 2.0, 40.0
# Page faults and single cores are slow, so their one size is no larger than this.
_LARGEST_WHEN_SLOW, _LONGEST_WHEN_SLOW_S = 256 * MIB, 0.5
# Beside the dataset, a worker's host arrays and a CPU's or APU's buffers; then the processes.
_COPIES, _OVERHEAD_BYTES = 2, GIB


def sizes_for(
    task: Task, named: Sequence[int], usual: Sequence[int], has_gpu: bool, free_memory: int
) -> tuple[list[int], list[str]]:
    """Give the nearest shapes that the task has, and a note for each that is left out."""
    _limits.require_at_most(len({*(named or usual)}), _limits.SIZES, "sizes")
    optional: list[int] = []
    if own := task.own_sizes(named, usual, free_memory):
        needed = own
    elif named:
        needed = list(named)
    else:
        needed, optional = list(filter(None, [task.file_size])), _modest(task, usual, has_gpu)
    sizes = sorted({task.describe(size).size for size in (*needed, *optional)})

    def shortage(size: int) -> str:
        memory, free = format_size(memory_for(task, size)), format_size(free_memory)
        needs = f"{format_size(size)} of input needs {memory} of memory for {task.name}"
        return f"{needs}, and {free} is free"

    if needed and memory_for(task, max(needed)) > free_memory:
        raise UsageError(f"{shortage(max(needed))}; choose smaller --sizes")
    left_out = [size for size in sizes if memory_for(task, size) > free_memory]
    if left_out == sizes:
        raise UsageError(shortage(sizes[0]))
    notes = [f"Left out: {shortage(size)}." for size in left_out]
    return [size for size in sizes if size not in left_out], notes


def memory_for(task: Task, size: int) -> int:
    problem = task.describe(size)
    # The ceilings' probes need a source and a target, whatever the workload.
    in_worker = max(_COPIES * problem.nbytes, 2 * problem.ceiling_bytes)
    return dataset_bytes(task, problem) + in_worker + _OVERHEAD_BYTES


def routes_at_once(task: Task, size: int, free_memory: int) -> int:
    """Count the cases of one size that may be set up together. `memory_for` allows two."""
    spare = max(0, free_memory // 2 - memory_for(task, size))
    return _COPIES + spare // (_COPIES * task.describe(size).nbytes + _OVERHEAD_BYTES // 4)


def size_when_slow(task: Task, sizes: Sequence[int]) -> int:
    def is_light(size: int) -> bool:
        return size <= 1.1 * _LARGEST_WHEN_SLOW and not is_heavy(task, size)

    return max(filter(is_light, sizes), default=sizes[0])


def is_heavy(task: Task, size: int) -> bool:
    """Tell whether arithmetic makes it long on a CPU."""
    return bool(task.describe(size).flops) and task.reference_s(size) > _LONGEST_WHEN_SLOW_S


def is_for_cards_only(task: Task, size: int) -> bool:
    """Tell whether its arithmetic keeps it out of the default sizes of a run without a GPU."""
    return bool(task.describe(size).flops) and task.reference_s(size) > _LONGEST_USUAL_S


def _modest(task: Task, usual: Sequence[int], has_gpu: bool) -> list[int]:
    longest_s = _LONGEST_USUAL_WITH_GPU_S if has_gpu else _LONGEST_USUAL_S

    def is_quick(size: int) -> bool:
        problem = task.describe(size)
        if task.files.why_not_compiled:
            return can_interpret(problem)
        return not problem.flops or task.reference_s(size) <= longest_s

    growth = task.describe(0).growth
    light = [size for size in usual if growth == 1 or growth * size <= _HEAVIEST_USUAL]
    quick = list(filter(is_quick, light))
    if quick != light and not task.files.why_not_compiled:
        # The next usual size is far above the limit.
        powers = (1 << power for power in range(max(light).bit_length()))
        quick += list(filter(is_quick, powers))[-1:]
    return quick or list(usual[:1])
