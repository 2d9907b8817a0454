"""Small results with known answers. Times are given in milliseconds."""

from dataclasses import replace
from uuid import uuid4

from bench._analysis.run import Run
from bench._analysis.verdict import judge
from bench._report.document import compose
from bench._report.tables import timings_table
from bench._results import store
from bench._results.derived_devices import narrowed_info, set_info
from bench._results.model import (
    FORMAT,
    HOST,
    Case,
    DeviceInfo,
    InputFile,
    Lane,
    Machine,
    Measurement,
    Probe,
    Results,
    Samples,
    Selection,
    Setup,
    Work,
)
from bench._units import GIB, KIB, MIB

DEVICES = (
    DeviceInfo("python", "cpu", "Test CPU", "CPython", 8 * GIB, 1, 8 * MIB, HOST),
    DeviceInfo("serial", "cpu", "Test CPU", "Numba", 8 * GIB, 1, 8 * MIB, HOST),
    DeviceInfo("threads", "cpu", "Test CPU", "Numba", 8 * GIB, 8, 8 * MIB, HOST),
    DeviceInfo("cuda:0", "gpu", "Test Card", "CUDA", 8 * GIB, 40, 4 * MIB, "cuda:0"),
    DeviceInfo("opencl:0", "gpu", "Test Card", "OpenCL", 8 * GIB, 40, MIB, "cuda:0"),
    DeviceInfo("opencl:1", "apu", "Test APU", "OpenCL", 4 * GIB, 12, MIB, "opencl:1"),
    DeviceInfo("opencl:2", "cpu", "pthread-Test CPU", "PoCL", 8 * GIB, 8, 8 * MIB, HOST),
)
SIZES = (4 * KIB, MIB, 16 * MIB, GIB)
_STORED = ("cache", "clock_fault", "timeline", "chunk_bytes", "shares", "conditions", "energy")
_PLACES = {"managed": "managed", "resident": "device"} | dict.fromkeys(
    ("pinned", "overlap", "split"), "pinned"
)


def timed(device, total, size=GIB, mode=None, *, spread=0.01, count=9, setup=0.0, **more):
    """`more` holds phases, or other fields. The kernel defaults to the whole total."""
    on_host = ":" not in device and "+" not in device
    stored = {name: more.pop(name) for name in _STORED if name in more}
    mode = mode or ("host" if on_host else "pageable")
    workload = more.pop("workload", "gapmap")
    case = Case(
        workload,
        size,
        device,
        mode,
        more.pop("variant", "" if on_host else "tuned"),
        more.pop("parameters", {}),
    )
    steps = [1 + spread * (2 * n / (count - 1) - 1) for n in range(count)]
    phases = {"total": total, "kernel": total, **more}
    samples = {name: tuple(ms / 1e3 * step for step in steps) for name, ms in phases.items()}
    place = "pinned" if (mode, device) == ("zero-copy", "cuda:0") else _PLACES.get(mode, "ordinary")
    stored.setdefault("cache", "warm")
    return Measurement(
        case,
        Work(size, size if workload == "revcomp" else 0, size),
        place,
        "ok",
        setup=Setup(0, setup / 1e3, 0),
        samples=Samples(**samples),
        **stored,
    )


def lane(phase, *spans, member=0):
    starts, ends = (tuple(ms / 1e3 for ms in side) for side in zip(*spans, strict=True))
    return Lane(member, phase, starts, ends)


def broken(device, status="failed", reason="it broke", **more):
    return replace(timed(device, 1, **more), status=status, reason=reason, samples=Samples())


def ceilings(device, size=GIB, **milliseconds):
    """How long each ceiling takes over `size` bytes, or over one launch."""
    return [
        Probe(
            name,
            device,
            "made up",
            *((0, 1) if name == "launch" else (size, size)),
            (ms / 1e3,),
            "warm",
        )
        for name, ms in milliseconds.items()
    ]


def memory(device, ms, size=GIB):
    return ceilings(device, size, read=ms, write=ms, copy=2 * ms)


def link(device, ms, size=GIB):
    return ceilings(device, size, link_up=ms, link_down=ms, link_both=1.25 * ms)


def _infos(device_id):
    """The members of a set and then the set; or the one device, whole or narrowed."""
    found, members = {device.id: device for device in DEVICES}, []
    for whole, _, cores in (word.partition("@") for word in device_id.split("+")):
        members.append(narrowed_info(found[whole], int(cores)) if cores else found[whole])
    return [*members, set_info(members)] if members[1:] else members


