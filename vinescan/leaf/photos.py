"""Diagnoses of image files and folders, as `vinescan leaf` reports them."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any, Iterator, Sequence

from vinescan.engines import Backend
from vinescan.errors import VinescanError
from vinescan.leaf import LAYER_FILE, TABLE_FILE, UNKNOWN
from vinescan.leaf.advice import read_advice
from vinescan.leaf.colours import Descriptors
from vinescan.leaf.diagnosis import Diagnoser
from vinescan.leaf.results import FIELDS, caption_of, draw_diagnosis, result_of
from vinescan.outputs import new_folder, write_csv
from vinescan.parallel import ordered_map
from vinescan.perception.exif import place_and_time
from vinescan.perception.image_files import images_in, output_names
from vinescan.perception.images import UnreadableImageError, encode_jpeg, read_photo
from vinescan.perception.observation import CORRUPT

OWN_FILES = (TABLE_FILE, LAYER_FILE, "*.overlay*.jpg")
COLUMNS = (
    "image",
    *FIELDS,
    "longitude",
    "latitude",
    "taken",
    *Descriptors._fields,
    "advice",
    "error",
)


def diagnose_photos(
    paths: Sequence[Path],
    out: Path | None = None,
    backend: Backend = Backend.AUTO,
    overwrite: bool = False,
    models: Sequence[Path] = (),
    advice_file: Path | None = None,
    blend_colours: bool = False,
) -> Iterator[dict[str, Any]]:
    """One result for each photo, in order. One that cannot be read has an `error`.

    The folder `out` appears once the last result has been taken.
    """
    photos = [photo for path in paths for photo in _photos_at(path)]
    advice, diagnoser = read_advice(advice_file), Diagnoser(backend, models, blend_colours)
    overlays, inputs = output_names(photos, "overlay", ".jpg"), [*photos, advice_file]
    scratch = new_folder(out, overwrite, OWN_FILES, inputs) if out else contextlib.nullcontext()

    with scratch as folder:

        def diagnose(photo: Path) -> dict[str, Any]:
            try:
                diagnosis = diagnoser.diagnose(read_photo(photo))
            except UnreadableImageError as error:
                verdict = {"disease": UNKNOWN, "unknown_reason": CORRUPT, "error": str(error)}
                return {"image": str(photo), **dict.fromkeys(FIELDS), **verdict}
            canopy = diagnoser.canopy_mask(diagnosis)
            result = result_of(diagnosis, canopy, advice)
            if folder:
                overlay = draw_diagnosis(diagnosis, canopy, caption_of(result))
                (folder / overlays[photo]).write_bytes(encode_jpeg(overlay))
            return {"image": str(photo), **result, **place_and_time(photo)}

        rows = []
        for result in ordered_map(diagnose, photos):
            flat = {**result, **result.get("descriptors", {})}
            flat["advice"] = " ".join(result.get("advice", ()))
            rows.append({column: flat.get(column) for column in COLUMNS})
            yield result
        if folder:
            write_csv(folder / TABLE_FILE, COLUMNS, (row.values() for row in rows))
            _write_layer(folder / LAYER_FILE, rows)


def _photos_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if photos := [file for file in images_in(path.rglob("*")) if not file.match(OWN_FILES[-1])]:
        return photos
    raise VinescanError(f"{path} holds no photos.")


def _write_layer(path: Path, rows: list[dict[str, Any]]) -> None:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]},
            "properties": {**row, "image": Path(row["image"]).name},
        }
        for row in rows
        if row["longitude"] is not None
    ]
    if features:
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features}, indent=1))
