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
    for (x, y), group in sorted(_groups(points, spots), key=lambda pair: -len(pair[1])):
        names = ", ".join(point.name for point in group)
        lines = textwrap.wrap(names, 28, break_on_hyphens=False) or [""]
        _, gap, box = min(
            (gap + _clutter(box, frame, taken, ink), gap, box) for gap, box in _places(x, y, lines)
        )
        taken.append(box)
        leader = {"arrowstyle": "-", "color": "#888888", "linewidth": 0.5, "shrinkB": 4}
        axes.annotate(
            "\n".join(lines),
            (group[0].x, group[0].y),
            (box.x - x, box.y - y),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=FONT_SIZE,
            color=group[0].colour if len({p.colour for p in group}) == 1 else "#222222",
            parse_math=False,
            bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5},
            arrowprops=leader if gap > _GAPS[0] else None,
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
