"""The times of one run of the benchmarks, as a table of ratios."""

from collections import defaultdict
from collections.abc import Iterator

_HEADINGS = ("job", "side", "ours", "ms", "other", "ms", "ratio")


class Scoreboard:
    def __init__(self) -> None:
        self.ours: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        """Seconds by job and side, and then by name."""
        self.peers: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)

    def lines(self) -> Iterator[str]:
        """A Markdown table, with our best against each of the rest."""
        rows = [_HEADINGS, ("---", "---", "---", "---:", "---", "---:", "---:"), *self._rows()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return (f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)

    def _rows(self) -> Iterator[tuple[str, ...]]:
        for (job, side), times in self.ours.items():
            best = min(times, key=times.__getitem__)
            rest = {f"our {name}": time for name, time in times.items() if name != best}
            for other, time in (self.peers[job, side] | rest).items():
                ours, theirs = f"{1e3 * times[best]:.4g}", f"{1e3 * time:.4g}"
                yield job, side, best, ours, other, theirs, f"{time / times[best]:.2f}"
