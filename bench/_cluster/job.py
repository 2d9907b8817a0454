"""What a machine is sent: the request, with the files that it names."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bench._errors import UsageError
from bench._inputs.files import name_of, naming_faults
from bench._inputs.text import STANDARD_INPUT
from bench._plan.tasks import select_tasks
from bench._results import store
from bench._results.model import InputFile, Results, Selection
from bench._run.lifecycle import Request
from bench._run.recording import as_stored, load_input
from bench._units import MIB, format_size
from bench._version import VERSION
from bench._workloads.registry import WORKLOADS

_MOST_WORKLOAD_BYTES = 64 * MIB


@dataclass(frozen=True)
class Order:
    """What all machines of a run have in common. It is stored, so it holds no folder."""

    selection: Selection
    label: str | None
    like_sizes: tuple[int, ...]
    input: InputFile | None
    source_hashes: dict[str, str]
    version: str


@dataclass(frozen=True)
class Job:
    order: Order
    files: Mapping[bytes, bytes]
    """The files' contents by relative path, in bytes since a name need not be valid Unicode."""
    input: bytes | None
    workloads: tuple[bytes, ...]
    """The workloads, each as the name of a shipped one or as a path among the files."""
    label: str = ""
    stored: Results | None = None
    """The machine's results so far, if it resumes."""


def pack(request: Request) -> Job:
    """Pack a request and its files into a job, refusing bad input before any machine is asked."""
    selection, path = request.selection, request.input
    if path and (path == STANDARD_INPUT or (path.exists() and not path.is_file())):
        raise UsageError(f"--cluster sends --input as a file, and {name_of(path)} is none")
    content, file = load_input(path)
    tasks = select_tasks(selection.workloads, selection.settings, content)

    files, sent_input, words = {}, None, []
    if path:
        sent_input = os.fsencode(f"input/{path.name}")
        files[sent_input] = _read(path)
    for number, word in enumerate(selection.workloads):
        if word not in ("all", *WORKLOADS):
            given = Path(word).expanduser().resolve()
            folder = given if given.is_dir() else given.parent
            place = f"{number}/{folder.name}"
            for each in _files_in(folder):
                files[os.fsencode(f"{place}/{each.relative_to(folder).as_posix()}")] = _read(each)
            word = place if given.is_dir() else f"{place}/{given.name}"
        words.append(os.fsencode(word))
    order = Order(
        as_stored(selection, tasks),
        request.label,
        request.like_sizes,
        file,
        {name: sha for task in tasks for name, sha in task.source_hashes().items()},
        VERSION,
    )
    return Job(order, files, sent_input, tuple(words))


def unpack(job: Job, folder: Path) -> Request:
    """Write the job's files into an empty folder, and give the request for those copies."""
    for name, content in job.files.items():
        path = folder / os.fsdecode(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    if job.stored:
        store.save(job.stored, folder / "run")
    words = (str(folder / w) if "/" in w else w for w in map(os.fsdecode, job.workloads))
    return Request(
        replace(job.order.selection, workloads=tuple(words)),
        cache=job.order.selection.cache,
        input=folder / os.fsdecode(job.input) if job.input else None,
        out=folder / "run",
        label=job.label,
        resume=job.stored is not None,
        like_sizes=job.order.like_sizes,
    )


def _files_in(workload: Path) -> list[Path]:
    """List the files in a workload's folder, since its description may import or open any."""
    found, size = [], 0
    for path in _walk(workload):
        found.append(path)
        size += path.stat().st_size
        if size > _MOST_WORKLOAD_BYTES:
            raise UsageError(
                f"a workload travels with its folder, and {workload} holds over "
                f"{format_size(_MOST_WORKLOAD_BYTES)}; give it a folder of its own"
            )
    return found


def _walk(top: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(top):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        yield from filter(Path.is_file, paths)


def _read(path: Path) -> bytes:
    with naming_faults(path):
        return path.read_bytes()
