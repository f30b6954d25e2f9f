"""The berry network beside GrapeSAM, on the same clusters from the same boxes.

python -m benchmarks.grapesam DATA_FOLDER --model points.onnx
"""

from __future__ import annotations

import time
from pathlib import Path
from typing import List, Optional

import numpy as np
import typer

from vinescan.grapesam import GrapeSam
from vinescan.labels import read_set
from vinescan.labels.example import decode
from vinescan.perception.berries import closure_pct, read_cluster
from vinescan.perception.perceiver import Perceiver
from vinescan.scoring.figures import mean_of


def main(data: Path, model: Optional[List[Path]] = None, photos: int = 8) -> None:
    perceiver = Perceiver(stand_ins=model or ())
    reference, rows = GrapeSam(perceiver, "facebook/sam-vit-base"), []
    perceiver.warm_up()
    for example in read_set(data / "closure/val")[:photos]:
        assert example.boxes_px is not None
        assert example.filled
        assert example.masks
        assert example.masks[0]
        rgb, start_s = example.picture().rgb(), time.perf_counter()
        ours = read_cluster(perceiver.berry_network, rgb, example.boxes_px[0])
        if ours.withheld_reason:
            continue
        ours_pct, middle_s = closure_pct(ours.outline, ours.berry), time.perf_counter()
        (theirs,) = reference.read_clusters(rgb, example.boxes_px, [])
        times_s = middle_s - start_s, time.perf_counter() - middle_s
        true_pct = 100 * decode(example.filled).sum() / decode(example.masks[0]).sum()
        rows.append((*times_s, ours_pct, closure_pct(theirs.outline, theirs.berry), true_pct))
    ours_s, theirs_s, ours_pcts, theirs_pcts, true_pcts = np.array(rows).T
    print(f"each cluster: {1000 * ours_s.mean():.1f} ms against {theirs_s.mean():.1f} s,", end=" ")
    print(f"{theirs_s.sum() / ours_s.sum():.0f} times as fast")
    print("ours less GrapeSAM's, in points:", mean_of(ours_pcts - theirs_pcts))
    print(f"correlation: {np.corrcoef(ours_pcts, theirs_pcts)[0, 1]:.2f}")
    print("our error:", mean_of(np.abs(ours_pcts - true_pcts)))
    print("GrapeSAM's error:", mean_of(np.abs(theirs_pcts - true_pcts)))


if __name__ == "__main__":
    typer.run(main)
