"""Load rates beside Biopython's, and at ten times the size: ``python -m benchmarks.loading``.

An argument gives the larger size (default: 200M). Each load has a fresh process, so that its peak
memory is its own, and reads from the page cache. Times are CPU times, the best of three.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import psutil
from Bio import AlignIO
from Bio.SeqIO.FastaIO import SimpleFastaParser
from Bio.SeqIO.QualityIO import FastqGeneralIterator

from bench._inputs.files import read_records
from bench._inputs.rows import generate_genome
from bench._units import parse_size

ROUNDS, GROWTH, READ = 3, 10, 100


def one_record(bases, width=60, newline=b"\n"):
    yield b">chromosome" + newline
    yield from (bases[start : start + width] + newline for start in range(0, len(bases), width))


def short_records(bases):
    for start in range(0, len(bases), READ):
        yield b">read%d\n%s\n" % (start // READ, bases[start : start + READ])


def reads(bases):
    for start in range(0, len(bases) // 2, READ):
        yield b"@read%d\n%s\n+\n%s\n" % (start // READ, bases[start : start + READ], b"I" * READ)


SHAPES = {
    "one record": one_record,
    "one record, CRLF": lambda bases: one_record(bases, newline=b"\r\n"),
    "one line": lambda bases: one_record(bases, width=len(bases)),
    "short records": short_records,
    "FASTQ": reads,
}


def blocks(bases, count, header, end=b""):
    """An alignment of so many rows, 60 columns at a time."""
    width = len(bases) // count
    yield header
    for start in range(0, width, 60):
        for row in range(count):
            yield b"row%-7d %s\n" % (
                row,
                bases[row * width + start :][: min(60, width - start)].tobytes(),
            )
        yield b"\n"
    yield end


def maf(bases):
    yield b"##maf version=1\n"
    for number, start in enumerate(range(0, len(bases) - READ, READ)):
        if number % 8 == 0:
            yield b"\na score=0\n"
        yield b"s row%d 0 %d + 999 %s\n" % (number % 8, READ, bases[start : start + READ].tobytes())


STOCKHOLM = b"# STOCKHOLM 1.0\n", b"//\n"
ALIGNMENTS = {
    "20 rows.clustal": lambda bases: blocks(bases, 20, b"CLUSTAL W\n\n"),
    "50,000 rows.clustal": lambda bases: blocks(bases, 50_000, b"CLUSTAL W\n\n"),
    "20 rows.stockholm": lambda bases: blocks(bases, 20, *STOCKHOLM),
    "50,000 rows.stockholm": lambda bases: blocks(bases, 50_000, *STOCKHOLM),
    "blocks of 8 rows.maf": maf,
}
# Biopython's time grows with the square of a row's length, so these keep one size.
ALIGNED_BASES = 20_000_000


def ours(path):
    return len(read_records(path).row)


def biopython(path):
    """Its low-level parsers, which beat `SeqIO.parse`. Like us, it keeps the records."""
    if path.suffix:
        rows = [
            (row.id, bytes(row.seq))
            for each in AlignIO.parse(path, path.suffix[1:])
            for row in each
        ]
        return sum(len(row) for _, row in rows)
    with path.open() as file:
        parse = FastqGeneralIterator if file.buffer.peek(1)[:1] == b"@" else SimpleFastaParser
        records = [record[:2] for record in parse(file)]
    return sum(len(sequence) for _, sequence in records)


def peak_memory():
    """Linux's `ru_maxrss` would start from the parent's."""
    status = Path("/proc/self/status")
    if status.exists():
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    return getattr(psutil.Process().memory_info(), "peak_wset", float("nan"))


def load(reader, path):
    memory, start = peak_memory(), process_time()
    residues = reader(path)
    return process_time() - start, peak_memory() - memory, residues


def best_of_each(path):
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        loads = list(pool.map(load, [ours, biopython] * ROUNDS, [path] * 2 * ROUNDS))
    assert len({residues for _, _, residues in loads}) == 1
    return min(loads[::2]), min(loads[1::2])


def main(size="200M"):
    print(
        "shape                 MB   MB/s  over Biopython  memory/file  time at 10×  memory at 10×"
    )
    with TemporaryDirectory() as folder:
        path = Path(folder, "input")
        for name, shape in SHAPES.items():
            found = []
            for bases in (parse_size(size) // GROWTH, parse_size(size)):
                with path.open("wb") as file:
                    file.writelines(shape(np.resize(generate_genome(1), bases).tobytes()))
                found.append(best_of_each(path))
            (small, _), ((seconds, memory, _), (peers_seconds, *_)) = found
            stored = path.stat().st_size
            print(
                f"{name:17} {stored / 1e6:6.0f} {stored / 1e6 / seconds:6.0f} "
                f"{peers_seconds / seconds:15.2f} {memory / stored:12.2f} "
                f"{seconds / small[0]:12.1f} {memory / small[1]:14.1f}",
                flush=True,
            )
        print("\nalignment                MB/s  over Biopython")
        for name, shape in ALIGNMENTS.items():
            path = Path(folder, name)
            with path.open("wb") as file:
                file.writelines(shape(np.resize(generate_genome(1), ALIGNED_BASES)))
            (seconds, *_), (peers_seconds, *_) = best_of_each(path)
            rate = path.stat().st_size / 1e6 / seconds
            print(f"{name:22} {rate:6.0f} {peers_seconds / seconds:15.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
