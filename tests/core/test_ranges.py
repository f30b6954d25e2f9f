import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinescan.calibration.errors import measure_errors
from vinescan.mapping.weight.ranges import block_margin, mismatch, window_margin
from vinescan.settings.calibration import Errors
from vinescan.survey.stored import Survey


def test_a_window_seen_from_one_side_or_in_part_gets_a_wider_range():
    lengths_m, seen_m, sides = np.full(3, 5.0), np.array([5, 5, 2]), np.array([2, 1, 2])
    whole, one_sided, partly_seen = window_margin(Errors(), lengths_m, seen_m, sides)
    assert whole == pytest.approx(1.645 * (0.1**2 + 0.2**2 + 0.25**2 / 5) ** 0.5)
    assert min(one_sided, partly_seen) > 1.2 * whole
    assert block_margin(Errors(), 1, 0) > 2 * block_margin(Errors(), 0, 0)


@given(st.integers(0, 10**6))
def test_the_mismatch_of_two_means_is_the_sum_over_all_pairs(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 100, (45, 2)) @ [1, 1j]
    shares = np.append(np.full(5, 1 / 5), np.full(40, -1 / 40))
    exact = shares @ np.exp(-0.5 * (np.abs(points[:, None] - points) / 10) ** 2) @ shares
    found = mismatch(points[:5], np.ones(5), points[5:], np.ones(40), 10)
    assert found == pytest.approx(exact, rel=0.15)


def test_samples_from_one_corner_say_less_of_a_block_than_scattered_ones(leafy):
    profiles = list(Survey.read(leafy / "survey").profiles.values())
    residuals = np.random.default_rng(0).normal(0, 0.25, 20)

    def scale_pct(length_m):
        points = np.concatenate([p.row.line.at(np.linspace(1, length_m, 5)) for p in profiles])
        return measure_errors(residuals, points, np.full(20, 1.5), profiles).scale_pct

    assert scale_pct(8) > 1.3 * scale_pct(58)
