"""The files of a survey folder."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Iterator, Sequence

from vinescan.arrays import Records
from vinescan.mapping.accounting import frame_fates
from vinescan.mapping.frames import REASONS
from vinescan.mapping.inputs import Snapshot
from vinescan.mapping.mapper import Mapper
from vinescan.mapping.windows import Window
from vinescan.outputs import write_csv
from vinescan.report.survey import REPORT_FILE, render_report
from vinescan.settings import SIDES
from vinescan.survey.stored import ROWS_FILE, Survey
from vinescan.survey.summary import summarise_survey

SURVEY_FILES = ("summary.json", "bag", "windows.csv", "frames.csv", REPORT_FILE, ROWS_FILE)
FRAME_COLUMNS = (
    "camera",
    "stamp_ns",
    "alerts",
    "left_out",
    "window_id",
    "block",
    "row",
    "row_face",
    "station_m",
    "range_m",
    "fruit_area_m2_per_m",
    "clusters_per_m",
)


def write_survey(
    folder: Path,
    mapper: Mapper,
    windows: list[Window],
    origin: dict[str, Any],
    problems: list[str],
    snapshots: Sequence[Snapshot] = (),
    units: str = "metric",
) -> dict[str, Any]:
    fates = {side: frame_fates(mapper, side) for side in SIDES}
    summary = {**summarise_survey(mapper, windows, fates.values()), **origin, "problems": problems}
    write_csv(folder / "windows.csv", Window._fields, windows)
    write_csv(folder / "frames.csv", FRAME_COLUMNS, _frame_rows(mapper, fates))
    survey = Survey.of(mapper)
    survey.write(folder, windows)
    (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    (folder / REPORT_FILE).write_bytes(render_report(survey, summary, windows, snapshots, units))
    return summary


def _frame_rows(mapper: Mapper, fates: dict[str, Records]) -> Iterator[list[object]]:
    for side, records in fates.items():
        alerts = [""] * len(records)
        for _, alert in sorted(mapper.alerts.items()):
            if alert.needs_redrive and alert.side in ("", side):
                span = records["stamp_ns"].searchsorted([alert.start_ns, alert.stamp_ns])
                for index in range(*span):
                    alerts[index] = f"{alerts[index]}; {alert.kind}".lstrip("; ")
        for record, raised in zip(records, alerts):
            stamp_ns, reason, _, row_index, window, face, *numbers = record.item()
            cells: list[object] = [side, stamp_ns, raised, REASONS[reason]]
            if not reason:
                mapped = mapper.rows[row_index]
                cells += [
                    mapped.division.ids[window],
                    mapped.row.block,
                    mapped.row.name,
                    SIDES[face],
                ]
                cells += [round(number, 5) for number in numbers]
            yield cells + [None] * (len(FRAME_COLUMNS) - len(cells))
