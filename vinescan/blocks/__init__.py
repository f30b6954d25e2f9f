"""A grower's block outlines and row lines, from any map file."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any, Iterator, NamedTuple

import shapely

from vinescan.blocks.attributes import attributes_of
from vinescan.errors import VinescanError
from vinescan.gis import read_layers
from vinescan.settings import Block, RowLine, validate

ONLY_BLOCK = "1"
MAX_ROWS, MAX_BLOCKS = 20_000, 2_000
MAX_SHARED_AREA = 0.2
EDGE_DEG = 2e-5  # about 2 m: a row may be drawn this far outside its block's outline


class Ground(NamedTuple):
    blocks: list[Block]
    rows: list[RowLine]


class _Drawn(NamedTuple):
    shape: Any
    attributes: dict[str, Any]


def read_blocks(path: Path) -> Ground:
    """Polygons and closed lines are outlines, and other lines are rows. Posts are passed over."""
    drawn = list(_parts(path))
    lines = [each for each in drawn if each.shape.geom_type == "LineString"]
    outlines = [each for each in drawn if each.shape.geom_type == "Polygon"]
    if not drawn:
        raise VinescanError(
            f"{path} has no block outlines and no row lines. Without them, give --row-spacing."
        )
    if len(lines) > MAX_ROWS or len(outlines) > MAX_BLOCKS:
        raise VinescanError(f"{path} is over the limit of {MAX_ROWS} rows or {MAX_BLOCKS} blocks.")
    shapes, facts = defaultdict(list), defaultdict(dict)  # type: ignore[var-annotated]
    for shape, attributes in outlines:
        name = attributes.get("block") or attributes.get("name") or attributes["feature"]
        shapes[name].append(shape)
        facts[name] = {**attributes, **facts[name]}
    areas = {name: _joined(parts) for name, parts in shapes.items()}
    _check_apart(path, areas)
    rows: list[RowLine] = []
    pieces: Counter[tuple[str, str]] = Counter()
    for number, block, (shape, attributes) in _in_blocks(lines, areas):
        row = attributes.get("row") or attributes.get("name") or str(number)
        points = [point for point, _ in groupby(shape.coords)]
        if len(points) < 2:
            raise VinescanError(f"{path}, row {row}: a line needs two different points.")
        pieces[block, row] += 1
        facts[block] = {**attributes, **facts[block]}
        values = {
            "block": block,
            "row": row if pieces[block, row] == 1 else f"{row}.{pieces[block, row]}",
            "longitude_latitude": points,
            "row_spacing_m": attributes.get("row_spacing_m", facts[block].get("row_spacing_m")),
        }
        rows.append(validate(RowLine, values, f"{path}, row {row}"))
    blocks = []
    for name, own in facts.items():
        values = {key: own.get(key) for key in Block.model_fields}
        values.update(name=name, outline=shapely.to_wkt(areas[name], 8) if name in areas else "")
        blocks.append(validate(Block, values, f"{path}, block {name}"))
    return Ground(blocks, rows)


def _parts(path: Path) -> Iterator[_Drawn]:
    count = 0
    for layer in read_layers(path):
        for shape, attributes in zip(layer.shapes, attributes_of(path, layer)):
            parts = [p for p in shapely.get_parts(shapely.get_parts(shape)) if not p.is_empty]
            parts = [shapely.Polygon(p) if p.is_closed and p.convex_hull.area else p for p in parts]
            count += any(part.geom_type == "Polygon" for part in parts)
            for part in (part for part in parts if part.geom_type != "Point"):
                yield _Drawn(part, {**attributes, "feature": str(count)})


def _joined(polygons: list[Any]) -> Any:
    """Left as drawn where that is sound, since rows are counted from its first corner."""
    whole = polygons[0] if len(polygons) == 1 else shapely.MultiPolygon(polygons)
    return whole if whole.is_valid else shapely.union_all(shapely.make_valid(polygons)).buffer(0)


def _check_apart(path: Path, areas: dict[str, Any]) -> None:
    names, shapes = list(areas), list(areas.values())
    if empty := [name for name, shape in areas.items() if not shape.area]:
        raise VinescanError(f"{path}: the outline of block {empty[0]} encloses nothing.")
    for one, other in shapely.STRtree(shapes).query(shapes, "intersects").T if shapes else ():
        shared = shapes[one].intersection(shapes[other]).area
        if one != other and shared > MAX_SHARED_AREA * shapes[one].area:
            raise VinescanError(
                f"{path}: blocks {names[one]} and {names[other]} overlap. Remove any outline that "
                "is not one block's, such as the farm's boundary."
            )


def _in_blocks(lines: list[_Drawn], areas: dict[str, Any]) -> Iterator[tuple[int, str, _Drawn]]:
    """Each line's number in the file and its block. With outlines, only what lies inside them."""
    names = list(areas)
    tree = shapely.STRtree([area.buffer(EDGE_DEG) for area in areas.values()])
    for number, line in enumerate(lines, start=1):
        named = line.attributes.get("block")
        if not areas or (
            named and named not in areas and not len(tree.query(line.shape, "intersects"))
        ):
            yield number, named or ONLY_BLOCK, line
            continue
        for at in tree.query(line.shape, "intersects"):
            if named in areas and named != names[at]:
                continue
            if tree.geometries[at].covers(line.shape):
                yield number, names[at], line
                break
            for part in shapely.get_parts(line.shape.intersection(areas[names[at]])):
                if part.length > 2 * EDGE_DEG:
                    yield number, names[at], line._replace(shape=part)
