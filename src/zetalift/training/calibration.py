"""Error bars: many last layers on one body, scaled on validation frames."""

from collections.abc import Sequence

import numpy as np

from ..data.frames import Frame
from ..models.model import Model
from ..molecule import Floats
from .residuals import pooled_features, residuals

_RIDGE = 1e-4  # relative to the features' mean square
_PRIOR_FRAMES = 30  # a level with few validation frames leans on the others in its basis


def posterior_spread(model: Model, frames: Sequence[Frame], weights: Floats) -> Floats:
    """Deviations of the head, [feature, draw], with zero mean and the covariance of a Bayesian linear fit.

    Their effect grows along the directions in feature space that the training frames left empty.
    """
    pooled = pooled_features(model, frames)[:, 0]
    design = pooled[:, used := pooled.any(0)]
    variances = np.array([len(frame.molecule) for frame in frames], float)
    for _ in range(2):  # an unusual frame is taken as noisier, so that one of its kind does not vouch for the rest
        rows = design * np.sqrt(weights / variances * variances.mean())[:, None]
        values, vectors = np.linalg.eigh(rows.T @ rows)
        root = vectors / np.sqrt(values + _RIDGE * np.median(np.sum(rows**2, axis=0)))
        variances = np.sum((design @ root) ** 2, axis=1)
    draws = np.random.default_rng(0).normal(size=(len(values) + 1, len(values)))
    spread = np.zeros((pooled.shape[1], len(draws)))
    spread[used] = root @ np.linalg.qr(draws - draws.mean(0))[0].T * np.sqrt(len(draws))
    return spread.astype(np.float32).astype(float)


def charge_head(model: Model, frames: Sequence[Frame]) -> Floats:
    """[feature + atomic number]: the linear fit that reads a frame's total charge from its geometry alone."""
    design = pooled_features(model, frames)[:, 0]
    design[:, model.network.features] = 0
    charges = np.array([frame.molecule.charge for frame in frames])
    weighted = design.T / [len(frame.molecule) ** 2 for frame in frames]  # or small ions such as Cl- would be misread
    return np.linalg.solve(weighted @ design + 1e-4 * np.eye(design.shape[1]), weighted @ charges)


def _factor(ratios: Sequence[float]) -> float:
    """The scale that best puts 70% of the errors within one sigma and 95% within two."""
    one, two = np.quantile(ratios, [0.7, 0.95])
    return float(np.sqrt(one * two / 2))


def calibrated_sigma(model: Model, frames: Sequence[Frame], scale: Floats) -> Floats:
    """Each column's factor for the raw spread. `scale` is the size of each column's values."""
    model.sigma = scale
    ratios: dict[str, list[float]] = {}
    for residual in residuals(model, frames):
        for key in ("", residual.level.split("/")[1], residual.level):
            ratios.setdefault(key, []).append(abs(residual.error) / max(residual.sigma, 1e-12))
    factors = []
    for level in model.columns:
        factor = _factor(ratios[""])
        for own in (ratios[key] for key in (level.split("/")[1], level) if key in ratios):
            factor = (len(own) * _factor(own) + _PRIOR_FRAMES * factor) / (len(own) + _PRIOR_FRAMES)
        factors.append(factor)
    return scale * factors
