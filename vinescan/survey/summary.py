"""The totals of a survey, and where they came from."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Iterable, Sequence

import numpy as np

import vinescan
from vinescan.arrays import Records
from vinescan.gnss.fix import iso_utc
from vinescan.mapping.accounting import block_names
from vinescan.mapping.frames import REASONS
from vinescan.mapping.mapper import MappedPass, Mapper
from vinescan.mapping.redrive import Stretch, redrive_stretches
from vinescan.mapping.rows import Row
from vinescan.mapping.windows import Window, by_block, mean_along_rows
from vinescan.perception.observation import CORRUPT
from vinescan.settings import RowLine
from vinescan.survey.stored import SURVEY_FORMAT
from vinescan.survey.tonnes import block_tonnes

MIN_SURVEYED_SHARE = 0.8  # of a row, or it counts as missed
MAX_ONE_SIDED_SHARE = 0.2
EARLIEST_STAMP_NS = 10**18  # 2001: a clock that reads earlier was never set


def summarise_survey(
    mapper: Mapper, windows: list[Window], fates: Iterable[Records]
) -> dict[str, Any]:
    assert mapper.settings
    frames, names = (
        np.concatenate([side[["reason", "block"]] for side in fates]),
        block_names(mapper),
    )
    counts = _count_frames(frames)
    blocks = by_block(windows)
    assert mapper.track
    clock = mapper.first_clock_reading
    start_ns = clock.utc_ns if clock else int(mapper.track.stamp_ns[0])
    passes = [_describe_pass(mapper, mapped) for mapped in mapper.passes if mapped.sweeps]
    return {
        "format": SURVEY_FORMAT,
        "simulated": mapper.settings.simulated,
        "crs": "EPSG:4326",
        "started_utc": iso_utc(start_ns) if start_ns > EARLIEST_STAMP_NS else None,
        "frames_total": len(frames),
        "frames_analyzed": len(frames) - counts["frames_left_out"][CORRUPT],
        **counts,
        "windows": len(windows),
        "blocks": [
            {
                **_describe_block(mapper, name, members),
                **_count_frames(frames[frames["block"] == names.index(name)]),
            }
            for name, members in blocks.items()
        ],
        "blocks_not_surveyed": [b.name for b in mapper.settings.blocks if b.name not in blocks],
        "doubtful_passes": sum(bool(one_pass["doubt"]) for one_pass in passes),
        "passes": passes,
        "redrive": [_describe_stretch(mapper, stretch) for stretch in redrive_stretches(mapper)],
        "vinescan": vinescan.__version__,
        "models": [{"scout": scout, "berry": berry} for scout, berry in sorted(mapper.networks)],
        "settings": mapper.settings.model_dump(
            mode="json", exclude={"rows", "blocks", "format", "simulated"}
        ),
        "rows_from": _source_of_rows(mapper.settings.rows),
    }


def _source_of_rows(rows: Sequence[RowLine]) -> str:
    if any(row.is_fitted for row in rows):
        return "outlines and the track"
    return "blocks file" if rows else "track"


def _count_frames(fates: Records) -> dict[str, Any]:
    used, *left_out = np.bincount(fates["reason"], minlength=len(REASONS)).tolist()
    return {"frames_used": used, "frames_left_out": dict(zip(REASONS[1:], left_out))}


def _describe_block(mapper: Mapper, name: str, windows: list[Window]) -> dict[str, Any]:
    """All but the tonnes cover only the windows that were seen."""
    assert mapper.plane
    assert mapper.settings

    def total(field: str) -> float | None:
        values = [getattr(window, field) for window in windows if window.canopy_pct is not None]
        return sum(values) if values else None

    lengths_m = [window.length_m for window in windows]
    areas_ha = [window.length_m * window.row_spacing_m / 10_000 for window in windows]
    layout = mapper.layout
    given = [row.line.end_m for row in layout.rows if layout.are_given and row.block == name]
    area_m2_per_m = mean_along_rows(windows, "fruit_area_m2_per_m")
    return {
        "block": name,
        "variety": mapper.settings.block(name).variety,
        "rows": len({window.row for window in windows}),
        "row_length_m": sum(given) if given else None,
        "surveyed_length_m": sum(lengths_m),
        "one_sided_length_m": sum(window.length_m for window in windows if window.sides < 2),
        "surveyed_area_ha": sum(areas_ha),
        "fruit_area_m2": (area_m2_per_m or 0) * sum(lengths_m),
        "fruit_area_m2_per_m": area_m2_per_m,
        "clusters_per_m": mean_along_rows(windows, "clusters_per_m"),
        "closure_pct": mean_along_rows(windows, "closure_pct"),
        "closure_clusters": sum(window.closure_clusters for window in windows),
        "berry_diameter_mm": mean_along_rows(windows, "berry_diameter_mm"),
        "canopy_pct": mean_along_rows(windows, "canopy_pct"),
        "gaps": total("gaps"),
        "gap_length_m": total("gap_length_m"),
        **_row_coverage(windows, [row for row in layout.rows if row.block == name]),
        **block_tonnes(windows, layout.rows, mapper.plane, mapper.weigher),
    }


def _row_coverage(windows: Sequence[Window], rows: Sequence[Row]) -> dict[str, list[str]]:
    """For one block. Rows laid from the track have no known length, so none of them is missed."""
    seen_m: dict[str, float] = defaultdict(float)
    one_sided_m: dict[str, float] = defaultdict(float)
    for window in windows:
        seen_m[window.row] += window.seen_length_m
        one_sided_m[window.row] += window.seen_length_m * (window.sides < 2)
    given = [row for row in rows if row.number is None]
    return {
        "missed_rows": [
            r.name for r in given if seen_m[r.name] < MIN_SURVEYED_SHARE * r.line.end_m
        ],
        "one_sided_rows": [
            name
            for name, length_m in one_sided_m.items()
            if length_m > MAX_ONE_SIDED_SHARE * seen_m[name]
        ],
    }


def _describe_pass(mapper: Mapper, mapped: MappedPass) -> dict[str, Any]:
    assert mapped.alley
    start_ns = int(mapped.source.track.stamp_ns[0])
    rows = [mapper.rows[sweep.row] for sweep in mapped.sweeps]
    return {
        "start_stamp_ns": start_ns,
        "start_utc": _utc(mapper, start_ns),
        "rows": [f"{row.row.block}:{row.row.name}" for row in rows if row.windows],
        "doubt": mapped.alley.doubt or None,
    }


def _describe_stretch(mapper: Mapper, stretch: Stretch) -> dict[str, Any]:
    assert mapper.plane
    start, end = mapper.plane.to_degrees(stretch.points[[0, -1]]).round(7).tolist()
    return {
        "why": stretch.alert.text,
        "start_utc": _utc(mapper, stretch.alert.start_ns),
        "length_m": stretch.length_m,
        "start_longitude_latitude": start,
        "end_longitude_latitude": end,
    }


def _utc(mapper: Mapper, stamp_ns: int) -> str | None:
    clock = mapper.first_clock_reading
    return iso_utc(stamp_ns + clock.utc_ns - clock.stamp_ns) if clock else None
