"""How well `vinescan monitor` finds the lag of a simulated harvester.

python -m benchmarks.lag
"""

import tempfile
from pathlib import Path

import numpy as np
import typer

from vinescan.errors import VinescanError
from vinescan.monitor import clean_monitor_file
from vinescan.outputs import write_csv
from vinescan.simulation import harvester
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.vineyard import Vineyard


def main(first_seed: int = 700, blocks: int = 20) -> None:
    errors_s = []
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "harvest.csv"), Path(folder, "clean.csv")
        for seed in range(first_seed, first_seed + blocks):
            rng = np.random.default_rng(seed)
            scenario = Scenario(seed=seed, rows=8, row_length_m=rng.uniform(40, 120))
            lag_s = int(rng.integers(3, 14))
            write_csv(source, harvester.COLUMNS, harvester.harvest(Vineyard(scenario), lag_s))
            try:
                errors_s.append(clean_monitor_file(source, out, overwrite=True)["lag_s"] - lag_s)
            except VinescanError as error:
                print(error)
    print(f"Found in {len(errors_s)} of {blocks} simulated blocks; errors in s: {sorted(errors_s)}")


if __name__ == "__main__":
    typer.run(main)
