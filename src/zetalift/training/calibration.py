"""Error bars: many last layers on one body, and terms for what those miss, scaled on validation frames."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from ..data.frames import Frame
from ..models.model import Model, rounded
from ..models.network import Weights
from ..models.novelty import nearest, novelty
from ..molecule import Floats
from .residuals import pooled_features, residuals, values_of
from .targets import robust_fit

_RIDGE = 1e-4  # relative to the features' mean square
_AXES, _LANDMARKS, _FREQUENCIES = 32, 1536, 32
_REACH = 0.5  # over which the errors of two atoms lose their correlation, in typical distances to a landmark
_NOVELTY_SHARE = 2.0  # its part of a typical error bar, over the linear fit's
_DISTANT_SHARE = 0.5  # the most that one distant pair adds, over the same
_FIELD_SHARE = 12.0  # the same for a charge of 1 e and a distant atom
_TRANSFER_SHARE = 190.0  # and for two such charges
_MISREAD_SHARE = 60.0  # what a charge misread by 1 e adds, over the same
_READING_NOISE = 0.01  # in e, for one atom
_KNOTS = np.linspace(0.6, 2, 15)  # in cutoffs
_CHARGE_KNOTS = np.array([0.8, 1.6, 2.4, 3.2])
_PRIOR_FRAMES = 30  # a level with few validation frames leans on the others in its basis


def _posterior_root(pooled: Floats, sizes: Floats, weights: Floats) -> Floats:
    """[feature + atomic number, direction]: a root of the covariance of a Bayesian linear fit.

    It is large along the directions in feature space that the training frames left empty.
    """
    design, variances = pooled[:, used := pooled.any(0)], sizes
    for _ in range(2):  # an unusual frame is taken as noisier, so that one of its kind does not vouch for the rest
        rows = design * np.sqrt(weights / variances * variances.mean())[:, None]
        values, vectors = np.linalg.eigh(rows.T @ rows)
        root = vectors / np.sqrt(values + _RIDGE * np.median(np.sum(rows**2, axis=0)))
        variances = np.sum((design @ root) ** 2, axis=1)
    return np.eye(pooled.shape[1])[:, used] @ root


def _landmarks(features: Floats, rng: np.random.Generator) -> Weights:
    """What `novelty` needs, from the features of training atoms."""
    variances, axes = np.linalg.eigh(np.cov(features.T))
    axes = (axes / np.maximum(variances, 1e-6 * variances[-1]) ** 0.25)[:, -_AXES:]  # half whitened
    points, step = features @ axes, min(_LANDMARKS // 4, len(features) // 32 + 1)
    seeds = points[rng.integers(len(points), size=step)]
    for _ in range(3):  # by distance, so that rare kinds of atom get their own
        odds = np.sqrt(nearest(points, seeds)[1]) + 1e-12
        seeds = np.vstack([seeds, rng.choice(points, step, p=odds / odds.sum())])
    _, owner, counts = np.unique(nearest(points, seeds)[0], return_inverse=True, return_counts=True)
    landmarks = np.column_stack([np.bincount(owner, along) / counts for along in points.T])
    reach = _REACH * np.sqrt(nearest(points, landmarks)[1].mean()) + 1e-12
    frequencies = rng.normal(size=(axes.shape[1], _FREQUENCIES)) / reach
    return {"novelty.axes": axes, "novelty.landmarks": landmarks, "novelty.frequencies": frequencies}


def _distant_root() -> Floats:
    """[knot, direction]: a random pair potential that vanishes at both ends, and is largest near the cutoff.

    Neighbouring knots have opposite signs, as dipoles do, so that the many pairs of a large system mostly cancel.
    """
    place = np.linspace(0, 1, len(_KNOTS))
    window = np.sqrt(place) * (1 - place) ** 2
    return window[:, None] / window.max() * np.diff(np.eye(len(_KNOTS))) / np.sqrt(2)


def add_error_bar(model: Model, frames: Sequence[Frame], weights: Floats) -> None:
    """Give a single network its spread, from training frames. Its parts are independent."""
    rng, found = np.random.default_rng(0), list(values_of(model, frames))
    pooled, sizes = np.array([values.pooled[0] for values in found]), np.array([len(f.molecule) for f in frames])
    root = _posterior_root(pooled, sizes.astype(float), weights)
    if not model.network.has_own_head:
        features = np.concatenate([values.features for values in found])
        model.members[0] |= {name: rounded(value) for name, value in _landmarks(features, rng).items()}
        unseen = np.add.reduceat(novelty(model.members[0], features), sizes.cumsum() - sizes)
        linear, local = (np.median(np.linalg.norm(part, axis=1)) for part in (pooled @ root, unseen))
        model.members[0]["distant.knots"] = rounded(_KNOTS * model.network.cutoff)
        distant = _DISTANT_SHARE * _distant_root()
        if (reading := model.members[0].get("charge_head")) is not None:
            misreading = reading - np.eye(len(reading))[model.network.features]  # less the charge as given
            root = np.column_stack([root, linear * _MISREAD_SHARE * misreading])
            model.members[0]["distant.charge_knots"] = rounded(_CHARGE_KNOTS * model.network.cutoff)
            plateau = np.array([[0], [1], [1], [0]])
            distant = block_diag(distant, _FIELD_SHARE * _distant_root(), _TRANSFER_SHARE * plateau)
        novel = np.eye(unseen.shape[1]) * _NOVELTY_SHARE / (local or 1)
        root = block_diag(root, linear * novel, linear * distant)
    draws = rng.normal(size=(root.shape[1] + 1, root.shape[1]))
    model.spread = rounded(root @ np.linalg.qr(draws - draws.mean(0))[0].T * np.sqrt(len(draws)))


def charge_head(model: Model, frames: Sequence[Frame]) -> Floats:
    """[feature + atomic number]: the linear fit that reads a frame's total charge from its geometry alone.

    The few ions that cannot be read must not pull it, or the noise that they add would pass for a misread charge.
    """
    design = pooled_features(model, frames)[:, 0]
    design[:, model.network.features] = 0
    charges = np.array([frame.molecule.charge for frame in frames])
    root = np.sqrt([len(frame.molecule) for frame in frames])
    return robust_fit(design / root[:, None], charges / root, np.full(design.shape[1], 1e-4), _READING_NOISE)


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
