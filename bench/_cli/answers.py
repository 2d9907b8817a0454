"""What `apply` prints for each workload, piece by piece.

Records share a launch, and a row that is longer than a batch takes several.
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import numpy as np

from bench._errors import UsageError
from bench._inputs.faults import shown
from bench._inputs.records import Offsets, Records, Row, first_word
from bench._units import plural
from bench._workloads.loading import shipped_task
from bench._workloads.problem import TILE_BYTES, Arrays
from bench._workloads.reference import compiled

_FASTA_WIDTH = 60
_NO_KMER = 2**64 - 1
_LINES_AT_ONCE = 1 << 14

BATCH_UNIT = 15 * TILE_BYTES
"""A number of bytes that holds both whole tiles and whole lines of FASTA."""


@dataclass(frozen=True)
class Batches:
    transform: Callable[[Row], Arrays]
    size: int
    """The bytes of a row to transform at once: a multiple of `BATCH_UNIT`."""


@dataclass(frozen=True)
class Answer:
    pieces: Callable[[Records, Batches, Namespace], Iterator[str]]
    add_options: Callable[[ArgumentParser], None] = lambda parser: None
    counts_columns: bool = False


def _gapmap_options(parser: ArgumentParser) -> None:
    query = parser.add_mutually_exclusive_group(required=True)
    query.add_argument(
        "--positions", type=_numbers, metavar="N,...", help="print the column of these residues"
    )
    query.add_argument(
        "--columns", type=_numbers, metavar="N,...", help="print the residue in these columns"
    )


def _numbers(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and int(part) > 0 for part in parts):
        raise ArgumentTypeError(f"{text!r} is not a list of whole numbers counted from 1")
    return [int(part) for part in parts]


def _gapmap(records: Records, batches: Batches, options: Namespace) -> Iterator[str]:
    """Yield each record's mapped positions or columns, from one index over all records."""
    gapmap, index = shipped_task("gapmap").names_beside_reference, _index(records.row, batches)

    def ask(name: str, numbers: Offsets) -> Offsets:
        function = compiled(gapmap[name], True).call
        answers = map(partial(function, records.row, index), numbers.ravel().data)
        return np.fromiter(answers, np.int64, numbers.size).reshape(numbers.shape)

    columns_before, residues_before = records.bounds, ask("residues_in", records.bounds)
    asked = options.positions or options.columns
    # Every record is vetted first, so that an error never follows half an answer.
    if options.positions:
        _require(records, "residue", max(asked), np.diff(residues_before))
        function, own, other = "column_of", residues_before, columns_before
    else:
        _require(records, "column", max(asked), np.diff(columns_before))
        function, own, other = "position_of", columns_before, residues_before

    for part in _slices(len(records.titles), max(1, _LINES_AT_ONCE // len(asked))):
        found = ask(function, own[part, None] + np.array(asked))
        answers = (found - other[part, None]).astype(object)
        answers[found == 0] = "-"
        names = _names(records, part).repeat(len(asked))
        yield _table(names.tolist(), asked * len(found), answers.ravel().tolist())


def _index(row: Row, batches: Batches) -> Offsets:
    parts = [np.zeros(1, np.int64)]
    for batch in _slices(len(row), batches.size):
        parts.append(parts[-1][-1] + batches.transform(row[batch])["index"][1:])
    return np.concatenate(parts)


def _require(records: Records, unit: str, wanted: int, present: Offsets) -> None:
    if wanted > int(present.min()):
        first = int(np.argmax(present < wanted))
        raise UsageError(
            f"record {shown(first_word(records.titles[first]))} has "
            f"{plural(int(present[first]), unit)}, so there is no {unit} {wanted}"
        )


def _revcomp(records: Records, batches: Batches, options: Namespace) -> Iterator[str]:
    for group in _groups(records.bounds, batches.size):
        titles, bounds = records.titles[group], records.bounds[group.start : group.stop + 1]
        row = records.row[bounds[0] : bounds[-1]]
        if len(row) <= batches.size:
            yield from _fasta(titles, bounds - bounds[0], batches.transform(row)["out"])
            continue
        heading = f">{titles[0]}\n"
        for stop in range(len(row), 0, -batches.size):
            out = batches.transform(row[max(0, stop - batches.size) : stop])["out"]
            yield heading
            yield from _wrapped(out)
            del out  # Or two batches would be in memory at once.
            heading = ""


def _fasta(titles: list[str], bounds: Offsets, out: Row) -> Iterator[str]:
    """Yield FASTA text for the records, which stand in `out` in reverse order."""
    for group in _groups(bounds, _FASTA_WIDTH * _LINES_AT_ONCE):
        own = bounds[group.start : group.stop + 1]
        residues = out[len(out) - own[-1] : len(out) - own[0]]
        if len(own) == 2:
            yield f">{titles[group.start]}\n"
            yield from _wrapped(residues)
            continue
        text, lines = residues.tobytes().decode(), []
        for title, (stop, start) in zip(titles[group], pairwise((own[-1] - own).data), strict=True):
            lines.append(">" + title)
            while stop - start > _FASTA_WIDTH:
                lines.append(text[start : start + _FASTA_WIDTH])
                start += _FASTA_WIDTH
            if stop > start:
                lines.append(text[start:stop])
        yield "\n".join(lines) + "\n"


def _wrapped(residues: Row) -> Iterator[str]:
    for part in _slices(len(residues), _FASTA_WIDTH * _LINES_AT_ONCE):
        piece = residues[part]
        whole = len(piece) - len(piece) % _FASTA_WIDTH
        lines = np.full((whole // _FASTA_WIDTH, _FASTA_WIDTH + 1), ord("\n"), np.uint8)
        lines[:, :-1] = piece[:whole].reshape(-1, _FASTA_WIDTH)
        yield lines.tobytes().decode()
        if whole < len(piece):
            yield piece[whole:].tobytes().decode() + "\n"


def _kmers(records: Records, batches: Batches, options: Namespace) -> Iterator[str]:
    bounds, k = records.bounds, options.k
    for batch in _slices(len(records.row), batches.size):
        codes = batches.transform(records.row[batch.start : batch.stop + k - 1])["codes"]
        for part in _slices(batch.stop - batch.start, _LINES_AT_ONCE):
            starts = batch.start + part.start + np.flatnonzero(codes[part] != _NO_KMER)
            owners = np.searchsorted(bounds, starts, "right") - 1
            # A record's last windows reach into the next one.
            inside = starts + k <= bounds[owners + 1]
            starts, owners = starts[inside], owners[inside]
            if len(starts):
                names = _names(records, slice(owners[0], owners[-1] + 1))[owners - owners[0]]
                positions, found = starts - bounds[owners] + 1, codes[starts - batch.start]
                yield _table(names.tolist(), positions.tolist(), found.tolist())
        del codes  # Or two batches would be in memory at once.


def _slices(length: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def _groups(bounds: Offsets, most_bytes: int) -> Iterator[slice]:
    """Yield runs of records of at most `most_bytes`. A longer record is a run of its own."""
    first = 0
    while first < len(bounds) - 1:
        stop = max(first + 1, int(np.searchsorted(bounds, bounds[first] + most_bytes, "right")) - 1)
        yield slice(first, stop)
        first = stop


def _names(records: Records, part: slice) -> np.typing.NDArray[np.object_]:
    return np.array([first_word(title) for title in records.titles[part]], object)


def _table(names: list[str], numbers: list[int], answers: list[object]) -> str:
    """Format all tab-separated lines in one call, which is quicker than a call for each."""
    fields = chain.from_iterable(zip(names, numbers, answers, strict=True))
    return "%s\t%d\t%s\n" * len(names) % tuple(fields)


ANSWERS = {
    "gapmap": Answer(_gapmap, _gapmap_options, counts_columns=True),
    "revcomp": Answer(_revcomp),
    "kmers": Answer(_kmers),
}
