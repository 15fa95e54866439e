"""Refits the heads of thinly labelled levels, by a linear fit to all their energies and forces.

Gradient descent seldom draws such a level's forces, and ties its head to one parent alone. Here it is a free blend
of all better-known levels, plus a small head of its own.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.frames import Frame
from ..elements import ROWS
from ..models import engine
from ..models.model import Model
from ..molecule import Floats, Ints, Molecule

_STEP = 1e-6  # bohr
_RIDGE = 1.0  # relative to the mean squared gradient of the features; chosen by cross-validation
_CONSTANTS_RIDGE, _BLEND_RIDGE = 1e-4, 2e-6  # both are all but free
_ENERGY_WEIGHT = 3.0  # in 1/bohr, over the root of the number of atoms
_QUIETEST = 0.5  # no frame is trusted more than one with this share of the median squared residual


def design(model: Model, molecule: Molecule) -> Floats:
    """[1 + 3 x atom, feature + atomic number]: what a column multiplies to give an energy, and then its gradient."""
    steps = np.eye(molecule.positions.size + 1)[:, 1:].reshape(-1, len(molecule), 3) * _STEP
    batches = engine.batches(replace(molecule, positions=molecule.positions + step) for step in steps)
    pooled = np.array([own.pooled[0] for batch in batches for own in engine.evaluate(model, batch, model.columns[0])])
    return np.vstack([pooled[0], (pooled[1:] - pooled[0]) / _STEP])


def _labels(frame: Frame, level: str, reference: str) -> Floats:
    """[1 + 3 x atom]: the energy and gradient at `reference` less those at `level`, or NaN."""
    if not {level, reference} <= frame.gradients.keys():
        return np.full(frame.molecule.positions.size + 1, np.nan)
    energy = frame.energies[reference] - frame.energies[level]
    return np.append(energy, frame.gradients[reference] - frame.gradients[level])


def _fit(rows: Floats, values: Floats, owner: Ints, ridge: Floats) -> Floats:
    """A ridge fit, and again with less weight on the frames that it missed. `owner` is each row's frame."""
    _, owner, counts = np.unique(owner, return_inverse=True, return_counts=True)
    weighted = rows.T
    for _ in range(2):
        solution = np.linalg.solve(weighted @ rows + np.diag(ridge), weighted @ values)
        missed = np.bincount(owner, (values - rows @ solution) ** 2) / counts
        weighted = rows.T / np.maximum(missed / np.median(missed), _QUIETEST)[owner]
    return np.asarray(solution, float)


def refitted_columns(
    model: Model, frames: Sequence[Frame], known: Sequence[str], thin: Sequence[str], basis: str = "lean-5z"
) -> Floats:
    """[feature + atomic number, column]: the model's heads and constants, with those of the `thin` levels fitted anew.

    What is fitted is a level's distance from its method's `basis`. Each thin level draws on the `known` ones and on the
    thin ones before it. Their labels stand in the fit where a frame has them, so the network's own error drops out.
    """
    pairs = [(level, f"{level.split('/')[0]}/{basis}") for level in (*known, *thin)]
    frames = [frame for frame in frames if frame.gradients.keys() & set(thin)]
    sizes = np.array([len(frame.molecule) for frame in frames])
    owner = np.repeat(np.arange(len(frames)), 1 + 3 * sizes)
    is_energy = np.diff(owner, prepend=-1) > 0
    weights = np.where(is_energy, _ENERGY_WEIGHT / np.sqrt(sizes[owner]), 1)[:, None]
    rows = weights * np.vstack([design(model, frame.molecule) for frame in frames])
    labels = weights * np.hstack([[_labels(frame, *pair) for pair in pairs] for frame in frames]).T

    columns = model.heads()[0]
    own, reference = ([model.columns.index(pair[side]) for pair in pairs] for side in (0, 1))
    heads = columns[:, own] - columns[:, reference]
    head_ridge = _RIDGE * np.square(rows[~is_energy]).sum(1).mean()
    for k in range(len(known), len(pairs)):
        used = ~np.isnan(labels[:, k])
        ridge = np.repeat([head_ridge, _CONSTANTS_RIDGE, _BLEND_RIDGE], [model.network.features, ROWS, k])
        earlier = np.where(np.isnan(labels[used, :k]), rows[used] @ heads[:, :k], labels[used, :k])
        solution = _fit(np.hstack([rows[used], earlier]), labels[used, k], owner[used], ridge)
        heads[:, k] = solution[: len(heads)] + heads[:, :k] @ solution[len(heads) :]
        columns[:, own[k]] = heads[:, k] + columns[:, reference[k]]
    return columns
