"""The disease paper's metrics, with `unknown` counted as wrong."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from vinescan.arrays import Floats
from vinescan.labels.diseases import disease_of
from vinescan.labels.example import Example
from vinescan.leaf import DISEASES, UNKNOWN
from vinescan.leaf.diagnosis import Diagnoser
from vinescan.parallel import ordered_map
from vinescan.scoring.figures import Figure, bootstrap, mean_of, ratio_of


def score_leaves(diagnoser: Diagnoser, examples: Sequence[Example]) -> dict[str, Figure]:
    truth = [disease_of(example) for example in examples]
    found = ordered_map(lambda example: diagnoser.diagnose(example.picture()).disease, examples)
    return leaf_figures(np.array(list(found)), np.array(truth))


def leaf_figures(found: Floats, truth: Floats) -> dict[str, Figure]:
    is_found, is_true = (names[:, None] == np.array(DISEASES) for names in (found, truth))
    doubled_hits, sizes = 2 * (is_found & is_true), is_found.astype(int) + is_true

    def weighted_f1(at: Floats) -> float:
        f1 = doubled_hits[at].sum(axis=0) / np.maximum(sizes[at].sum(axis=0), 1)
        return float(f1 @ is_true[at].mean(axis=0))

    return {
        "leaf_weighted_f1": bootstrap(weighted_f1, len(truth)),
        **{
            f"{disease}_f1": ratio_of(doubled_hits[:, at], sizes[:, at])
            for at, disease in enumerate(DISEASES)
            if is_true[:, at].any()
        },
        "leaves_unknown": mean_of(found == UNKNOWN),
    }
