"""The mapper on simulated blocks, from observations.

python -m benchmarks.mapper [--first-seed 5000] [--blocks 40]
"""

from __future__ import annotations

import datetime
import functools
from collections import defaultdict

import numpy as np
import typer

from vinescan.mapping.windows import Window
from vinescan.simulation.drive import Drive
from vinescan.simulation.scenario import Event, Scenario
from vinescan.simulation.scoring import fruit_area_m2, map_drive, score_placement
from vinescan.simulation.vineyard import Vineyard

ROWS = 6
PATTERNS = ((0, 1, 2, 3, 4, 5, 6), (0, 2, 4, 6, 5, 3, 1))


def main(first_seed: int = 5000, blocks: int = 40) -> None:
    figures: dict[tuple[bool, str], list[float]] = defaultdict(list)
    for seed in range(first_seed, first_seed + blocks):
        vineyard = Vineyard(_random_block(seed))
        for with_lines in (True, False):
            for name, value in _measure(vineyard, with_lines).items():
                figures[with_lines, name].append(float(value))
    for (with_lines, name), values in sorted(figures.items()):
        least, median, most = np.percentile(values, [0, 50, 100])
        print(
            f"{'row lines' if with_lines else 'track only'}, {name}: least {least:.2f}, "
            f"median {median:.2f}, most {most:.2f}, sum {sum(values):.0f}"
        )


def _random_block(seed: int) -> Scenario:
    rng, is_north = np.random.default_rng(seed), seed % 4 < 2
    return Scenario(
        seed=seed,
        rows=ROWS,
        row_length_m=rng.uniform(50, 100),
        row_spacing_m=rng.uniform(2.5, 3.4),
        row_bearing_deg=rng.uniform(0, 360),
        curve_radius_m=rng.uniform(60, 300) if seed % 3 == 0 else None,
        longitude=rng.uniform(-180, 180),
        latitude=rng.uniform(25, 52) * (1 if is_north else -1),
        date=datetime.date(2026, 9 if is_north else 3, 5),
        gnss="rtk",
        alleys=PATTERNS[seed % 2],
    )


def _measure(vineyard: Vineyard, with_lines: bool) -> dict[str, float]:
    scenario, rng = vineyard.scenario, vineyard.scenario.random("benchmark")
    alleys = PATTERNS[scenario.seed % 2]
    event = functools.partial(Event, pass_index=rng.integers(ROWS + 1), along_m=rng.uniform(15, 45))

    def windows_with(**changes: object) -> list[Window]:
        return map_drive(Drive(vineyard.driven_with(**changes)), with_lines)[1]

    drive, sbas_drive = Drive(vineyard), Drive(vineyard.driven_with(gnss="sbas"))
    mapper, plain = map_drive(drive, with_lines)
    sbas_mapper, sbas = map_drive(sbas_drive, with_lines)
    placed, sbas_placed = score_placement(drive, mapper), score_placement(sbas_drive, sbas_mapper)
    doubts = sum(bool(p.alley and p.alley.doubt and p.sweeps) for p in sbas_mapper.passes)
    is_misplaced = sbas_placed.frames_correct < 0.99 * sbas_placed.frames_used
    variations = {
        "a 30 s stop": windows_with(events=(event(stop_s=30),)),
        "reversing 10 m": windows_with(events=(event(reverse_m=10),)),
        "a second pass": windows_with(alleys=(*alleys, int(rng.integers(ROWS + 1)))),
    }
    return {
        "RTK, % of used frames on the right row and side": 100
        * placed.frames_correct
        / placed.frames_used,
        "RTK, frames used per 100 that face vines": 100
        * placed.frames_used
        / placed.frames_facing_vines,
        **{
            f"RTK, largest % change of a window from {name}": _largest_change_pct(plain, windows)
            for name, windows in variations.items()
        },
        "SBAS, % change of the block total": 100
        * abs(fruit_area_m2(sbas) / fruit_area_m2(plain) - 1),
        "SBAS, doubtful passes": doubts,
        "SBAS, block has a misplaced pass": is_misplaced,
        "SBAS, block has a misplaced pass and no doubt": is_misplaced and not doubts,
    }


def _largest_change_pct(before: list[Window], after: list[Window]) -> float:
    """A window that only one of them has counts as 100%."""
    old, new = ({w.window_id: w.fruit_area_m2_per_m or 0 for w in side} for side in (before, after))
    if old.keys() != new.keys():
        return 100.0
    return max(100 * abs(new[window_id] / area - 1) for window_id, area in old.items() if area)


if __name__ == "__main__":
    typer.run(main)
