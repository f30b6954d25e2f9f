"""Which processes make up the kit, and how a night begins."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from vinescan.errors import VinescanError
from vinescan.kit.night import Night
from vinescan.settings import Settings
from vinescan.survey.options import Options

RESPAWN_DELAY_S = 1.0


class Process(NamedTuple):
    name: str
    executable: str
    parameters: dict[str, str]


def start_night(options: Options, simulated: bool = False, scenario: Path | None = None) -> Night:
    if simulated:
        from vinescan.simulation.devices import start_simulated_night

        return start_simulated_night(options, scenario)
    if options.kit is None:
        raise VinescanError("Give kit:=my_kit.yaml, or sim:=true to run on the simulator.")
    return Night.start(options.applied_to(Settings()))


def processes(night: Night, backend: str = "auto") -> list[Process]:
    shared = {"night": str(night.folder)}
    plain = ["recorder", "gnss", "monitor"]
    plain += ["lights"] * bool(night.kit.lights.outputs) + ["simulator"] * night.settings.simulated
    return [
        *(Process(name, name, shared) for name in plain),
        *(Process(n, n, {**shared, "backend": backend}) for n in ("mapper", "perception")),
        *(
            Process(f"{side}_camera", "camera", {**shared, "side": side})
            for side in night.kit.fitted_sides
        ),
    ]
