"""A finished survey's numbers: as stored, or weighed afresh without another replay."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from vinescan.errors import VinescanError
from vinescan.mapping.weight.weigher import Weigher
from vinescan.mapping.windows import Window, by_block
from vinescan.survey.options import Options
from vinescan.survey.stored import Survey, read_summary, read_windows
from vinescan.survey.tonnes import block_tonnes


class Results(NamedTuple):
    survey: Survey
    summary: dict[str, Any]
    windows: list[Window]


def read_results(folder: Path, calibration_file: Path | None = None) -> Results:
    survey, summary = Survey.read(folder), read_summary(folder)
    if not calibration_file:
        return Results(survey, summary, read_windows(folder))
    calibration = Options(calibration=calibration_file).applied_to(survey.settings).calibration
    assert calibration
    calibration.check_kit(survey.settings.kit, survey.settings.simulated)
    for scout in survey.scouts:
        calibration.check_scout(scout)
    weigher = Weigher(calibration, survey.store)
    weigher.check_date(survey.date)
    if weigher.needs_features or weigher.thumbnail_px:
        raise VinescanError("This calibration's estimator is a network. Give it to `replay`.")
    windows = survey.windows(weigher)
    tonnes = tonnes_of_blocks(survey, windows, weigher)
    summary["blocks"] = [{**block, **tonnes[block["block"]]} for block in summary["blocks"]]
    summary["settings"]["calibration"] = calibration.model_dump(mode="json")
    return Results(survey, summary, windows)


def tonnes_of_blocks(
    survey: Survey, windows: list[Window], weigher: Weigher
) -> dict[str, dict[str, Any]]:
    return {
        block: block_tonnes(own, survey.rows, survey.plane, weigher)
        for block, own in by_block(windows).items()
    }
