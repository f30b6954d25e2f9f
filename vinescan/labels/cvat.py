"""The "CVAT for images 1.1" format, read and written."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable
from xml.etree.ElementTree import Element, ParseError, SubElement, parse, tostring

import numpy as np

from vinescan.arrays import Flags, Floats
from vinescan.errors import VinescanError
from vinescan.labels.example import Rle, decode, encode, from_polygons, locate_image
from vinescan.labels.folders import class_name_of
from vinescan.labels.shapes import Shape, Sheet

BOX_KEYS = ("xtl", "ytl", "xbr", "ybr")
MASK_KEYS = ("left", "top", "width", "height")


def read_cvat(path: Path) -> list[Sheet]:
    try:
        root = parse(path).getroot()
        if root.tag != "annotations" or root.find("track") is not None:
            raise VinescanError(f"{path} is not a 'CVAT for images 1.1' export.")
        return [_sheet(path, image) for image in root.iterfind("image")]
    except KeyError as error:
        raise VinescanError(f"{path} is not a CVAT export: {error} is missing.") from error
    except (ParseError, ValueError) as error:
        raise VinescanError(f"{path} is not a CVAT export: {error}.") from error


def cvat_xml(sheets: Iterable[Sheet], label_names: Iterable[str]) -> bytes:
    """Every shape is marked as a model's, which CVAT shows until someone edits it."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    labels = SubElement(SubElement(SubElement(root, "meta"), "task"), "labels")
    for name in label_names:
        SubElement(SubElement(labels, "label"), "name").text = name
    for number, sheet in enumerate(sheets):
        size = {"width": str(sheet.width_px), "height": str(sheet.height_px)}
        image = SubElement(root, "image", size, id=str(number), name=sheet.image.name)
        if sheet.class_name:
            SubElement(image, "tag", label=sheet.class_name, source="auto")
        for shape in sheet.shapes:
            if shape.mask:
                tag, geometry = "mask", _mask_attributes(shape)
            else:
                tag, geometry = "box", {k: f"{v:.1f}" for k, v in zip(BOX_KEYS, shape.bounds_px)}
            SubElement(image, tag, geometry, label=shape.name, source="auto", occluded="0")
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _sheet(path: Path, image: Element) -> Sheet:
    size_px = int(image.attrib["width"]), int(image.attrib["height"])
    file = locate_image(path, image.attrib["name"], size_px)
    shapes, tags = [], set()
    for element in image:
        name, values = element.attrib["label"], element.attrib
        if element.tag == "tag":
            tags.add(class_name_of(name))
        elif element.tag == "points":
            shapes.append(Shape(name, points_px=_points_px(element)))
        elif element.tag == "box" and not float(values.get("rotation", 0)):
            shapes.append(Shape(name, np.array([values[key] for key in BOX_KEYS], float)))
        elif element.tag == "polygon":
            polygon_px = _points_px(element).ravel().tolist()
            shapes.append(Shape(name, mask=from_polygons([polygon_px], *size_px)))
        elif element.tag == "mask":
            shapes.append(Shape(name, mask=_mask(element, *size_px)))
        else:
            raise VinescanError(
                f"{path}: {file.name} has a {element.tag} that cannot be used. Draw upright boxes, "
                "polygons, masks or points."
            )
    if len(tags) > 1:
        raise VinescanError(f"{path}: {file.name} has the tags {sorted(tags)}. Leave one.")
    return Sheet(file, *size_px, shapes, tags.pop() if tags else None)


def _points_px(element: Element) -> Floats:
    pairs = [pair.split(",") for pair in element.attrib["points"].split(";")]
    return np.array(pairs, float).reshape(len(pairs), 2)


def _mask(element: Element, width_px: int, height_px: int) -> Rle:
    """Runs go along the rows of the mask's own box, and start with the background."""
    left, top, width, height = (int(element.attrib[key]) for key in MASK_KEYS)
    runs = np.array(element.attrib["rle"].split(","), int)
    fits = 0 <= left <= width_px - width and 0 <= top <= height_px - height
    if not fits or runs.sum() != width * height:
        raise ValueError("a mask does not fit its box or its image")
    mask: Flags = np.zeros((height_px, width_px), bool)
    inside = np.repeat(np.arange(len(runs)) % 2, runs).reshape(height, width)
    mask[top : top + height, left : left + width] = inside
    return encode(mask)


def _mask_attributes(shape: Shape) -> dict[str, str]:
    assert shape.mask
    left, top, right, bottom = shape._replace(box_px=None).bounds_px.astype(int)
    inside = decode(shape.mask)[top:bottom, left:right].ravel()
    changes = np.flatnonzero(np.diff(inside, prepend=False))
    runs = np.diff([0, *changes, inside.size])
    box = dict(zip(MASK_KEYS, map(str, (left, top, right - left, bottom - top))))
    return {"rle": ", ".join(map(str, runs)), **box}
