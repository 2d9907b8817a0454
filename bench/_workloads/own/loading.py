"""From a path or a description to a task that has passed every check short of a launch."""

import inspect
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from bench._errors import UsageError
from bench._user_code import pickling
from bench._workloads.own import origins, references
from bench._workloads.own.description import Workload
from bench._workloads.own.kernel_signature import mistakes_in_kernel
from bench._workloads.own.origins import Origin, PythonFile, read_text
from bench._workloads.own.task import Files, OwnTask
from bench._workloads.own.vetting import mistakes_in, mistakes_in_reference
from bench._workloads.sources import Source

DESCRIPTION_FILE = "workload.py"
_SUFFIXES = {"cuda": "cu", "opencl": "cl"}


def load_task(path: Path) -> OwnTask:
    """From a description's file, or from the folder that holds it."""
    file = (path / DESCRIPTION_FILE if path.is_dir() else path).resolve()
    if not (file.suffix == ".py" and file.exists()):
        raise UsageError(
            f"{path} is no workload: that is a folder with {DESCRIPTION_FILE}, which `new` writes"
        )
    return _task(Origin(PythonFile(file, read_text(file))), file.parent, str(file))


def task_for(workload: Workload) -> OwnTask:
    where = f"workload {workload.name!r}"
    _refuse(where, mistakes_in(workload))
    try:
        pickled = pickling.dumps(workload)
    except Exception as error:
        raise UsageError(
            f"{where} holds something that cannot go to a worker process: {error}"
        ) from error
    return _task(Origin(pickled), Path.cwd(), where)


def _task(origin: Origin, folder: Path, where: str) -> OwnTask:
    workload = origins.description_in(origin)
    _refuse(where, mistakes_in(workload))
    task = OwnTask(_files(origin, folder))
    _refuse(where, mistakes_in_reference(workload, *task.functions))
    for language in _SUFFIXES.keys() & task.sources.keys():
        _refuse(where, mistakes_in_kernel(workload, language, task.sources[language]))
    with task.running():
        _refuse(where, _returned_values(task, interpreted=True))
    try:
        with origins.with_modules(origin), warnings.catch_warnings(action="ignore"):
            list(_returned_values(task, interpreted=False))
    except Exception as error:
        task.why_not_compiled = references.why_numba_failed(error)
    return task


def _refuse(where: str, mistakes: Iterable[str]) -> None:
    for mistake in mistakes:
        raise UsageError(f"{where}: {mistake}")


def _files(origin: Origin, folder: Path) -> Files:
    workload, sources, absent = origins.description_in(origin), {}, {}

    def add(key: str, name: str, text: str) -> None:
        sources[key] = Source(f"{workload.name}/{name}", text)

    if isinstance(origin.description, PythonFile):
        add("description", origin.description.path.name, origin.description.text)
    for language, suffix in _SUFFIXES.items():
        given = getattr(workload, language)
        if isinstance(given, str) and "{" in given:
            add(language, f"{workload.name}.{suffix}", given)
        elif given and (folder / given).exists():
            add(language, Path(given).name, read_text(folder / given))
        elif given:
            absent[language] = Path(given).name
    if callable(workload.reference):
        add("reference", "the reference", _text_of(workload.reference))
        return Files(origin, None, sources, absent)

    path = (folder / str(workload.reference)).resolve()
    file, function = PythonFile(path, read_text(path)), workload.function or workload.name
    if function not in origins.names_in(origin, file):
        raise UsageError(f"{path} has no function named {function}")
    add("reference", path.name, file.text)
    return Files(origin, file, sources, absent)


def _text_of(function: Callable[..., object]) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):  # As at a prompt.
        code = getattr(function, "__code__", None)
        return code.co_code.hex() if code else type(function).__name__


def _returned_values(task: OwnTask, interpreted: bool) -> Iterable[str]:
    """Runs the reference on its smallest problem."""
    problem, inputs = next(task.edges(seed=0))
    arrays = {array.name: np.zeros(array.length, array.dtype) for array in problem.outputs}
    arrays.update(inputs)
    reference = task.reference(interpreted)
    kernel = reference.kernel.on(problem, problem.slices(arrays, problem.tiles))
    for what, call in (("the reference", kernel), ("finish", reference.finish(problem, arrays))):
        if call and call() is not None:
            yield f"{what} must write into its outputs, and return nothing"
