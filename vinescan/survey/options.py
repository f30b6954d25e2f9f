"""The user's options laid over recorded settings, the same way in every shell."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

from vinescan.blocks import Ground, read_blocks
from vinescan.blocks.numbering import renumbered, with_numbering
from vinescan.errors import VinescanError
from vinescan.mapping.weight.estimators import BUILT_IN
from vinescan.settings import Calibration, Kit, Settings, read_yaml, validate


class Options(NamedTuple):
    kit: Path | None = None
    blocks: Path | None = None
    calibration: Path | None = None
    row_spacing_m: float | None = None
    models: Sequence[Path] = ()
    use_group: str | None = None  # of the calibration, for the blocks that it was not fitted on
    any_date: bool = False
    first_row: Mapping[str, str] = {}  # by block name; "" stands for all
    rows_from: Mapping[str, str] = {}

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
        ground = read_blocks(self.blocks) if self.blocks else Ground(recorded.blocks, recorded.rows)
        blocks = with_numbering(ground.blocks, first_row=self.first_row, rows_from=self.rows_from)
        return Settings(
            simulated=recorded.simulated,
            kit=validate(Kit, kit, "--row-spacing"),
            rows=renumbered(ground.rows, blocks),
            blocks=blocks,
            calibration=self._calibration(),
        )

    def _calibration(self) -> Calibration | None:
        if not self.calibration:
            if self.use_group or self.any_date:
                raise VinescanError("--use-group and --any-date need a --calibration.")
            return None
        values = read_yaml(Calibration, self.calibration).model_dump()
        if values["estimator"] not in BUILT_IN:
            values["estimator"] = str((self.calibration.parent / values["estimator"]).resolve())
        values["other_blocks_use"] = self.use_group or values["other_blocks_use"]
        values["any_date"] |= self.any_date
        return validate(Calibration, values, "--use-group")


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    changed = {
        key: _merged(base[key], value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }
    return {**base, **changed}
