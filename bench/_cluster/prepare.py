"""From a request to the job that a cluster's machines share, whether new or resumed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bench._cluster import manifest
from bench._cluster.job import Job, Order, pack
from bench._errors import UsageError
from bench._results import folders, store
from bench._results.model import Results
from bench._run import differences, repeating, resuming
from bench._run.lifecycle import Request
from bench._units import listed


@dataclass(frozen=True)
class PreparedJob:
    """A job that has passed every check that needs no cluster."""

    job: Job
    folder: Path | None
    """The run's folder, or None if a new one is to be made."""
    resumed: manifest.Manifest | None
    model: Results | None
    """The run that ``--like`` named."""


def prepare_job(request: Request) -> PreparedJob:
    model = store.load(request.like) if request.like else None
    if model:
        selection = repeating.selection_like(model, request.selection, request.cache)
        request = replace(
            request, selection=selection, cache=selection.cache, like_sizes=model.planned_sizes
        )
    if not request.resume:
        if request.out:
            require_unused(request.out)
        selection = replace(request.selection, cache=request.cache or "cold")
        return PreparedJob(pack(replace(request, selection=selection)), request.out, None, model)

    folder = manifest.find_resumable(request.out)
    stored = manifest.load(folder)
    selection = resuming.selection_for(stored.order.selection, request.selection, request.cache)
    job = pack(replace(request, selection=selection))
    # A machine that has no results yet could not tell that its plan is not the others'.
    if changes := list(_changes(stored.order, job.order)):
        raise UsageError(f"cannot resume the run in {folder}: {listed(changes)}")
    return PreparedJob(replace(job, order=stored.order), folder, stored, model)


def require_unused(folder: Path) -> None:
    folders.require_unused(folder)
    if manifest.is_in(folder):
        raise UsageError(
            f"{folder} already holds a cluster's run; choose another --out, or add --resume"
        )


def _changes(old: Order, new: Order) -> Iterator[str]:
    if old.version != new.version:
        yield f"a version changed (bench was {old.version}, now {new.version})"
    yield from differences.in_options(old.selection, new.selection)
    if new.like_sizes and new.like_sizes != old.like_sizes:
        yield "the plan changed (--like gives other sizes)"
    if new.label and new.label != old.label:
        yield f"--label was {old.label or 'absent'}"
    before, after = (file and (file.sha256, file.records) for file in (old.input, new.input))
    if before != after:
        cure = f"give {old.input.name} again with --input" if old.input else "there was none"
        yield f"the input changed ({cure})"
    elif old.selection == new.selection:
        yield from differences.in_sources(old.source_hashes, new.source_hashes)
