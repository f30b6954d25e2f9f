"""A survey's least certain frames, with the models' labels, for people to correct in CVAT."""

from __future__ import annotations

import csv
import json
from pathlib import Path
from typing import Iterator

import numpy as np

from vinescan.bags import topics
from vinescan.bags.cdr import Message
from vinescan.bags.decode import DamagedMessageError, decode
from vinescan.bags.reader import BagReader
from vinescan.errors import VinescanError
from vinescan.labels.cvat import cvat_xml
from vinescan.labels.example import encode
from vinescan.labels.shapes import CANOPY, CLUSTER, Shape, Sheet
from vinescan.mapping.frames import USED
from vinescan.outputs import new_folder
from vinescan.perception.images import JpegPicture
from vinescan.perception.observation import KEEP, VERDICTS, Observation
from vinescan.perception.perceiver import Frame, Perceiver
from vinescan.survey.stored import images_of

FILES = ("labels.json", "annotations.xml", "images")
LABELS = {CLUSTER: "any", CANOPY: "mask", **dict.fromkeys(VERDICTS, "tag")}
MIN_APART_NS = 10**9  # so that no vine is labelled twice
SURE_SCORE = 0.5


def export_uncertain_frames(
    survey: Path, bag: Path, out: Path, count: int, perceiver: Perceiver, overwrite: bool = False
) -> int:
    if not (survey / "frames.csv").exists():
        raise VinescanError(f"{survey} is not a survey folder: it has no frames.csv.")
    if overwrite and (out / "annotations.xml").exists():
        _check_uncorrected(out / "annotations.xml")
    with new_folder(out, overwrite, FILES, [survey, bag]) as folder:
        reader = images_of(survey, bag)
        recorded = {(m.topic.side, _stamp_ns(m)) for m in reader.messages(topics.IMAGES)}
        chosen = _least_certain(survey, recorded, count)
        if not chosen:
            raise VinescanError(f"{bag} holds no image of a frame that {survey} used.")
        (folder / "images").mkdir()
        sheets = {}
        for message in reader.messages(topics.IMAGES):
            if (key := (message.topic.side, _stamp_ns(message))) in chosen:
                frame = decode(message.topic, message.data)
                assert isinstance(frame, Frame)
                sheets[key] = _labelled(frame, folder / "images", perceiver)
        (folder / "annotations.xml").write_bytes(cvat_xml(sheets.values(), LABELS))
        labels = [{"name": name, "type": kind, "attributes": []} for name, kind in LABELS.items()]
        (folder / "labels.json").write_text(json.dumps(labels, indent=2) + "\n")
    return len(sheets)


def doubt_of(seen: Observation) -> float:
    """From 0 to 1: the share of clusters that are unsure, or how near the filter was to a tie."""
    scores = seen.clusters["score"]
    return max(
        float((scores < SURE_SCORE).sum() / (len(scores) + 3)), 1 - abs(2 * seen.keep_chance - 1)
    )


def _check_uncorrected(annotations: Path) -> None:
    if b"<dumped>" in annotations.read_bytes():
        raise VinescanError(f"{annotations} came back from CVAT. Choose another --out.")


def _stamp_ns(message: Message) -> int | None:
    try:
        frame = decode(message.topic, message.data)
    except DamagedMessageError:
        return None
    assert isinstance(frame, Frame)
    return frame.stamp_ns


def _least_certain(
    survey: Path, recorded: set[tuple[str, int | None]], count: int
) -> set[tuple[str, int]]:
    with (survey / "frames.csv").open(newline="", encoding="utf-8") as file:
        rows = (row for row in csv.DictReader(file) if row["left_out"] in (USED, *VERDICTS))
        candidates = recorded & {(row["camera"], int(row["stamp_ns"])) for row in rows}
    doubts = {
        (seen.side, seen.stamp_ns): doubt_of(seen)
        for seen in _observations(survey)
        if (seen.side, seen.stamp_ns) in candidates
    }
    chosen: dict[str, list[int]] = {side: [] for side, _ in doubts}
    for side, stamp_ns in sorted(doubts, key=doubts.__getitem__, reverse=True):
        if sum(map(len, chosen.values())) == count:
            break
        if np.all(np.abs(np.array(chosen[side], int) - stamp_ns) >= MIN_APART_NS):
            chosen[side].append(stamp_ns)
    return {(side, stamp_ns) for side, stamps_ns in chosen.items() for stamp_ns in stamps_ns}


def _observations(survey: Path) -> Iterator[Observation]:
    for message in BagReader(survey / "bag").messages(topics.OBSERVATIONS):
        seen = decode(message.topic, message.data)
        assert isinstance(seen, Observation)
        yield seen


def _labelled(frame: Frame, folder: Path, perceiver: Perceiver) -> Sheet:
    image, picture = folder / f"{frame.side}_{frame.stamp_ns}.jpg", JpegPicture(frame.jpeg)
    image.write_bytes(frame.jpeg)
    size_px = picture.width_px, picture.height_px
    sight, clusters, mask_of = perceiver.finder.search(picture)
    canopy = sight.canopy_mask()
    shapes = [Shape(CANOPY, mask=encode(canopy))] * bool(canopy.any())
    for index, box_px in enumerate(clusters["box_px"]):
        inside = mask_of(index).in_picture(*size_px)
        shapes.append(Shape(CLUSTER, box_px, encode(inside) if inside.any() else None))
    return Sheet(image, *size_px, shapes, sight.unusable_reason or KEEP)
