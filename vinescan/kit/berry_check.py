"""Whether a camera will resolve berries of a given size, worked out before the drive."""

from __future__ import annotations

from vinescan.geodesy import LocalPlane
from vinescan.health import ERROR, OK, WARN, Status
from vinescan.mapping.rows import given_rows
from vinescan.optics import Intrinsics
from vinescan.perception.berries import MAX_SMEAR_BERRIES, MIN_BERRY_PX
from vinescan.settings import Settings

FRUIT_SET_BERRY_MM = 4.0


def berry_status(settings: Settings, side: str, berry_mm: float, speed_m_s: float) -> Status:
    kit, name = settings.kit, f"{side} berries"
    spacing_m = kit.row_spacing_m
    if settings.rows:
        plane = LocalPlane(*settings.rows[0].longitude_latitude[0])
        spacing_m = max(row.spacing_m for row in given_rows(settings.rows, plane, spacing_m))
    if spacing_m is None or (range_m := kit.range_m(side, spacing_m)) <= 0:
        return Status(name, WARN, "Not checked: the range to the fruit is unknown.")
    optics = Intrinsics.from_field_of_view(*kit.capture.size_px, kit.camera(side).field_of_view_deg)
    max_range_m = berry_mm / 1000 * optics.focal_x_px / MIN_BERRY_PX
    max_speed_m_s = MAX_SMEAR_BERRIES * berry_mm * 1000 / kit.capture.locked[0]
    width_px = MIN_BERRY_PX * max_range_m / range_m
    seen = f"{berry_mm:g} mm is {width_px:.1f} px at {range_m:.2f} m"
    advice = []
    if range_m > max_range_m:
        advice.append(f"Bring the camera within {max_range_m:.2f} m of the fruit.")
    if speed_m_s > max_speed_m_s:
        advice.append(f"Stay under {max_speed_m_s:.1f} m/s.")
    if not advice:
        limits = f"up to {max_range_m:.2f} m and {max_speed_m_s:.1f} m/s"
        return Status(name, OK, f"{seen}, and resolves {limits}")
    advice += ["Or set capture.preset to closure."] * (kit.capture.preset != "closure")
    return Status(name, ERROR, f"{seen}, and will not resolve. {' '.join(advice)}")
