"""`vinescan doctor`, `recover` and `lights-off`."""

from pathlib import Path
from typing import Optional

import typer

from vinescan.cli import console
from vinescan.engines import Backend


def doctor(
    kit: Optional[Path] = console.KIT,
    blocks: Optional[Path] = console.BLOCKS,
    calibration: Optional[Path] = console.CALIBRATION,
    speed: float = typer.Option(3.3, min=0, help="The planned speed in m/s, for the blur check."),
    berry_mm: Optional[float] = typer.Option(
        None, min=1, max=40, help="Check that berries this wide will resolve, for closure."
    ),
    backend: Backend = console.BACKEND,
) -> None:
    """Check the kit before a drive. Stop the kit first: this opens its devices."""
    from vinescan.health import ERROR
    from vinescan.kit.doctor import examine
    from vinescan.survey.options import Options

    worst = 0
    for status in examine(Options(kit, blocks, calibration), speed, backend, berry_mm=berry_mm):
        print(
            f"{('ok', 'warn', 'FAIL')[status.level]:<5}{status.name}: {status.message}", flush=True
        )
        worst = max(worst, status.level)
    raise typer.Exit(int(worst >= ERROR))


def recover(
    bag: Path = typer.Argument(..., help="A bag, or a night's folder of bags."),
    out: Optional[Path] = typer.Option(None, help="By default, BAG_recovered beside it."),
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Copy what can be read of a cut-off bag into a whole one, for other ROS tools."""
    from vinescan.bags import recover as core

    out = out or bag.resolve().with_name(f"{bag.resolve().stem}_recovered")
    with console.progress_bar("Recovering") as on_progress:
        result = core.recover(bag, out, overwrite, on_progress)
    for problem in result.problems:
        print(problem)
    print(
        f"Wrote {result.messages} messages ({result.duration_s:.1f} s) to {out}; "
        f"{result.unread_bytes} bytes could not be read."
    )


def lights_off(kit: Path = typer.Option(..., help="The kit.yaml that names the outputs.")) -> None:
    """Switch the lights and the buzzer off."""
    from vinescan.kit.switches import switch_all_off
    from vinescan.settings import Kit, read_yaml

    switch_all_off(read_yaml(Kit, kit).lights)
