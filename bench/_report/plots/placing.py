"""Where labels go, in fractions of the axes."""

from collections.abc import Sequence
from itertools import product

LABEL_SPACING = 0.072
_LETTER_WIDTH, _POINT_LABEL_HEIGHT, _GAP = 0.0128, 0.052, 0.02

Spot = tuple[float, float]


def spread(wanted: Sequence[float]) -> list[float]:
    """Move ordered label heights a line apart, centring crowded ones on where they want to be."""
    step = min(LABEL_SPACING, 1.05 / max(1, len(wanted)))
    clusters: list[list[float]] = []

    def bottom(cluster: list[float]) -> float:
        height = step * (len(cluster) - 1)
        return max(0.0, min(1 - height, sum(cluster) / len(cluster) - height / 2))

    for height in wanted:
        clusters.append([height])
        while clusters[1:] and bottom(clusters[-2]) + step * len(clusters[-2]) > bottom(
            clusters[-1]
        ):
            clusters[-2:] = [clusters[-2] + clusters[-1]]
    return [bottom(cluster) + step * n for cluster in clusters for n in range(len(cluster))]


def beside_points(spots: Sequence[Spot], labels: Sequence[str]) -> list[Spot]:
    """Give each label's left end: the nearest place that covers no point or earlier label."""
    taken = [(x - _GAP / 2, x + _GAP / 2, y) for x, y in spots]

    def clashes(box: tuple[float, float, float]) -> int:
        left, right, y = box
        covered = (a < right and left < b and abs(y - c) < _POINT_LABEL_HEIGHT for a, b, c in taken)
        return sum(covered) + 9 * (left < 0 or right > 1.05 or not 0.02 < y < 1.04)

    for (x, y), label in zip(spots, labels, strict=True):
        width, rows = _LETTER_WIDTH * len(label), sorted(range(-12, 13), key=abs)
        places = product(rows, (x + _GAP, x - _GAP - width))
        boxes = ((left, left + width, y + row * _POINT_LABEL_HEIGHT / 2) for row, left in places)
        taken.append(min(boxes, key=clashes))
    return [(left, y) for left, _, y in taken[len(spots) :]]
