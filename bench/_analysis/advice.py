"""What a verdict says of a user's own function on the CPU, and the change that it advises."""

from collections.abc import Iterator

from bench._analysis.contest import Duel
from bench._analysis.reasons import Point
from bench._analysis.run import Run, fastest
from bench._analysis.standing import Standing
from bench._analysis.timings import YOUR_FUNCTION, Timing
from bench._analysis.words import capital, code_name, faster_words, time_words
from bench._results.model import HOST, Measurement
from bench._workloads.compiling import REFUSED

_ACTIONS = {
    "numba": "compile it with Numba",
    "numba-parallel": "compile it with Numba, for all cores",
    "numba-prange": "compile it with Numba, for all cores",
    "rows": "share its rows out to all cores",
    "cupy": "run it with CuPy",
}


def action(timing: Timing) -> str:
    variant = timing.case.variant
    return _ACTIONS.get(variant, f"use {variant}") if timing.is_made else f"use {variant}"


def action_on_cpu(standing: Standing) -> str:
    """Say what to change; nothing if the function is best as it is."""
    best = standing.advised
    if best is None or best.contender == YOUR_FUNCTION:
        return ""
    rivals = (each for each in _own_peers(standing) if each.case.variant != best.case.variant)
    level = (each for each in rivals if Duel.of(standing.run, best, each).outcome != "wins")
    return " or ".join([action(best), *(each.case.variant for each in level)][:2])


def claim(standing: Standing) -> str:
    best, base = standing.advised, standing.baseline
    if not (best and base) or best.contender == YOUR_FUNCTION:
        return f"nothing on the CPU clearly beats {YOUR_FUNCTION}"
    return f"with {code_name(best)} it is {faster_words(base.seconds / best.seconds)}"


def points(standing: Standing) -> Iterator[Point]:
    yield Point("cpu", " ".join(_times(standing)))
    winner = next((each for each in standing.challengers[:1] if each.outcome == "wins"), None)
    best = winner.timing if winner else standing.advised
    how = [best.measurement.advice] if best and best.measurement.advice else []
    if winner and winner.timing.case.mode == "staged" and winner.copying_s > winner.seconds / 4:
        how.append("Our copies used all cores, and plain ones may be slower.")
    if how:
        yield Point("how", " ".join(how))


def _times(standing: Standing) -> Iterator[str]:
    """Set what the suite made against the best code that the user has today."""
    base, own, best = standing.baseline, standing.own_best, standing.advised
    yield (
        f"Your function takes {time_words(base.seconds)}." if base else "Your function has no time."
    )
    if peer := own if own and own.is_peer else fastest(_own_peers(standing)):
        where = "" if peer.device.id == "python" else " on the CPU"
        text = f"With {code_name(peer)}{where} it takes {time_words(peer.seconds)}"
        written = standing.run.select(standing.workload, standing.size, contender=YOUR_FUNCTION)
        for duel in (Duel.of(standing.run, peer, each) for each in written):
            gain = faster_words(duel.rival.seconds / peer.seconds)
            text += ", too close to call" if duel.outcome == "undecided" else f", {gain}"
        yield f"{text}."
    if best and best.is_made:
        text = f"With {code_name(best)} it takes {time_words(best.seconds)}"
        than = f" than {own.case.variant}" if own and own.is_peer else ""
        yield f"{text}, {faster_words(own.seconds / best.seconds)}{than}." if own else f"{text}."
    elif not peer and (tried := _tried(standing)):
        yield f"{capital(' or '.join(tried))} it gained nothing clear."
    if not peer and uncompiled_loops(standing.run, standing.workload):
        yield "Numba cannot compile it; if its loops are slow, mend that first."


def _tried(standing: Standing) -> list[str]:
    """Name the ways that ran on the CPU, counting those that were too slow to time."""
    here = standing.workload, standing.size, "host"
    made = (m for m in standing.run.measurements if m.advice and m.status in ("ok", "skipped"))
    names = {m.case.variant for m in made if (m.case.task, m.case.size_bytes, m.case.mode) == here}
    return ["compiling"] * bool(names - {"rows"}) + ["threading"] * bool(names - {"numba"})


def uncompiled_loops(run: Run, workload: str) -> Measurement | None:
    """Give Numba's refusal of a function with loops, where compiling might have gained the most."""
    made = {m.case.variant: m for m in run.measurements if m.advice and m.case.task == workload}
    refusal = made.get("numba") if "numba-prange" in made else None
    return refusal if refusal and refusal.reason.startswith(REFUSED) else None


def _on_cpu(standing: Standing) -> list[Timing]:
    return standing.best_of_each_device(standing.size, HOST)


def _own_peers(standing: Standing) -> list[Timing]:
    return [each for each in _on_cpu(standing) if each.is_peer and not each.is_made]
