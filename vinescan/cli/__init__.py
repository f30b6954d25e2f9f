"""The `vinescan` command. Each command imports its own libraries, so that all start quickly."""

import io
import logging
import sys

import typer

from vinescan.cli import (
    harvest,
    images,
    kit,
    leaves,
    logs,
    maps,
    models,
    season,
    simulation,
    surveys,
    yields,
)
from vinescan.errors import VinescanError
from vinescan.threads import keep_libraries_to_one_thread

app = typer.Typer(
    help="Vineyard yield and cluster closure from a tractor's cameras.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # drawing boxes would take most of the time of --help
    context_settings={"max_content_width": 100},
    pretty_exceptions_enable=False,
)
app.command()(simulation.demo)
app.command()(simulation.simulate)
app.command("import")(surveys.import_)
app.command()(surveys.replay)
app.command()(images.analyze)
app.command()(leaves.leaf)
app.command()(harvest.monitor)
app.command()(yields.calibrate)
app.command()(yields.evaluate)
app.command()(maps.report)
app.command()(maps.export)
app.command()(season.season)
app.command()(models.train)
app.command()(models.score)
app.command()(models.prelabel)
app.command()(logs.gnss)
app.command()(kit.doctor)
app.command()(kit.engines)
app.command()(kit.recover)
app.command()(kit.lights_off)


def main() -> None:
    keep_libraries_to_one_thread()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a block's name may not fit the terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="Warning: %(message)s")
    try:
        app(prog_name="vinescan")
    except VinescanError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.strerror or error}" + f": {error.filename}" * bool(error.filename))
