"""Fitting a few parameters. SciPy's solver takes longer to import than a small job takes to run."""

from collections.abc import Callable

import numpy as np

from workers.engine.algorithms.spectrum.spectrum import Floats

_MAX_STEPS = 25
_SETTLED = 2e-3
"""A step that gains less than this share of the squared residuals is the last."""
_NUDGE = 1e-5


def least_squares(residuals: Callable[[Floats], Floats], guesses: Floats, low: Floats, high: Floats) -> Floats:
    """Levenberg-Marquardt within bounds, from each row of `guesses` at once.

    `residuals` turns its argument's last axis from parameters into residuals.
    """
    identity = np.eye(guesses.shape[1])
    nudges = np.vstack([np.zeros(len(identity)), _NUDGE * identity])[:, None]
    best, around = guesses, residuals(guesses + nudges)
    damping, moving = np.full(len(best), 1e-3), np.ones(len(best), np.bool_)
    for _ in range(_MAX_STEPS):
        slopes = (around[1:] - around[0]).swapaxes(0, 1) / _NUDGE
        downhill = -(slopes * around[0, :, None]).sum(axis=2)
        is_free = np.where(downhill > 0, best < high, best > low)  # not pressed against a bound
        slopes *= is_free[..., None]
        curvature = slopes @ slopes.swapaxes(1, 2) + damping[:, None, None] * identity
        tried = (best + np.linalg.solve(curvature, (downhill * is_free)[..., None])[..., 0]).clip(low, high)
        found = residuals(tried + nudges)
        gain = 1 - (found[0] ** 2).sum(axis=1) / (around[0] ** 2).sum(axis=1)
        better = moving & (gain > 0)
        best, around = np.where(better[:, None], tried, best), np.where(better[:, None], found, around)
        damping *= np.where(better, 0.2, 10)
        moving &= np.abs(gain) > _SETTLED
        if not moving.any():
            break
    return best
