"""Naming the points of a plot so that no name hides another name, or a point."""

import itertools
import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

FONT_SIZE = 7.5  # every length here is in typographic points
_LETTER, _LINE = 0.6 * FONT_SIZE, 1.25 * FONT_SIZE
_TOGETHER = 6  # points this close look like one, and share a label
_MARKER = 6
_GAPS = (8, 16, 26, 38, 56)
_DIRECTIONS = ((1, 1), (1, 0), (-1, 1), (0, 1), (-1, 0), (1, -1), (-1, -1), (0, -1))


class Box(NamedTuple):
    x: float  # of the centre
    y: float
    width: float
    height: float

    def overlap(self, other: "Box") -> float:
        def shared(distance: float, one: float, another: float) -> float:
            return max(0, min((one + another) / 2 - abs(distance), one, another))

        across = shared(self.x - other.x, self.width, other.width)
        return across * shared(self.y - other.y, self.height, other.height)

    def distance(self, x: float, y: float) -> float:
        across, up = abs(x - self.x) - self.width / 2, abs(y - self.y) - self.height / 2
        return math.hypot(max(across, 0), max(up, 0))


class Point(NamedTuple):
    name: str
    x: float
    y: float
    colour: str


def label_points(axes: Axes, points: Sequence[Point]) -> None:
    """Call this once the axes have their limits and their place."""
    scale = 72 / axes.figure.dpi
    spots = (axes.transData.transform([(p.x, p.y) for p in points]) * scale).tolist()
    left, bottom, width, height = np.multiply(axes.bbox.bounds, scale).tolist()
    frame = Box(left + width / 2, bottom + height / 2, width, height)
    taken = [Box(x, y, 2 * _MARKER, 2 * _MARKER) for x, y in spots]
    ink = _along_lines(axes) * scale
    groups = sorted(_groups(points, spots), key=lambda pair: -len(pair[1]))
    for spot, group in groups:
        lines = textwrap.wrap(", ".join(p.name for p in group), 28, break_on_hyphens=False) or [""]
        rivals = [other for other, _ in groups if other is not spot]
        _, gap, box = min(
            (gap + _clutter(box, frame, taken, ink) + _doubt(box, gap, rivals), gap, box)
            for gap, box in _places(spot[0], spot[1], lines)
        )
        taken.append(box)
        needs_leader = gap > _GAPS[0] or _doubt(box, gap, rivals) > 0
        _write(axes, group, lines, (box.x - spot[0], box.y - spot[1]), needs_leader)


def _write(
    axes: Axes, group: list[Point], lines: list[str], offset: tuple[float, float], leader: bool
) -> None:
    line = {"arrowstyle": "-", "color": "#777777", "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3}
    axes.annotate(
        "\n".join(lines),
        (group[0].x, group[0].y),
        offset,
        textcoords="offset points",
        ha="center",
        va="center",
        fontsize=FONT_SIZE,
        color=group[0].colour if len({p.colour for p in group}) == 1 else "#222222",
        parse_math=False,
        bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5},
        arrowprops=line if leader else None,
    )


def _groups(
    points: Sequence[Point], spots: Sequence[list[float]]
) -> list[tuple[list[float], list[Point]]]:
    groups: list[tuple[list[float], list[Point]]] = []
    for point, spot in zip(points, spots, strict=True):
        if near := [group for at, group in groups if math.dist(at, spot) < _TOGETHER]:
            near[0].append(point)
        else:
            groups.append((spot, [point]))
    return groups


def _places(x: float, y: float, lines: list[str]) -> Iterator[tuple[int, Box]]:
    width, height = _LETTER * max(map(len, lines)) + 2, _LINE * len(lines)
    for gap, (right, up) in itertools.product(_GAPS, _DIRECTIONS):
        reach = gap / math.hypot(right, up)
        centre = x + right * (reach + width / 2), y + up * (reach + height / 2)
        yield gap, Box(*centre, width, height)


def _along_lines(axes: Axes) -> NDArray[np.float64]:
    """Spots on every line that has been drawn, in pixels and a few apart."""
    spots = [np.zeros((0, 2))]
    for line in axes.lines:
        for start, end in itertools.pairwise(line.get_transform().transform(line.get_xydata())):
            spots.append(np.linspace(start, end, int(math.dist(start, end) / 3)))
    return np.concatenate(spots)


def _clutter(box: Box, frame: Box, taken: list[Box], ink: NDArray[np.float64]) -> int:
    outside = box.width * box.height - box.overlap(frame)
    crossed = (abs(ink - box[:2]) < (box.width / 2, box.height / 2)).all(axis=1).sum()
    return round(2 * (outside + sum(map(box.overlap, taken)) + int(crossed)))


def _doubt(box: Box, gap: int, rivals: list[list[float]]) -> int:
    """The cost of a label that could be taken for another point's."""
    return 25 * any(box.distance(x, y) < min(1.5 * gap, 16) for x, y in rivals)
