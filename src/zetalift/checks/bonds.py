"""Which atoms of a geometry are bonded."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..elements import RADII
from ..molecule import Floats, Ints, Molecule
from ..neighbours import pairs
from ..units import BOHR

BONDED = 1.27  # times the sum of the covalent radii; looser for hydrogen
_ACROSS = 1.16  # beyond this, atoms only touch: across a four-membered ring, or two large ones across an angle
_MOST_BONDS = {1: 1, 6: 4, 7: 4, 8: 3, 9: 1}


class Contacts(NamedTuple):
    """Close pairs, each once, tightest first. `ratio` is the distance over the sum of the covalent radii."""

    first: Ints
    second: Ints
    ratio: Floats


def ratios(molecule: Molecule, first: Ints, second: Ints) -> Floats:
    z, apart = molecule.numbers, molecule.positions[first] - molecule.positions[second]
    return np.sqrt((apart * apart).sum(-1)) * BOHR / np.maximum(RADII[z[first]] + RADII[z[second]], 0.74)  # 0.74: H2


def contacts(molecule: Molecule, reach: float = 1.45) -> Contacts:
    """The pairs whose ratio is below `reach`."""
    first, second = pairs(molecule.positions, reach * max(2 * RADII[molecule.numbers].max(), 0.74) / BOHR)
    once = first < second
    first, second = first[once], second[once]
    ratio = ratios(molecule, first, second)
    order = ratio.argsort(kind="stable")[: np.count_nonzero(ratio < reach)]
    return Contacts(first[order], second[order], ratio[order])


def bonded_neighbours(molecule: Molecule, close: Contacts) -> list[dict[int, float]]:
    """Each atom's neighbours with their ratios. An overcrowded atom keeps its tightest bonds."""
    z = molecule.numbers.tolist()
    room = [_MOST_BONDS.get(number, 6) for number in z]
    neighbours: list[dict[int, float]] = [{} for _ in z]
    for i, j, ratio in zip(close.first.tolist(), close.second.tolist(), close.ratio.tolist(), strict=True):
        if ratio > _ACROSS and len(neighbours[i].keys() & neighbours[j].keys()) > (min(z[i], z[j]) < 10):
            continue
        if room[i] and room[j] and (ratio < BONDED or z[i] == 1 or z[j] == 1):
            neighbours[i][j] = neighbours[j][i] = ratio
            room[i] -= 1
            room[j] -= 1
    return neighbours


def angle(molecule: Molecule, a: int, centre: int, b: int) -> float:
    """In degrees."""
    u, v = molecule.positions[a] - molecule.positions[centre], molecule.positions[b] - molecule.positions[centre]
    return float(np.degrees(np.arccos(np.clip(u @ v / np.sqrt((u @ u) * (v @ v)), -1, 1))))


def _connected(neighbours: Sequence[Iterable[int]]) -> list[list[int]]:
    found, seen = [], set[int]()
    for start in range(len(neighbours)):
        if start not in seen:
            seen.add(start)
            part = [start]
            for atom in part:
                part += (new := [other for other in neighbours[atom] if other not in seen])
                seen.update(new)
            found.append(sorted(part))
    return found


def fragments(molecule: Molecule) -> list[list[int]]:
    """The atoms of each separate molecule, in order of their first atom."""
    return _connected(bonded_neighbours(molecule, contacts(molecule)))


def clusters(molecule: Molecule, gap: float) -> list[list[int]]:
    """The atoms of each part that is more than `gap` Angstrom from all the rest."""
    first, second = pairs(molecule.positions, gap / BOHR)
    ends = np.bincount(first, minlength=len(molecule)).cumsum()
    return _connected([near.tolist() for near in np.split(second[first.argsort()], ends[:-1])])
