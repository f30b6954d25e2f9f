"""A block's weight, with its range."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from vinescan.geodesy import LocalPlane
from vinescan.mapping.rows import Row
from vinescan.mapping.weight.ranges import CROP_SCALE_M, UNSEEN_SPREAD, block_margin, mismatch
from vinescan.mapping.weight.weigher import Weigher
from vinescan.mapping.windows import Window
from vinescan.settings.calibration import Group

KEYS = ("yield_t_ha", "tonnes", "tonnes_low", "tonnes_high", "tonnes_area_ha", "weight_at", "group")
GROUND_STEP_M = 5.0


def block_tonnes(
    windows: list[Window], rows: Sequence[Row], plane: LocalPlane, weigher: Weigher
) -> dict[str, Any]:
    """For one block's windows. With row lines, what was not seen is taken to be like the rest."""
    own_rows = {row.name: row for row in rows if row.block == windows[0].block}
    weighed = [window for window in windows if window.yield_t_ha is not None]
    if not weighed:
        return dict.fromkeys(KEYS)
    yields_t_ha = np.array([window.yield_t_ha for window in weighed])
    areas_ha = np.array([window.length_m * window.row_spacing_m / 1e4 for window in weighed])
    seen_shares = np.array([window.seen_length_m / window.length_m for window in weighed])
    mean_t_ha, area_ha = np.average(yields_t_ha, weights=areas_ha), areas_ha.sum()
    points = plane.to_metres(*np.array([(w.longitude, w.latitude) for w in weighed]).T)
    ground, ground_ha = points, areas_ha
    if all(row.number is None for row in own_rows.values()):
        counts = [max(1, round(row.line.end_m / GROUND_STEP_M)) for row in own_rows.values()]
        pairs = list(zip(own_rows.values(), counts))
        ground = np.concatenate(
            [r.line.at((np.arange(n) + 0.5) / n * r.line.end_m) for r, n in pairs]
        )
        ground_ha = np.repeat([r.line.end_m * r.spacing_m / n / 1e4 for r, n in pairs], counts)
        area_ha = ground_ha.sum()
    # Unseen ground differs both in patches and from one window to the next.
    seen_ha = areas_ha * seen_shares
    spread = max(UNSEEN_SPREAD, yields_t_ha.std() / max(mean_t_ha, 1e-9))
    variance = mismatch(points, seen_ha, ground, ground_ha, CROP_SCALE_M)
    variance += max(1 - seen_ha.sum() / area_ha, 0) / len(weighed)

    middle = weighed[len(weighed) // 2]
    in_row = [window for window in weighed if window.row == middle.row]
    station_m = (in_row[0].start_m + in_row[-1].start_m + in_row[-1].length_m) / 2
    group = weigher.group_of(own_rows[middle.row], station_m, plane)
    assert isinstance(group, Group)
    one_sided = np.average([window.sides < 2 for window in weighed], weights=areas_ha)
    margin, tonnes = (
        block_margin(group.errors, one_sided, spread**2 * variance),
        mean_t_ha * area_ha,
    )
    numbers = mean_t_ha, tonnes, tonnes * max(1 - margin, 0), tonnes * (1 + margin), area_ha
    return dict(zip(KEYS, [*map(float, numbers), group.weight_at, group.name]))
