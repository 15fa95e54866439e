"""The part of an error bar for atoms that lie near or beyond the network's cutoff.

Such pairs still feel the basis, through their dipoles and the tails of their functions. The network misses that, and
it does not cancel between conformers or in a loose complex.
"""

import numpy as np

from ..molecule import Floats, Molecule
from ..neighbours import pairs
from ..units import BOHR
from .network import Weights


def distant_pairs(w: Weights, molecule: Molecule) -> Floats:
    """[knot]: the pairs of heavy atoms, each shared between the two knots around its distance. Empty without knots."""
    knots = w.get("distant.knots", np.zeros(0))
    heavy = molecule.positions[molecule.numbers > 1] * BOHR
    if not len(knots) or len(heavy) < 2:
        return 0 * knots
    first, second = pairs(heavy, knots[-1])
    gaps = (heavy[first] - heavy[second])[first < second]
    place = np.interp(np.sqrt(np.einsum("px,px->p", gaps, gaps)), knots, np.arange(len(knots)))
    below = np.minimum(place.astype(int), len(knots) - 2)
    return np.bincount(below, below + 1 - place, len(knots)) + np.bincount(below + 1, place - below, len(knots))
