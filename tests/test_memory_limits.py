"""What cannot fit is refused before the system ends the process."""

import bz2
import gzip
import io
import lzma
import random
import sys
import tracemalloc
from importlib import import_module

import pytest

from bench import _containers, _machine
from bench._inputs.files import read_records
from bench._units import MIB

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

V1_NO_LIMIT = 2**63 - 4096


@pytest.fixture
def container(tmp_path, monkeypatch):
    def enter(group, files):
        named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in {"proc/self/cgroup": group, **named}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(_containers, "ROOT", tmp_path)

    return enter


@pytest.fixture
def eight_mib_free(container):
    container("0::/", {"memory.max": 8 * MIB})


@pytest.mark.parametrize(
    ("group", "files", "free"),
    [
        ("0::/", {"memory.max": 900, "memory.current": 100}, 800),
        ("0::/", {"memory.max": "max", "memory.high": 500, "memory.current": 600}, 0),
        ("0::/a/b", {"a/memory.max": 900, "a/memory.current": 700, "a/b/memory.max": 500}, 200),
        (
            "0::/",
            {
                "memory.max": 900,
                "memory.current": 800,
                "memory.stat": "active_file 50\ninactive_file 400\nslab_reclaimable 200\nslab 290",
            },
            750,
        ),
        (
            "4:memory:/not/mounted",
            {
                "memory/memory.limit_in_bytes": 900,
                "memory/memory.usage_in_bytes": 800,
                "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 300",
            },
            400,
        ),
    ],
)
def test_a_containers_limit_bounds_the_free_memory(container, group, files, free):
    container(group, files)
    assert _machine.available_memory() == free


@pytest.mark.parametrize(
    ("group", "files"),
    [
        ("", {}),
        ("0::/", {"memory.max": "max"}),
        ("4:memory:/", {"memory/memory.limit_in_bytes": V1_NO_LIMIT}),
    ],
)
def test_without_a_limit_the_machines_memory_counts(container, group, files):
    container(group, files)
    assert MIB < _machine.available_memory() < _machine.total_memory()


def test_a_size_beyond_the_container_is_refused(container, refused):
    container("0::/", {"memory.max": 2**31})
    message = refused("check", "--devices", "serial", "--sizes", "1G")
    assert "1 GiB of input needs" in message
    assert "2 GiB is free" in message


def test_a_file_is_refused_by_its_size_alone(eight_mib_free, refused, file_with):
    message = refused("apply", "revcomp", file_with(bytes(5 * MIB)))
    assert "reading its 5 MiB needs at least 10 MiB of memory, and 8 MiB is free" in message


def test_a_pipe_is_left_once_it_cannot_fit(eight_mib_free, refused, monkeypatch):
    pipe = io.BytesIO(b"A" * 20 * MIB)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
    assert "and 8 MiB is free" in refused("apply", "revcomp", "-")
    assert pipe.tell() == 5 * MIB


@pytest.mark.parametrize("library", [gzip, bz2, lzma, zstd])
def test_an_archive_of_a_gibibyte_is_refused_within_the_limit(
    container, refused, file_with, library
):
    container("0::/", {"memory.max": 32 * MIB})
    path = file_with(library.compress(b"A" * MIB) * 1024)
    tracemalloc.start()
    try:
        message = refused("apply", "revcomp", path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "gives over 16 MiB, reading takes twice as much memory, and 32 MiB is free" in message
    assert peak < 32 * MIB


def test_an_archive_that_only_starts_like_a_huge_one_is_read(eight_mib_free, file_with):
    rest = bytes(random.Random(1).choices(b"ACGT", k=MIB))
    path = file_with(zstd.compress(b">a\n" + b"N" * 2 * MIB) + zstd.compress(rest))
    assert read_records(path).row.tobytes() == b"N" * 2 * MIB + rest


@pytest.mark.parametrize("record", [b">\nA\n", b"@\nA\n+\nI\n"])
def test_the_names_of_many_records_count(eight_mib_free, refused, file_with, record):
    message = refused("apply", "revcomp", file_with(record * 200_000))
    assert "records needs" in message


def test_a_need_just_above_what_is_free_is_not_given_as_equal(container, refused, file_with):
    container("0::/", {"memory.max": 8 * MIB - 1})
    message = refused("apply", "revcomp", file_with(b"A" * 4 * MIB))
    assert "needs more than the 8 MiB of memory that is free" in message
