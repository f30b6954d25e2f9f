"""The user's options laid over recorded settings, the same way in every shell."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple, Sequence

from vinescan.blocks import read_row_lines
from vinescan.settings import Calibration, Kit, Settings, read_yaml, validate


class Options(NamedTuple):
    kit: Path | None = None
    blocks: Path | None = None
    calibration: Path | None = None
    row_spacing_m: float | None = None
    models: Sequence[Path] = ()

    def applied_to(self, recorded: Settings) -> Settings:
        """A kit file changes only the keys that it names. A calibration is never inherited.

        Nor are models: a bag names files that were on the kit.
        """
        kit = {**recorded.kit.model_dump(), "models": ()}
        if self.kit:
            kit = _merged(kit, read_yaml(Kit, self.kit).model_dump(exclude_unset=True))
            kit["models"] = [self.kit.parent / Path(path).expanduser() for path in kit["models"]]
        kit["models"] = [str(Path(path).absolute()) for path in self.models or kit["models"]]
        if self.row_spacing_m is not None:
            kit["row_spacing_m"] = self.row_spacing_m
        return Settings(
            simulated=recorded.simulated,
            kit=validate(Kit, kit, "--row-spacing"),
            rows=read_row_lines(self.blocks) if self.blocks else recorded.rows,
            calibration=read_yaml(Calibration, self.calibration) if self.calibration else None,
        )


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    changed = {
        key: _merged(base[key], value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }
    return {**base, **changed}