def results(*measurements, probes=(), label="test", **fields):
    named = {info.id: info for m in measurements for info in _infos(m.case.device)}
    used = {info.whole for info in named.values()}
    used |= {probe.device for probe in probes}
    made = Results(
        format=FORMAT,
        run_id=uuid4().hex,
        started="2026-01-01T00:00:00+00:00",
        command=("run",),
        selection=Selection(cache="warm"),
        seed=1,
        input=None,
        machine=Machine(label, "Test CPU", 8, 8 * GIB, "Linux x86_64"),
        devices=tuple(device for device in DEVICES if device.id in used),
        versions={"bench": "0.1.0"},
        source_hashes={"kernels/cuda/gapmap.cu": "a" * 64},
        planned_sizes=tuple(sorted({m.case.size_bytes for m in measurements})),
        planned_cases=len(measurements),
        ceilings=tuple(probes),
        measurements=tuple(measurements),
        derived_devices=tuple(info for info in named.values() if info not in DEVICES),
    )
    return replace(made, **fields)


def machine(label="test", pace=1.0, gpu=True, apu=False, **fields):
    """A whole run: a card that wins from pinned memory at large sizes only, and perhaps an APU."""
    found, probes = [], ceilings("threads", launch=0.001)
    for size in SIZES:
        unit = pace * size / GIB
        probes += memory("threads", 0.002 + 35 * unit, size)
        probes += memory("cuda:0", 0.005 + 2 * unit, size) * gpu
        probes += link("cuda:0", 0.005 + 20 * unit, size) * gpu
        probes += memory("opencl:1", 0.01 + 25 * unit, size) * apu
        for workload, ways in (("gapmap", 1), ("revcomp", 2)):
            at, work = {"size": size, "workload": workload}, ways * unit
            found += [timed("python", 1 + 9e4 * unit, **at)] * (size <= MIB)
            found += [timed("serial", 0.004 + 200 * work, **at)]
            found += [timed("threads", 0.005 + 40 * work, **at)]
            found += [timed("opencl:1", 0.03 + 28 * work, mode="zero-copy", setup=90, **at)] * apu
            for device in ("cuda:0", "opencl:0") * gpu:
                for mode, variant, copy, kernel in (
                    ("pageable", "tuned", 100, 2.1),
                    ("pinned", "tuned", 21, 2.1),
                    ("pinned", "naive", 21, 12),
                ):
                    phases = {"upload": 0.005 + copy * work, "kernel": 0.005 + kernel * work}
                    total = 0.02 + (0.01 if device == "opencl:0" else 0) + sum(phases.values())
                    found += [
                        timed(device, total, mode=mode, variant=variant, setup=300, **at, **phases)
                    ]
    probes += ceilings("cuda:0", launch=0.005) * gpu
    probes += [Probe("fp32", "cuda:0", "made up", 0, 10**13, (1.0,))] * gpu
    return results(*found, probes=probes, label=label, **fields)


def saved(made, folder):
    store.save(made, folder)
    return folder


def verdict(made, task="gapmap", what_ifs=()):
    """Give a verdict's parts by name, and its lines by their topics."""
    found = judge(Run(made), task, what_ifs)
    assert len(str(found).splitlines()) <= 5
    return {**vars(found), **dict(found.points), "text": str(found)}


def table(made, title, what_ifs=()):
    """Give the rows of the table whose title starts so, each by its columns' names."""
    section = compose([Run(made)], {}, what_ifs).lead
    tables = [*section.details, section.projections]
    tables += (
        timings_table(section.run, s.workload, s.size)
        for f in section.findings
        if (s := f.standing)
    )
    found = [each for each in tables if each.title.startswith(title)][:1]
    return [dict(zip(each.columns, row, strict=True)) for each in found for row in each.rows]


def plots(made, what_ifs=()):
    return {plot.name: plot for plot in compose([Run(made)], {}, what_ifs).all_plots}


AWKWARD = "=<script>alert(1)</script> $x^2$ | *a* [b](c) Лаб 研究室"
FILE = InputFile(
    "rows.fa", "0" * 64, 1 << 20, 3, 0.01, dict.fromkeys(("gapmap", "revcomp"), 1 << 20)
)


def awkward_machine():
    made = machine(AWKWARD, apu=True, input=FILE)
    devices = [
        replace(d, name=AWKWARD + "\x1b[31m") if d.kind == "gpu" else d for d in made.devices
    ]
    fault = broken("opencl:1", reason="a <b>reason</b> | with\ntwo lines")
    return replace(made, devices=tuple(devices), measurements=(*made.measurements, fault))
