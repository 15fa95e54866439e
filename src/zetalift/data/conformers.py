"""A conformer search: many MMFF minima, of which the lowest are relaxed with GFN2-xTB."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np

from ..checks.bonds import BONDED, contacts
from ..checks.traits import check_traits
from ..errors import UnsupportedInput
from ..molecule import Floats, Molecule
from ..units import EV, KCAL
from .relaxation import relax
from .smiles import check_stereochemistry, from_smiles, mmff_minima

MOST_ATOMS, MOST_COUNT = 300, 1000
_SAME_ENERGY = 0.1  # kcal/mol
_SAME_SHAPE = 0.1  # bohr, in the root mean square of the sorted distances
Ranked = tuple[float, Molecule]  # with its energy in kcal/mol


def _distinct(structures: Iterable[Ranked]) -> Iterator[Ranked]:
    """Lowest first, without repeats. Mirror images and renumberings count as repeats."""
    seen: list[tuple[float, Floats]] = []
    for energy, molecule in sorted(structures, key=lambda item: item[0]):
        shape = np.sort(np.linalg.norm(molecule.positions[:, None] - molecule.positions, axis=2), axis=None)
        seen = [item for item in seen if energy - item[0] < _SAME_ENERGY]
        if all(np.mean((shape - other) ** 2) > _SAME_SHAPE**2 for _, other in seen):
            seen.append((energy, shape))
            yield energy, molecule


def _bonds(molecule: Molecule) -> set[frozenset[int]]:
    return set(map(frozenset, zip(*contacts(molecule, BONDED)[:2], strict=True)))


def _relaxed(start: Molecule) -> Ranked | None:
    """None if it turns into another molecule."""
    molecule, atoms = relax(start)
    return (atoms.get_potential_energy() / EV * KCAL, molecule) if _bonds(molecule) == _bonds(start) else None


def search(
    smiles: str, count: int = 10, seed: int = 0, mapper: Callable[..., Iterable[Ranked | None]] = map
) -> list[Ranked]:
    """Up to `count` distinct structures, each with its GFN2-xTB energy above the first's. `mapper` relaxes them."""
    example = from_smiles(smiles, tries=1)
    check_traits(example.traits)
    if len(example) > MOST_ATOMS or count > MOST_COUNT:
        raise UnsupportedInput("limit", f"a search takes at most {MOST_ATOMS} atoms, and keeps at most {MOST_COUNT}")
    check_stereochemistry(smiles)
    minima = mmff_minima(smiles, np.random.default_rng(seed), max(5 * len(example), 10 * count))
    starts = [molecule for _, molecule in islice(_distinct(minima), 2 * count)]
    found = list(islice(_distinct(filter(None, mapper(_relaxed, starts))), count))
    if not found:
        raise UnsupportedInput(
            "unconverged", "every structure changed its bonds as it relaxed, as a zwitterion does in the gas phase"
        )
    return [(energy - found[0][0], molecule) for energy, molecule in found]
