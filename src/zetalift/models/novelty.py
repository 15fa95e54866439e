"""The part of an error bar that grows with an atom's distance from those of the training data.

Landmarks stand for the training atoms, in a projection of the last layer's features. Each atom adds a vector whose
length follows its distance to the nearest, and whose direction turns with its features. So the vectors of like atoms
add up in a total and cancel in a reaction.
"""

import numpy as np

from ..molecule import Floats, Ints
from .network import Weights

_POWER = 0.8  # of the squared distance; fitted to validation errors, and stored models rely on it
_ROWS_AT_ONCE = 256


def nearest(points: Floats, landmarks: Floats) -> tuple[Ints, Floats]:
    """Each point's nearest landmark, and its squared distance."""
    half_norms = 0.5 * np.einsum("kd,kd->k", landmarks, landmarks)
    starts = range(0, len(points), _ROWS_AT_ONCE)
    index = np.concatenate([(points[k : k + _ROWS_AT_ONCE] @ landmarks.T - half_norms).argmax(1) for k in starts])
    return index, np.square(points - landmarks[index]).sum(1)


def novelty(w: Weights, features: Floats) -> Floats:
    """[atom, 2 x frequency], and no columns for a network without landmarks."""
    if "novelty.landmarks" not in w:
        return features[:, :0]
    points = features @ w["novelty.axes"]
    angles, length = points @ w["novelty.frequencies"], nearest(points, w["novelty.landmarks"])[1] ** _POWER
    return np.hstack([np.cos(angles), np.sin(angles)]) * length[:, None]
