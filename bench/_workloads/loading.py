"""From a path or a description to a task that has passed every check short of a launch."""

import inspect
import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bench._errors import UsageError
from bench._results.model import Value
from bench._shipped import ROOT
from bench._user_code import pickling
from bench._workloads import kernel_files, origins
from bench._workloads.description import Kernels, Library, OnDevice, Workload
from bench._workloads.origins import Origin, PythonFile, read_text
from bench._workloads.reference import why_numba_failed
from bench._workloads.sources import LANGUAGES, SUFFIXES, Source
from bench._workloads.task import Files, Task
from bench._workloads.tiled_task import TiledTask
from bench._workloads.vetting import is_taken, mistakes_in, mistakes_in_reference, refuse
from bench._workloads.whole_task import WholeTask

DESCRIPTION_FILE = "workload.py"


def shipped_task(name: str, **values: Value) -> TiledTask:
    """The tests vet the shipped descriptions, so that no command has to."""
    return TiledTask(_shipped_files(name), values)


@cache
def _shipped_files(name: str) -> Files:
    return _files(Origin(name, token=""), ROOT)


def load_task(path: Path) -> Task:
    """Load a description's file, or the folder that holds it."""
    file = (path / DESCRIPTION_FILE if path.is_dir() else path).resolve()
    if not (file.suffix == ".py" and file.exists()):
        raise UsageError(
            f"{path} is no workload: that is a folder with {DESCRIPTION_FILE}, which `new` writes"
        )
    return _task(Origin(PythonFile(file, read_text(file))), file.parent, str(file))


def task_in_file(path: Path, function: str, args: tuple[object, ...]) -> Task:
    """Ask about any function in a file. Without arguments, the file's `make` gives them."""
    if path.suffix != ".py":
        raise UsageError(f"{path} is no Python file, whose name would end in .py")
    file, name = PythonFile(path.resolve(), read_text(path)), name_for(function.rpartition(".")[2])
    return _task(
        Origin(file, (name, function, not args)), file.path.parent, str(path), args or None
    )


def name_for(function_name: str) -> str:
    """Give the name of the workload that asks about a function."""
    words = re.search(r"[A-Za-z]\w{0,35}", function_name, re.ASCII)
    name = words[0] if words else "function"
    return f"my_{name}" if is_taken(name) else name


def task_for(workload: Workload) -> Task:
    where = f"workload {workload.name!r}"
    refuse(where, mistakes_in(workload))
    try:
        # Workers get the arrays through shared memory, so given arguments stay behind.
        is_given = workload.args is not None and not callable(workload.args)
        pickled = pickling.dumps(replace(workload, args=()) if is_given else workload)
    except Exception as error:
        raise UsageError(
            f"{where} holds something that cannot go to a worker process: {error}"
        ) from error
    return _task(Origin(pickled), Path.cwd(), where, workload.args)


def _task(origin: Origin, folder: Path, where: str, args: object = None) -> Task:
    workload = origins.description_in(origin)
    refuse(where, mistakes_in(workload))
    files = _files(origin, folder)
    if workload.args is not None:
        return WholeTask(files, workload.args if args is None else args)
    task = TiledTask(files)
    refuse(where, mistakes_in_reference(workload, task.describe(0), *task.functions))
    with task.running(UsageError):
        refuse(where, _returned_values(task, interpreted=True))
    try:
        with origins.with_modules(origin), warnings.catch_warnings(action="ignore"):
            list(_returned_values(task, interpreted=False))
    except Exception as error:
        return TiledTask(replace(files, why_not_compiled=why_numba_failed(error)))
    return task


def _files(origin: Origin, folder: Path) -> Files:
    workload, sources, absent = origins.description_in(origin), {}, {}

    def add(key: str, name: str, text: str) -> None:
        """Results hold these paths, so a user's folder goes by the workload's name."""
        path = getattr(workload, key) if origin.is_shipped else f"{workload.name}/{name}"
        sources[key] = Source(path, text)

    if isinstance(origin.description, PythonFile):
        add("description", origin.description.path.name, origin.description.text)
    for language, suffix in SUFFIXES.items():
        given = getattr(workload, language)
        if given and (kernel_files.is_text(given) or (folder / given).exists()):
            add(language, *kernel_files.joined([given], [folder], f"{workload.name}.{suffix}"))
        elif given:
            absent[language] = Path(given).name
    of_peers = {
        name: _peer_sources(f"{workload.name}/{name}", peer, folder)
        for name, peer in workload.peers.items()
        if not isinstance(peer, Library)
    }
    if callable(workload.reference):
        add("reference", "the reference", _text_of(workload.reference))
        return Files(origin, None, sources, absent, of_peers)

    path = (folder / str(workload.reference)).resolve()
    file, function = PythonFile(path, read_text(path)), workload.function or workload.name
    if function not in origins.names_in(origin, file):
        raise UsageError(f"{path} has no function named {function}")
    add("reference", path.name, file.text)
    return Files(origin, file, sources, absent, of_peers)


def _peer_sources(
    path: str, peer: Callable[..., object] | Kernels | OnDevice, folder: Path
) -> dict[str, Source]:
    function: Any = peer.function if isinstance(peer, OnDevice) else peer
    function = peer.launch if isinstance(peer, Kernels) else function
    sources = {"python": Source(path, _text_of(function))} if function else {}
    if isinstance(peer, Kernels):
        folders = [folder, *kernel_files.folders_of(function)]
        for language, suffix in LANGUAGES.items():
            if given := getattr(peer, language):
                parts = given if isinstance(given, tuple | list) else [given]
                name, text = kernel_files.joined(parts, folders, f"{Path(path).name}.{suffix}")
                sources[language] = Source(f"{path}/{name}", text)
    return sources


def _text_of(function: Callable[..., object]) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):  # As at a prompt.
        code = getattr(function, "__code__", None)
        return code.co_code.hex() if code else type(function).__name__


def _returned_values(task: TiledTask, interpreted: bool) -> Iterable[str]:
    """Run the reference on its smallest problem."""
    problem, inputs = next(task.edges(seed=0))
    arrays = {array.name: np.zeros(array.length, array.dtype) for array in problem.outputs}
    arrays.update(inputs)
    reference = task.reference(interpreted)
    kernel = reference.kernel.on(problem, problem.slices(arrays, problem.tiles))
    for what, call in (("the reference", kernel), ("finish", reference.finish(problem, arrays))):
        if call and call() is not None:
            yield f"{what} must write into its outputs, and return nothing"
