"""Tables of what would change a verdict: where the data starts, set-up, and other hardware."""

from collections.abc import Iterator, Sequence

from bench._analysis.contest import repeats_to_repay, splits_against_one
from bench._analysis.outlook import prospects
from bench._analysis.prospects import MEASURED_ERROR
from bench._analysis.question import ALL_PLACES, PLACES
from bench._analysis.reasons import crossover_words
from bench._analysis.standing import Challenger, Standing
from bench._analysis.timings import Timing
from bench._analysis.what_if import WhatIf
from bench._analysis.words import at_most, roughly, size_words
from bench._report.tables import Table
from bench._units import format_ratio, format_share, format_time, listed, plural

Row = tuple[str, ...]

# Set-up is timed once, so a smaller difference means nothing.
_SETUP_NOISE_S = 0.002


def tables_of(standings: Sequence[Standing]) -> Iterator[Table]:
    starts = Table(
        "By where the data starts",
        ("workload", "data in", "case", "total", "vs CPU", "result", "by size", "repaid after"),
        tuple(row for each in standings for row in _by_start(each)),
        range(3, 5),
        "Data on the device is set against the CPU's fastest kernel, since neither has the "
        "finishing step. The last column counts the calls that repay pinning existing arrays, or "
        "copying them to the device and back.",
    )
    splits = Table(
        "Several devices together",
        ("workload", "shares", "total", "vs the best alone", "result"),
        tuple(row for each in standings for row in _together(each)),
        range(2, 4),
        "The data starts in pinned memory.",
    )
    once = Table(
        "Run once",
        ("workload", "case", "set-up", "one call", "with set-up", "repaid after"),
        tuple(row for each in standings for row in _run_once(each)),
        range(2, 5),
        "Set-up is opening the device, compiling and allocating. The last column counts the calls "
        "after which a case overtakes the one that is best for a single call.",
    )
    return (table.without_empty_columns() for table in (starts, splits, once) if table.rows)


def projections_table(standings: Sequence[Standing], what_ifs: Sequence[WhatIf]) -> Table:
    rows = tuple(row for each in standings for row in _projections(each, what_ifs))
    columns = "workload", "device", "least time", "gain", "estimate", "if pinned", "remark"
    note = (
        "Gains are over the best CPU case, and assume that the arrays are used whole. Estimates "
        f"can be {MEASURED_ERROR}× off on cards, and are untested on APUs."
    )
    return Table("Projections", columns, rows, range(2, 6), note).without_empty_columns()


def _projections(standing: Standing, what_ifs: Sequence[WhatIf]) -> Iterator[Row]:
    if not (cpu := standing.cpu):
        return
    for each in prospects(standing, what_ifs):
        bound, model, least, limit, remark = each.bound, each.model, "", "", ""
        if bound:
            least = format_time(bound.least_s)
            limit = at_most(bound.gain) if bound.is_telling else "no useful limit"
        if each.device.lacks(cpu.work.precision):
            remark = "it has no double precision"
        elif model and not model.kernel_follows_memory and each.device.fp32 is None:
            remark = f"it is taken to compute as fast as the {model.name}"
        gains = (roughly(each.estimates[p]) if p in each.estimates else "" for p in PLACES)
        yield standing.subject, each.name, least, limit, *gains, remark
    if any(not each.device(cpu) for each in what_ifs):
        cure = "this run did not measure the memory's rate; give it, as in shared,memory=100"
        yield standing.subject, "APU", "", "", "", "", cure


def _by_start(standing: Standing) -> Iterator[Row]:
    for card in standing.challengers:
        for place, words in ALL_PLACES.items():
            if not (found := standing.starting_in(place, card)):
                continue
            crossover, calls = standing.crossover(card, place), None
            if place == "pinned" and card.kind == "gpu":
                calls = _calls_to_repay_pinning(standing, found, card)
            elif place == "device" and card.kind == "gpu":
                calls = standing.uses_to_repay(card)
            yield (
                standing.subject,
                words,
                found.timing.name,
                format_time(found.seconds),
                format_ratio(found.speedup),
                found.outcome,
                crossover_words(crossover, card.name) if crossover else "",
                plural(calls, "call") if calls else "",
            )


def _calls_to_repay_pinning(
    standing: Standing, pinned: Challenger, usual: Challenger
) -> int | None:
    """It has to be repaid against the best that could be done with the array as it is."""
    work, rate = pinned.timing.work, pinned.timing.ceilings.rates.get("pin")
    gain_s = min(each.seconds for each in (usual, standing.on_cpu) if each) - pinned.seconds
    if not (rate and pinned.outcome == "wins" and gain_s > 0):
        return None
    pinned_bytes = work.bytes_read - work.bytes_resident + work.bytes_written
    return repeats_to_repay(pinned_bytes / rate, gain_s)


def _together(standing: Standing) -> Iterator[Row]:
    for split, single in splits_against_one(standing.run, standing.workload):
        shares = zip(split.device.members, split.measurement.shares, strict=True)
        yield (
            f"{standing.task}, {size_words(split.case.size_bytes)}",
            listed(f"{format_share(share)} on {member}" for member, share in shares),
            format_time(split.seconds),
            f"{format_ratio(single.speedup.median)} ({single.rival.name})" if single else "",
            single.outcome if single else "",
        )


def _run_once(standing: Standing) -> Iterator[Row]:
    """Give the fastest case of each piece of hardware, and its best for a single call."""
    size = standing.file.size_bytes if standing.file else standing.size
    timings = standing.run.select(standing.workload, size, starts_in=standing.place)
    # A device on fewer cores is still that device, and stored runs may have spared it compiling.
    wholes = {timing.device.id for timing in timings}
    timings = [t for t in timings if t.setup_s and t.device.part_of not in wholes]
    shown: dict[object, Timing] = {}
    for hardware in standing.run.hardware(standing.workload):
        if own := [timing for timing in timings if timing.device.hardware == hardware]:
            fast, once = min(own, key=lambda timing: timing.seconds), min(own, key=_once_s)
            once = fast if _once_s(fast) - _once_s(once) < _SETUP_NOISE_S else once
            shown |= {once.case: once, fast.case: fast}
    ranked = sorted(shown.values(), key=_once_s)
    for timing in ranked:
        repaid, best = "" if timing is ranked[0] else "never", ranked[0]
        if timing.total.is_below(best.total) and timing.seconds < best.seconds:
            calls = repeats_to_repay(timing.setup_s - best.setup_s, best.seconds - timing.seconds)
            repaid = plural(calls, "call")
        times = map(format_time, (timing.setup_s, timing.seconds, _once_s(timing)))
        yield f"{standing.task}, {size_words(size)}", timing.name, *times, repaid


def _once_s(timing: Timing) -> float:
    return timing.setup_s + timing.seconds
