"""Where to pick hand samples, so that few of them cover a block's range and its ground."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from vinescan.calibration.samples import BLUR_M, first_end
from vinescan.calibration.stretches import STRETCH, Weighed, means, middles, sides_seen
from vinescan.errors import VinescanError
from vinescan.survey.stored import Survey

MIDDLE_OF_STRATUM = (0.25, 0.75)


class Place(NamedTuple):
    """Without row lines, only the coordinates are filled in."""

    block: str
    row: str
    from_end: str
    vine: int | None
    vine_count: int
    vine_spacing_m: float
    longitude: float
    latitude: float
    fruit_against_mean_pct: int
    kg: None = None


def walking_sheet(survey: Survey, count: int, given_spacing_m: float | None) -> list[Place]:
    """For each block, one vine from each equal share of its vines, ranked by visible fruit."""
    fruit = {at: profile.cells("area_m2_per_m") for at, profile in survey.profiles.items()}
    places, is_named = [], bool(survey.settings.rows)
    for block in survey.blocks:
        if not (vine_spacing_m := given_spacing_m or survey.settings.block(block).vine_spacing_m):
            raise VinescanError(f"--sheet needs --vine-spacing, in metres: block {block} has none.")
        vines = np.array(
            [
                (at, start_m, start_m + vine_spacing_m, 0)
                for at, profile in survey.profiles.items()
                if profile.row.block == block
                # End vines are rarely like the rest.
                for start_m in np.arange(profile.edges_m[0], profile.edges_m[-1], vine_spacing_m)[
                    1:-1
                ]
            ],
            STRETCH,
        )
        sides = sides_seen(survey, vines)
        vines = vines[sides >= (2 if np.mean(sides == 2) > 0.8 else 1)] if len(vines) else vines
        if len(vines) < count:
            raise VinescanError(f"Block {block} has only {len(vines)} vines to pick {count} from.")
        amounts, points = means(survey, fruit, Weighed(vines, BLUR_M, "")), middles(survey, vines)
        chosen: list[int] = []
        for stratum in np.array_split(np.argsort(amounts, kind="stable"), count):
            first, last = np.multiply(MIDDLE_OF_STRATUM, len(stratum)).astype(int)
            typical = stratum[first : last + 1]
            clearance_m = np.abs(points[typical, None] - points[chosen]).min(axis=1, initial=np.inf)
            # The furthest would always be on the block's edge.
            chosen.append(typical[np.argsort(clearance_m, kind="stable")[len(typical) * 3 // 4]])
        for at in sorted(chosen):
            row = survey.rows[vines["row"][at]]
            number = round(vines["start_m"][at] / vine_spacing_m) + 1
            name, end, vine = (row.name, first_end(row), number) if is_named else ("", "", None)
            longitude, latitude = survey.plane.to_degrees(points[[at, at]])[0].round(7).tolist()
            share_pct = round(100 * amounts[at] / max(amounts.mean(), 1e-9))
            where = name, end, vine, 1, vine_spacing_m, longitude, latitude
            places.append(Place(block, *where, share_pct))
    return places
