"""What a grower should look at in a block, and what to do about it."""

from __future__ import annotations

from typing import Any, Iterator

from vinescan.mapping import frames as reasons
from vinescan.perception import observation

NOTABLE_FRAME_SHARE = 0.03
LISTED_ROWS = 12
TOSSED_ADVICE = {
    observation.CORRUPT: ("were corrupt", "Check the camera's cable and the disk."),
    observation.SHOOT: ("had a shoot across the lens", "Trim or tuck shoots before the survey."),
    observation.BLUR: ("were blurred or hazy", "Wipe the lenses, and drive slower."),
    observation.TOO_DARK: ("were too dark", "If they faced a row, check the lights."),
    observation.GLARE: ("were dazzled", "Shorten the exposure."),
    reasons.UNUSABLE: ("were unusable", "Check the lenses and the lights."),
    reasons.NO_CAMERA_INFO: ("had no camera calibration", "Record the camera_info topics too."),
}


def attention(block: dict[str, Any], has_calibration: bool) -> Iterator[tuple[str, str]]:
    """Pairs of what is wrong and what to do, from a block of summary.json."""
    if block["tonnes"] is None:
        lack = (
            "The calibration does not cover this block" if has_calibration else "No calibration yet"
        )
        yield (
            f"{lack}, so no tonnes.",
            "Pick and weigh about 20 vines, and run vinescan calibrate. Its --sheet says which.",
        )
    if rows := block["missed_rows"]:
        meanwhile = " Until then, tonnes take them to be like the rest." * bool(block["tonnes"])
        yield f"Missed in whole or part: {_listed(rows)}.", f"Drive both sides again.{meanwhile}"
    if rows := block["one_sided_rows"]:
        yield (
            f"Seen from one side only: {_listed(rows)}.",
            "Drive the other side. Until then, it is taken to carry as much fruit.",
        )
    left_out = block["frames_left_out"]
    total = block["frames_used"] + sum(left_out.values())
    if (count := left_out[reasons.NO_FIX]) > NOTABLE_FRAME_SHARE * total / 3:
        yield (
            f"The GNSS fix was lost for {count} frames.",
            "Check the antenna and its view of the sky, and drive any grey stretch again.",
        )
    for reason, (fault, remedy) in TOSSED_ADVICE.items():
        if (count := left_out[reason]) > NOTABLE_FRAME_SHARE * total:
            yield f"{100 * count / total:.0f}% of the frames {fault}, and were tossed.", remedy
    if block["closure_pct"] is None:
        yield (
            "Closure was not measured: the berries were too small or too blurred.",
            "If you need it, drive slowly with the closure preset.",
        )
    if block["canopy_pct"] is None:
        yield (
            "Canopy was not measured: its band of height was out of view.",
            "Check each camera's height_m and tilt_deg, and canopy.band_m.",
        )


def _listed(rows: list[str]) -> str:
    more = f" and {len(rows) - LISTED_ROWS} more" * (len(rows) > LISTED_ROWS)
    return f"row{'s' * (len(rows) > 1)} {', '.join(rows[:LISTED_ROWS])}{more}"
