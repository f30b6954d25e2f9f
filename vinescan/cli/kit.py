"""`vinescan doctor`, `engines`, `recover` and `lights-off`."""

from pathlib import Path
from typing import List, Optional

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


def engines(
    frames: Optional[Path] = typer.Option(None, help="Your own: a bag, or a folder of images."),
    kit: Optional[Path] = console.KIT,
    models: Optional[List[Path]] = console.MODELS,
) -> None:
    """Build the TensorRT engines, check them against the CPU, and time every back end."""
    from vinescan.kit.engine_check import LIMITS, try_backends
    from vinescan.kit.trial_frames import own_frames, simulated_frames
    from vinescan.settings import Settings
    from vinescan.survey.options import Options

    settings = Options(kit, models=models or ()).applied_to(Settings()).kit
    workload = own_frames(frames) if frames else simulated_frames(settings, 30)
    print(
        f"{len(workload)} {'of your' if frames else 'simulated'} frames, from JPEG to observation:"
    )
    failed = False
    for trial in try_backends(workload, bool(frames), settings.models):
        if isinstance(trial, str):
            print(trial)
            continue
        speed = "{:.1f} ms a frame (99%: {:.1f}), {:.0f} frames/s on all cores"
        print(f"{trial.backend.value}: {speed.format(*trial.latency_ms, trial.frames_per_s)}")
        for name, value in trial.differences.items():
            verdict = "FAIL" if name in trial.faults else "ok"
            print(f"  {verdict:<5}{name}: {value:.2f}, of {LIMITS[name]:g} allowed", flush=True)
        if trial.backend is Backend.TENSORRT_INT8:
            print(f"The kit will use {'FP16' if trial.faults else 'INT8'}.")
        failed |= bool(trial.faults) and trial.backend is Backend.TENSORRT_FP16
    raise typer.Exit(int(failed))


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
