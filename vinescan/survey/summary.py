"""The totals of a survey, and where they came from."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Iterable

import numpy as np

import vinescan
from vinescan.arrays import Records
from vinescan.gnss.fix import iso_utc
from vinescan.mapping.frames import REASONS
from vinescan.mapping.mapper import MappedPass, Mapper
from vinescan.mapping.redrive import Stretch, redrive_stretches
from vinescan.mapping.windows import Window
from vinescan.perception.observation import CORRUPT
from vinescan.survey.tonnes import block_tonnes

SURVEY_FORMAT = 1


def summarise_survey(
    mapper: Mapper, windows: list[Window], fates: Iterable[Records]
) -> dict[str, Any]:
    assert mapper.settings
    counts = sum(np.bincount(side["reason"], minlength=len(REASONS)) for side in fates)
    used, *left_out = np.asarray(counts).tolist()
    left_out_by_reason = dict(zip(REASONS[1:], left_out))
    total = used + sum(left_out)
    by_block = defaultdict(list)
    for window in windows:
        by_block[window.block].append(window)
    clock = mapper.first_clock_reading
    passes = [_describe_pass(mapper, mapped) for mapped in mapper.passes if mapped.sweeps]
    return {
        "format": SURVEY_FORMAT,
        "simulated": mapper.settings.simulated,
        "crs": "EPSG:4326",
        "started_utc": iso_utc(clock.utc_ns) if clock else None,
        "frames_total": total,
        "frames_analyzed": total - left_out_by_reason[CORRUPT],
        "frames_used": used,
        "frames_left_out": left_out_by_reason,
        "windows": len(windows),
        "blocks": [_describe_block(mapper, name, members) for name, members in by_block.items()],
        "doubtful_passes": sum(bool(one_pass["doubt"]) for one_pass in passes),
        "passes": passes,
        "redrive": [_describe_stretch(mapper, stretch) for stretch in redrive_stretches(mapper)],
        "vinescan": vinescan.__version__,
        "models": [{"scout": scout, "berry": berry} for scout, berry in sorted(mapper.networks)],
        "settings": mapper.settings.model_dump(
            mode="json", exclude={"rows", "format", "simulated"}
        ),
        "rows_from": "blocks file" if mapper.settings.rows else "track",
    }


def _describe_block(mapper: Mapper, name: str, windows: list[Window]) -> dict[str, Any]:
    """All but the tonnes cover only the windows that were seen."""
    assert mapper.plane

    def mean(field: str, weights: list[float]) -> float | None:
        values = [getattr(window, field) for window in windows]
        pairs = [(value, weight) for value, weight in zip(values, weights) if value is not None]
        return sum(v * w for v, w in pairs) / sum(w for _, w in pairs) if pairs else None

    def total(field: str) -> float | None:
        values = [getattr(window, field) for window in windows if window.canopy_pct is not None]
        return sum(values) if values else None

    lengths_m = [window.length_m for window in windows]
    areas_ha = [window.length_m * window.row_spacing_m / 10_000 for window in windows]
    layout = mapper.layout
    given = [row.line.end_m for row in layout.rows if layout.are_given and row.block == name]
    area_m2_per_m = mean("fruit_area_m2_per_m", lengths_m)
    return {
        "block": name,
        "rows": len({window.row for window in windows}),
        "row_length_m": sum(given) if given else None,
        "surveyed_length_m": sum(lengths_m),
        "one_sided_length_m": sum(window.length_m for window in windows if window.sides < 2),
        "surveyed_area_ha": sum(areas_ha),
        "fruit_area_m2": (area_m2_per_m or 0) * sum(lengths_m),
        "fruit_area_m2_per_m": area_m2_per_m,
        "clusters_per_m": mean("clusters_per_m", lengths_m),
        "closure_pct": mean("closure_pct", lengths_m),
        "closure_clusters": sum(window.closure_clusters for window in windows),
        "berry_diameter_mm": mean("berry_diameter_mm", lengths_m),
        "canopy_pct": mean("canopy_pct", lengths_m),
        "gaps": total("gaps"),
        "gap_length_m": total("gap_length_m"),
        **block_tonnes(windows, layout.rows, mapper.plane, mapper.weigher),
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
