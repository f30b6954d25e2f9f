"""A harvester's yield-monitor file, cleaned as the yield paper did by hand."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any, Mapping

import numpy as np

from vinescan.arrays import Floats
from vinescan.errors import VinescanError
from vinescan.geodesy import LocalPlane
from vinescan.monitor.cleaning import Cleaned, clean
from vinescan.monitor.ground import Ground
from vinescan.monitor.records import UNIT_PATTERNS, Layout, Records, read_records
from vinescan.outputs import check_new_file, write_csv
from vinescan.tables import plain

ADDED = ("longitude", "latitude", "yield_t_ha", "removed", "block", "lag_applied_s")


def clean_monitor_file(
    path: Path,
    out: Path,
    layout: Layout = Layout(),  # noqa: B008
    blocks: Path | None = None,
    lag_s: float | None = None,
    tonnes: Mapping[str, float] | None = None,
    area_ha: float | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """`tonnes` are the winery's weights by block; the name "" stands for the only block."""
    check_new_file(out, overwrite, [path, blocks])
    records = read_records(path, layout)
    if not (records.has_unit or tonnes):
        raise VinescanError(
            f"The column {records.table.headings['yield']!r} states no unit. Give --unit "
            f"({', '.join(UNIT_PATTERNS)}), or the weighed --tonnes to scale it to."
        )
    plane = LocalPlane(*np.nanmedian(records.places_deg, axis=0))
    ground = Ground(blocks, plane)
    cleaned = clean(records, ground, plane, lag_s)
    counts = Counter(cleaned.removed.tolist())
    if not counts[""]:
        raise VinescanError(f"No record of {path} is left: {dict(counts)}.")
    factors = _factors(records, cleaned, ground, tonnes or {}, area_ha)
    yields_t_ha = records.yields_t_ha * np.array([factors.get(b, np.nan) for b in cleaned.blocks])
    _write(out, records, cleaned, yields_t_ha)
    is_kept = cleaned.removed == ""
    return {
        "kept": counts.pop(""),
        "removed": dict(counts.most_common()),
        "lag_s": cleaned.lag_s,
        "earlier_lag_s": records.lag_applied_s,
        "mean_t_ha": {
            block: float(yields_t_ha[is_kept & (cleaned.blocks == block)].mean())
            for block in sorted(set(cleaned.blocks[is_kept]))
        },
    }


def _factors(
    records: Records,
    cleaned: Cleaned,
    ground: Ground,
    tonnes: Mapping[str, float],
    area_ha: float | None,
) -> dict[str, float]:
    """So that each weighed block's kept records average its tonnes per hectare."""
    is_kept = cleaned.removed == ""
    names = sorted(set(cleaned.blocks[is_kept]))
    weights = {name or names[0]: weight for name, weight in tonnes.items()}
    is_whole = records.has_unit or set(weights) == set(names)
    if not (is_whole and set(weights) <= set(names)) or (
        len(names) > 1 and ("" in tonnes or area_ha)
    ):
        raise VinescanError(
            f"The records lie in the blocks {', '.join(names)}. Give --tonnes BLOCK=T for each, "
            "with their outlines in --blocks."
        )
    factors = dict.fromkeys(["", *cleaned.blocks], 1.0) if records.has_unit else {}
    for name, weight_t in weights.items():
        if not (block_ha := area_ha or ground.area_ha(name)):
            raise VinescanError("--tonnes needs --area-ha, or the block's outline in --blocks.")
        factors[name] = (
            weight_t / block_ha / records.yields_t_ha[is_kept & (cleaned.blocks == name)].mean()
        )
    return factors


def _write(out: Path, records: Records, cleaned: Cleaned, yields_t_ha: Floats) -> None:
    """The file's own columns stay, renamed where they would be taken for ours."""
    table = records.table
    read = [heading for name, heading in table.headings.items() if name not in ("x", "y")]
    header = [f"raw_{h}" if h in read or plain(h) in ADDED else h for h in table.header]
    lag_s = cleaned.lag_s or records.lag_applied_s
    places_deg = np.where(np.isfinite(cleaned.places_deg), cleaned.places_deg.round(8), np.nan)
    added = zip(places_deg.tolist(), yields_t_ha.round(4).tolist(), cleaned.removed, cleaned.blocks)
    rows = ([*row, *place, *rest, lag_s] for row, (place, *rest) in zip(table.rows, added))
    write_csv(out, [*header, *ADDED], rows)
