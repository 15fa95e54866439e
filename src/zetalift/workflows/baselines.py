"""The classical treatments of basis-set error."""

from collections.abc import Sequence

import numpy as np

from ..errors import UnsupportedInput, require
from ..levels import Level
from ..molecule import Molecule

CARDINAL = {"sto-3g": 1, "cc-pvdz": 2, "cc-pvtz": 3, "cc-pvqz": 4, "cc-pv5z": 5, "cc-pv6z": 6}
_GCP_BASES = {"cc-pvdz": "ccpvdz", "def2-svp": "def2svp", "6-31g*-cart": "631gd", "def2-tzvp": "def2tzvp"}


def feller(energies: Sequence[float], first: int = 2, target: float = 5) -> float:
    """Fit E(X) = E(inf) + a exp(-b X) to three consecutive cardinal numbers from `first`, and give E(`target`)."""
    small, middle, large = energies
    if not small - middle > middle - large > 0:
        raise UnsupportedInput("extrapolation", "the three energies must fall in shrinking steps, smallest basis first")
    ratio = (large - middle) / (middle - small)
    return large + (large - middle) * ratio * (1 - ratio ** (target - first - 2)) / (1 - ratio)


def gcp(molecule: Molecule, level: Level) -> float:
    """Kruse and Grimme's geometrical counterpoise term, in Hartree."""
    if level.basis not in _GCP_BASES:  # the library would answer 0
        raise UnsupportedInput("level", f"gCP has no parameters for {level.basis}")
    model = require("dftd3.interface", "pyscf").GeometricCounterpoise(
        molecule.numbers,
        molecule.positions,
        method="hf" if level.method == "hf" else "b3lyp",
        basis=_GCP_BASES[level.basis],
    )
    return float(model.get_counterpoise(grad=False)["energy"])


def part_of(molecule: Molecule, atoms: Sequence[int], charge: int) -> Molecule:
    return Molecule(molecule.numbers[list(atoms)], molecule.positions[list(atoms)], charge)


def scf_energy(molecule: Molecule, level: Level, ghosts: Sequence[int] = ()) -> float:
    """A density-fitted SCF energy, with the level's dispersion term."""
    from ..pyscf.build import converge, mean_field, mole

    return converge(mean_field(mole(molecule, level.basis, ghosts), level))


def counterpoise(molecule: Molecule, level: Level, first: Sequence[int], first_charge: int = 0) -> float:
    """Boys and Bernardi's term, to add to an interaction energy: the fragments alone, less them in the whole basis."""
    second, level, term = np.setdiff1d(np.arange(len(molecule)), first).tolist(), level._replace(dispersion=None), 0.0
    for own, other, charge in ((first, second, first_charge), (second, first, molecule.charge - first_charge)):
        term += scf_energy(part_of(molecule, own, charge), level)
        term -= scf_energy(Molecule(molecule.numbers, molecule.positions, charge), level, other)
    return term
