"""The live map as markers, in pieces, so that only the pieces that change are sent."""

from __future__ import annotations

import functools
from collections import defaultdict
from typing import Any, Callable, Hashable, Iterator, Tuple

import numpy as np

from vinescan.arrays import Points
from vinescan.bags.cdr import Message
from vinescan.display import shapes
from vinescan.display.layers import Layer, canopy_layer, closure_layer, fruit_layer
from vinescan.display.shapes import LINE_LIST, LINE_STRIP
from vinescan.mapping.mapper import MappedRow, Mapper
from vinescan.mapping.redrive import redrive_stretches
from vinescan.mapping.rows import Row
from vinescan.mapping.windows import Window, window_ends

Shown = Tuple[Tuple[Window, str], ...]  # each window with its colour
ROWS_PER_PIECE = 8
FIXES_PER_PIECE, FIXES_PER_POINT = 3000, 5
WIDTH_M = {1: 0.7, 2: 1.8}  # by the number of sides seen
UNSEEN_COLOUR, TRACK_COLOUR, REDRIVE_COLOUR, PANEL_COLOUR = (
    "#707070",
    "#d8d8d8",
    "#ff3030",
    "#181818",
)
LEGEND_CORNER, LEGEND_STEP_M, LEGEND_LINES = -38 + 20j, 2.6, 10


