"""The closure paper's asymptotic regression, with intervals."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from vinescan.arrays import Floats

MIN_DATES = 4  # one more than the curve's parameters, or nothing could check it
MIN_RISE_PCT = 2.0
LEVEL_SHARE = 0.95  # of the asymptote, at which the paper's table counts it as reached
RATES_PER_WEEK = np.geomspace(0.02, 6, 1200)
DRAWS = 1000


class NoCurveError(ValueError):
    """The series cannot support a curve; the message says why."""


class Curves(NamedTuple):
    """The fit, then its plausible neighbours. Closure is A - (A - I) exp(-rate x weeks)."""

    asymptote_pct: Floats
    intercept_pct: Floats
    rate_per_week: Floats

    def closure_pct(self, weeks: Floats) -> Floats:
        """With a row for each curve."""
        asymptote, intercept, rate = (values[:, None] for values in self)
        return np.asarray(asymptote - (asymptote - intercept) * np.exp(-rate * weeks))

    def weeks_to(self, closure_pct: Floats | float) -> Floats:
        """Infinite for a curve that never gets there; negative if it was there before week 0."""
        rise, short = self.asymptote_pct - self.intercept_pct, self.asymptote_pct - closure_pct
        with np.errstate(all="ignore"):
            weeks = np.log(rise / short) / self.rate_per_week
        return np.where((short > 0) & (rise > 0), weeks, np.inf)

    def weeks_to_asymptote(self) -> Floats:
        return np.maximum(self.weeks_to(LEVEL_SHARE * self.asymptote_pct), 0)


def fit_curves(weeks: Floats, closures_pct: Floats, errors_pct: Floats) -> Curves:
    """Intervals come from refitting noisy copies, as scattered as the dates or their errors are."""
    if len(weeks) < MIN_DATES:
        raise NoCurveError(f"A curve needs at least {MIN_DATES} dates, and there are {len(weeks)}.")
    fitted_pct = _least_squares(weeks, closures_pct[None]).closure_pct(weeks)[0]
    rng, spare = np.random.default_rng(0), len(weeks) - 3
    variances = ((closures_pct - fitted_pct) ** 2).sum() / rng.chisquare(spare, (DRAWS, 1))
    noise = np.sqrt(np.maximum(variances, errors_pct**2)) * rng.normal(size=(DRAWS, len(weeks)))
    curves = _least_squares(weeks, np.vstack([closures_pct, fitted_pct + noise]))
    rises_pct = np.diff(curves.closure_pct(weeks[[0, -1]]))[:, 0]
    if rises_pct[0] < MIN_RISE_PCT or np.percentile(rises_pct, 2.5) <= 0:
        raise NoCurveError("Closure does not rise by more than its scatter, so there is no curve.")
    return curves


def estimate(values: Floats) -> tuple[float, float, float]:
    """The fit's value, and the ends of its 95% interval."""
    low, high = np.percentile(values, [2.5, 97.5], method="nearest").tolist()
    return float(values[0]), min(low, float(values[0])), max(high, float(values[0]))


def _least_squares(weeks: Floats, series_pct: Floats) -> Curves:
    """At a given rate the fit is linear, so trying every rate needs no starting guess."""
    decay = np.exp(-RATES_PER_WEEK[:, None] * (weeks - weeks[0]))
    centred = decay - decay.mean(axis=1, keepdims=True)
    rise = -(series_pct @ centred.T) / (centred**2).sum(axis=1)
    asymptote = np.minimum(series_pct.mean(axis=1, keepdims=True) + rise * decay.mean(axis=1), 100)
    rise = (asymptote * decay.sum(axis=1) - series_pct @ decay.T) / (decay**2).sum(axis=1)
    # The squared error, less the series' own sum of squares.
    error = len(weeks) * asymptote**2 - 2 * asymptote * series_pct.sum(axis=1, keepdims=True)
    best = (error - rise**2 * (decay**2).sum(axis=1)).argmin(axis=1)
    asymptote, rise = (values[np.arange(len(best)), best] for values in (asymptote, rise))
    rate = RATES_PER_WEEK[best]
    return Curves(asymptote, asymptote - rise * np.exp(np.minimum(rate * weeks[0], 50)), rate)
