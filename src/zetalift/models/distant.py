"""The parts of an error bar for atoms that lie near or beyond the network's cutoff.

Such pairs still feel the basis, through their dipoles and the tails of their functions. The network misses that, and
it does not cancel between conformers or in a loose complex. A charge makes it larger, and in DFT two distant charges
trade part of an electron, by an amount that depends on the basis.
"""

import numpy as np

from ..molecule import Floats, Molecule
from ..neighbours import pairs
from ..units import BOHR
from .network import Weights

_NEUTRAL = 0.12  # e; nearly all atoms of uncharged groups read less. Stored models rely on it


def _on_knots(knots: Floats, positions: Floats, left: Floats, right: Floats) -> Floats:
    """[knot]: left[i] * right[j] for all ordered pairs, each shared between the two knots around its distance."""
    if not left.any():
        return 0 * knots
    used = np.flatnonzero((left != 0) | (right != 0))
    first, second = (used[side] for side in pairs(positions[used], knots[-1]))
    gaps, weights = positions[first] - positions[second], left[first] * right[second]
    place = np.interp(np.sqrt(np.einsum("px,px->p", gaps, gaps)), knots, np.arange(len(knots)))
    below = np.minimum(place.astype(int), len(knots) - 2)
    upper = weights * (place - below)
    return np.bincount(below, weights - upper, len(knots)) + np.bincount(below + 1, upper, len(knots))


def atomic_charges(w: Weights, molecule: Molecule, features: Floats) -> Floats:
    """[atom]: each atom's part in the charge that the network reads, less what a neutral group would show."""
    head, size = w["charge_head"], features.shape[1]
    read = features @ head[:size] + head[size + molecule.numbers]
    return read - read.clip(-_NEUTRAL, _NEUTRAL)


def distant_pairs(w: Weights, molecule: Molecule, features: Floats) -> Floats:
    """The pairs of two heavy atoms, of a charge and a heavy atom, and of two charges, as far as `w` has their knots."""
    if "distant.knots" not in w:
        return np.zeros(0)
    positions, heavy = molecule.positions * BOHR, (molecule.numbers > 1) * 1.0
    sums = [(w["distant.knots"], heavy, heavy / 2)]
    if "distant.charge_knots" in w:
        charges = atomic_charges(w, molecule, features)
        sums += [(w["distant.knots"], charges, heavy), (w["distant.charge_knots"], charges, charges / 2)]
    return np.concatenate([_on_knots(knots, positions, left, right) for knots, left, right in sums])