class MapView:
    def __init__(self, mapper: Mapper) -> None:
        self._mapper = mapper
        self._drawn: dict[Hashable, tuple[Hashable, Message, list[tuple[str, int]]]] = {}
        self._scales: dict[str, tuple[Layer, Hashable]] = {}
        self._looks: dict[int, tuple[list[MappedRow], dict[str, Shown]]] = {}
        self._blocks: set[str] = set()
        self._coloured = 0  # windows, since the scales were made

    def messages(self, windows: list[Window], everything: bool = False) -> list[Message]:
        """What has changed since the last call, or for a new viewer, the whole map."""
        messages, stale = [], set(self._drawn)
        for name, look, draw in self._pieces(windows):
            stale.discard(name)
            is_new = name not in self._drawn or self._drawn[name][:1] != (look,)  # identity first
            if is_new:
                markers = draw()
                self._drawn[name] = (
                    look,
                    shapes.marker_message(markers),
                    [(m.ns, m.id) for m in markers],
                )
            else:  # the same object is quicker to compare next time
                self._drawn[name] = look, *self._drawn[name][1:]
            if is_new or everything:
                messages.append(self._drawn[name][1])
        for name in stale:
            gone = [
                shapes.marker(key, LINE_LIST, action=shapes.DELETE)
                for key in self._drawn.pop(name)[2]
            ]
            messages.append(shapes.marker_message(gone))
        return messages

    def _pieces(
        self, windows: list[Window]
    ) -> Iterator[tuple[Hashable, Hashable, Callable[[], list[Any]]]]:
        """Each piece's name, a value that changes whenever its look does, and how to draw it."""
        mapper = self._mapper
        yield "vehicle", None, _vehicle
        members = defaultdict(list)
        for index in sorted(mapper.rows):
            members[index // ROWS_PER_PIECE].append(mapper.rows[index])
        self._update_looks(members, windows)
        for namespace, (layer, legend) in self._scales.items():
            yield (namespace, "legend"), legend, functools.partial(_legend, namespace, layer)
            for piece, (_, shown) in self._looks.items():
                draw = functools.partial(self._windows, namespace, piece, shown[namespace])
                yield (namespace, piece), shown[namespace], draw

        rows = mapper.layout.rows
        for piece in range(-(-len(rows) // ROWS_PER_PIECE)):
            indices = range(piece * ROWS_PER_PIECE, min((piece + 1) * ROWS_PER_PIECE, len(rows)))
            extents = tuple((rows[index], *self._extent_m(index)) for index in indices)
            yield ("rows", piece), extents, functools.partial(_rows, piece, extents)

        if mapper.track is not None:
            for first in range(0, len(mapper.track.antenna), FIXES_PER_PIECE):
                points = mapper.track.antenna[first : first + FIXES_PER_PIECE + 1 : FIXES_PER_POINT]
                draw = functools.partial(_path, "track", first // FIXES_PER_PIECE, points)
                yield ("track", first), (len(points), points[0], points[-1]), draw
        for number, stretch in enumerate(redrive_stretches(mapper)):
            points = np.append(stretch.points[::FIXES_PER_POINT], stretch.points[-1])
            draw = functools.partial(_path, "redrive", number, points)
            yield ("redrive", number), (points[0], points[-1]), draw

    def _update_looks(self, members: dict[int, list[MappedRow]], windows: list[Window]) -> None:
        """Scales follow the means. Remaking them only after as much other work keeps cost level."""
        self._looks = {
            piece: look
            for piece, look in self._looks.items()
            if list(map(id, look[0])) == list(map(id, members.get(piece, ())))
        }
        news = [
            w for p in members.keys() - self._looks.keys() for r in members[p] for w in r.windows
        ]
        self._coloured += len(news)
        is_idle = not news and self._coloured  # so that the map ends up exact
        if is_idle or self._coloured >= len(windows) or {w.block for w in news} - self._blocks:
            makers = {"yield": fruit_layer, "closure": closure_layer, "canopy": canopy_layer}
            layers = {namespace: make(windows) for namespace, make in makers.items()}
            self._scales = {n: (each, (each.title, *each.legend())) for n, each in layers.items()}
            self._looks, self._coloured, self._blocks = {}, 0, {window.block for window in windows}
        for piece in sorted(members.keys() - self._looks.keys()):
            own = [window for row in members[piece] for window in row.windows]
            self._looks[piece] = (
                members[piece],
                {
                    namespace: tuple(
                        (window, layer.colour(layer.value_of(window))) for window in own
                    )
                    for namespace, (layer, _) in self._scales.items()
                },
            )

    def _extent_m(self, index: int) -> tuple[float, float]:
        row, mapped = self._mapper.layout.rows[index], self._mapper.rows.get(index)
        if row.number is None:
            return row.line.start_m, row.line.end_m
        if mapped is None or not mapped.windows:
            return 0, 0
        return float(mapped.division.edges_m[0]), float(mapped.division.edges_m[-1])

    def _windows(self, namespace: str, piece: int, shown: Shown) -> list[Any]:
        assert self._mapper.plane
        markers = []
        for sides, width_m in WIDTH_M.items():
            chosen = [(window, colour) for window, colour in shown if window.sides == sides]
            points = self._mapper.plane.to_metres(*window_ends([window for window, _ in chosen]).T)
            colours = [colour for _, colour in chosen for _ in "ab"]
            key = namespace, 100 + 2 * piece + sides
            markers.append(
                shapes.lines(key, LINE_LIST, points, width_m, colours=colours, height_m=1.0)
            )
        return markers


def _vehicle() -> list[Any]:
    size_m = (4.0, 1.4, 1.4)
    return [
        shapes.marker(
            ("vehicle", 0), shapes.ARROW, shapes.VEHICLE_FRAME, -2 + 0j, 3.0, size_m, "#ff9f1c"
        )
    ]


def _path(namespace: str, number: int, points: Points) -> list[Any]:
    look = (0.15, TRACK_COLOUR, 0.0) if namespace == "track" else (0.7, REDRIVE_COLOUR, 2.0)
    return [
        shapes.lines(
            (namespace, number), LINE_STRIP, points, look[0], colour=look[1], height_m=look[2]
        )
    ]


def _rows(piece: int, extents: tuple[tuple[Row, float, float], ...]) -> list[Any]:
    """Drawn under the windows, so that only what has not been surveyed stays grey."""
    segments = [np.empty(0, complex)]
    for row, start_m, end_m in extents:
        stations_m = np.linspace(start_m, end_m, 1 + int(np.ceil((end_m - start_m) / 10)))
        segments.append(row.line.at(stations_m).repeat(2)[1:-1])
    return [
        shapes.lines(
            ("rows", piece), LINE_LIST, np.concatenate(segments), 0.35, colour=UNSEEN_COLOUR
        )
    ]


def _legend(namespace: str, layer: Layer) -> list[Any]:
    entries = [(colour, text, 1.8) for colour, text in layer.legend()]
    entries += [(shapes.WHITE, "one side seen", WIDTH_M[1]), (UNSEEN_COLOUR, "not surveyed", 0.35)]
    entries += [(REDRIVE_COLOUR, "drive again", 0.7)]
    height_m = LEGEND_STEP_M * (len(entries) + 2.4)
    middle = LEGEND_CORNER + 10 - 1j * (height_m / 2 - 1.3 * LEGEND_STEP_M)
    markers = [
        shapes.panel((namespace, 0), middle, complex(26, height_m), 4.0, colour=PANEL_COLOUR),
        shapes.label(
            (namespace, 1),
            layer.title.replace(", ", ",\n").replace(" (", "\n("),
            LEGEND_CORNER + 10 + 1j,
            1.7,
        ),
    ]
    for line in range(LEGEND_LINES):
        place = LEGEND_CORNER - 1j * LEGEND_STEP_M * (line + 1.2)
        colour, text, width_m = entries[line] if line < len(entries) else (shapes.WHITE, "", 1.0)
        action = shapes.ADD if text else shapes.DELETE
        markers.append(
            shapes.panel(
                (namespace, 2 + 2 * line),
                place,
                complex(3, width_m),
                5.0,
                colour=colour,
                action=action,
            )
        )
        markers.append(shapes.label((namespace, 3 + 2 * line), text, place + 12, 1.7))
    return markers
