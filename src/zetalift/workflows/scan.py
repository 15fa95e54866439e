"""Interaction curves: one fragment of a complex moves, and both stay rigid."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..checks.bonds import fragments
from ..checks.structure import charged_groups
from ..correction import Corrector
from ..errors import UnsupportedInput
from ..molecule import Molecule
from .baselines import counterpoise, part_of, scf_energy

STANDARD_SCALES = (0.9, 0.95, 1.0, 1.05, 1.1, 1.25, 1.5, 2.0)


class Point(NamedTuple):
    """Interaction energies in Hartree."""

    scale: float
    distance: float  # bohr, between the two atoms that were closest at the start
    raw: float
    counterpoise: float | None
    lifted: float
    uncertainty: float


def halves(molecule: Molecule, moved: Sequence[int] | None = None) -> tuple[list[int], list[int]]:
    """The atoms that stay and those that move, which by default are the last separate molecule's."""
    parts = fragments(molecule)
    moving = set(parts[-1] if moved is None else moved)
    if not moving <= set(range(len(molecule))) or not 0 < len(moving) < len(molecule):
        raise UnsupportedInput("scan", "a scan needs a complex, with some of its atoms to move and some to stay")
    if any(0 < len(moving.intersection(part)) < len(part) for part in parts):
        raise UnsupportedInput("scan", "the fragment must be made of whole molecules, or moving it would break a bond")
    return sorted(set(range(len(molecule))) - moving), sorted(moving)


def separated(molecule: Molecule, moving: Sequence[int], scale: float) -> tuple[Molecule, float]:
    """The complex with its closest contact stretched along itself by `scale`, and that contact's new length."""
    gaps = (molecule.positions[list(moving), None] - np.delete(molecule.positions, list(moving), axis=0)).reshape(-1, 3)
    lengths = np.linalg.norm(gaps, axis=1)
    tied = lengths < lengths.min() + 0.05  # in a symmetric complex, equal contacts set the direction together
    direction = gaps[tied].mean(0) if np.linalg.norm(gaps[tied].mean(0)) > 0.5 else gaps[lengths.argmin()]
    positions = molecule.positions.copy()
    positions[list(moving)] += (scale - 1) * direction
    length = float(np.linalg.norm(gaps[lengths.argmin()] + (scale - 1) * direction))
    return Molecule(molecule.numbers, positions, molecule.charge, molecule.traits), length


def _charge_of(part: Molecule) -> int:
    for charge in (0, -1, 1, -2, 2):
        try:
            charged_groups(Molecule(part.numbers, part.positions, charge))
            return charge
        except UnsupportedInput:
            continue
    raise UnsupportedInput("charge", "the moving fragment's charge is unclear: pass --fragment-charge")


def scan(
    molecule: Molecule,
    corrector: Corrector,
    moved: Sequence[int] | None = None,
    moved_charge: int | None = None,
    scales: Sequence[float] = STANDARD_SCALES,
    with_counterpoise: bool = True,
) -> Iterator[Point]:
    corrector.check(molecule)
    (fixed, moving), level = halves(molecule, moved), corrector.level
    corrector.check(separated(molecule, moving, max(scales))[0])  # an ion pair may be pulled out of contact
    charge = _charge_of(part_of(molecule, moving, 0)) if moved_charge is None else moved_charge
    parts = part_of(molecule, fixed, molecule.charge - charge), part_of(molecule, moving, charge)
    apart = sum(corrector.step(part).members for part in parts)
    alone = [scf_energy(part, level) for part in parts]
    corrector.check_step(molecule)
    for scale in scales:
        geometry, distance = separated(molecule, moving, scale)
        members = corrector.step(geometry).members - apart
        raw = scf_energy(geometry, level) - sum(alone)
        corrected = raw + counterpoise(geometry, level, moving, charge) if with_counterpoise else None
        yield Point(scale, distance, raw, corrected, raw + float(members.mean()), float(members.std()))
