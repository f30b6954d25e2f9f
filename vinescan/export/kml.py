"""Layers as coloured KML. Google Earth shows balloons as HTML, so names are escaped twice."""

from __future__ import annotations

import html
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import shapely

from vinescan.export.layers import COLUMNS, Layer

PLAIN_COLOUR = "#ffffff"
TITLES = {"windows": "{window_id}", "zones": "{block}, zone {zone}", "rows": "{block}:{row}"}


def write_kml(path: Path, layer: Layer) -> None:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document, colours = (
        SubElement(root, "Document"),
        layer.colours or [PLAIN_COLOUR] * len(layer.records),
    )
    _add(document, "name", layer.name)
    for colour in sorted(set(colours)):
        style, bgr = (
            SubElement(document, "Style", id=f"c{colour[1:]}"),
            colour[5:] + colour[3:5] + colour[1:3],
        )
        line = _add(style, "LineStyle/color", f"ff{bgr}")
        _add(line, "width", 5 if layer.name == "windows" else 1)
        _add(style, "PolyStyle/color", f"{'b0' if layer.colours else '00'}{bgr}")
        _add(style, "BalloonStyle/text", "$[description]")
    schema = SubElement(document, "Schema", name=layer.name, id=layer.name)
    for name in layer.columns:
        kind = {str: "string", int: "int", float: "double"}[COLUMNS[name].kind]
        SubElement(schema, "SimpleField", name=name, type=kind)
    for shape, record, colour in zip(layer.shapes, layer.records, colours):
        texts = {
            n: _text(COLUMNS[n].kind(record[n])) for n in layer.columns if record[n] is not None
        }
        mark = SubElement(document, "Placemark")
        _add(mark, "name", TITLES.get(layer.name, "{block}").format(**texts))
        _add(mark, "description", "<br>".join(html.escape(f"{n}: {t}") for n, t in texts.items()))
        _add(mark, "styleUrl", f"#c{colour[1:]}")
        fields = SubElement(
            SubElement(mark, "ExtendedData"), "SchemaData", schemaUrl=f"#{layer.name}"
        )
        for name, text in texts.items():
            SubElement(fields, "SimpleData", name=name).text = text
        _add_shape(mark, shape)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _add_shape(mark: Element, shape: Any) -> None:
    def points(line: Any) -> str:
        return " ".join(f"{longitude:.8f},{latitude:.8f}" for longitude, latitude in line.coords)

    if shape.geom_type == "LineString":
        _add(mark, "LineString/coordinates", points(shape))
        return
    parts = SubElement(mark, "MultiGeometry")
    for part in shapely.get_parts(shape):
        polygon = SubElement(parts, "Polygon")
        for at, ring in enumerate(shapely.get_rings(part)):
            _add(
                polygon,
                f"{'inner' if at else 'outer'}BoundaryIs/LinearRing/coordinates",
                points(ring),
            )


def _add(parent: Element, path: str, text: object) -> Element:
    """Returns the new element's parent."""
    *between, last = path.split("/")
    for tag in between:
        parent = SubElement(parent, tag)
    SubElement(parent, last).text = str(text)
    return parent


def _text(value: object) -> str:
    return f"{round(value, 7):.10g}" if isinstance(value, float) else str(value)
