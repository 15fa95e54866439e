"""The checks that rest on bonding patterns. They run once, on the first geometry of an optimisation or trajectory."""

from collections.abc import Collection
from itertools import combinations

import numpy as np

from ..elements import SYMBOLS, VALENCE
from ..errors import UnsupportedInput
from ..molecule import Molecule
from ..units import BOHR
from .bonds import Contacts, angle, bonded_neighbours, contacts
from .lewis import Lewis, Site, assign

_WAY_OUT = ". If the structure is as you mean it, pass --no-structure-check (structure_check=False)"
Neighbours = list[dict[int, float]]


def atom_name(molecule: Molecule, atom: int) -> str:
    return f"{SYMBOLS[molecule.numbers[atom]]}{atom + 1}"


def _names(molecule: Molecule, atoms: list[int]) -> str:
    return ", ".join(atom_name(molecule, atom) for atom in atoms[:5]) + (
        f" and {len(atoms) - 5} more" * (len(atoms) > 5)
    )


def check_unit(molecule: Molecule, close: Contacts) -> None:
    """Refuse coordinates that become ordinary bond lengths when read in another unit."""
    if len(molecule) < 2 or (len(close.ratio) and 0.65 < close.ratio[0] < 1.3):
        return
    for factor, mistake in ((BOHR, "bohr were read as Angstrom"), (1 / BOHR, "Angstrom were read as bohr"),
                            (10, "nanometres were read as Angstrom")):  # fmt: skip
        sample = Molecule(molecule.numbers[:2000], molecule.positions[:2000] * factor)
        scaled, nearest = contacts(sample), np.full(len(sample), np.inf)
        np.minimum.at(nearest, np.concatenate([scaled.first, scaled.second]), np.tile(scaled.ratio, 2))
        low = 0.93 if len(molecule) == 2 and factor < 1 else 0.74  # a diatomic may just be stretched
        if np.mean((nearest > low) & (nearest < 1.13)) >= 0.9:
            raise UnsupportedInput(
                "units", f"the bonds are {1 / factor:.2f} times their usual length, as if coordinates in {mistake}"
            )


def _check_depth(molecule: Molecule, neighbours: Neighbours, close: Contacts) -> None:
    if len(molecule) < 4:
        return
    centred = molecule.positions - molecule.positions.mean(0)
    if np.linalg.eigvalsh(centred.T @ centred)[0] > len(molecule) * 1e-4:
        return
    lengths = np.linalg.norm(centred[close.first] - centred[close.second], axis=1)[: len(molecule) - 1]
    with_hydrogen = ((molecule.numbers[close.first] == 1) | (molecule.numbers[close.second] == 1))[: len(lengths)]
    one_length = 0 < with_hydrogen.sum() < len(lengths) and np.ptp(lengths) < 0.003 * lengths.max()
    if one_length or any(len(bonded) > 3 and z < 17 for z, bonded in zip(molecule.numbers, neighbours, strict=True)):
        raise UnsupportedInput(
            "flat", f"this is a flat 2D drawing, not a 3D structure: generate 3D coordinates{_WAY_OUT}"
        )


def _bare_carbons(molecule: Molecule, neighbours: Neighbours) -> list[int]:
    """Carbons whose shape has room for a hydrogen, though multiple bonds could use up their valence on paper."""

    def bare(atom: int) -> bool:
        bonded = neighbours[atom]
        if len(bonded) < 2:
            return all(ratio > 0.9 for ratio in bonded.values())
        if len(bonded) == 2:
            return min(bonded.values()) > 0.88 and angle(molecule, min(bonded), atom, max(bonded)) < 135
        return (
            min(bonded.values()) > 0.97 and sum(angle(molecule, a, atom, b) for a, b in combinations(bonded, 2)) < 338
        )

    z = molecule.numbers
    found = {atom for atom in np.flatnonzero(z == 6).tolist() if len(neighbours[atom]) < 4 and bare(atom)}
    # A pyramidal or bent carbon on its own may be an ion, which the charge decides.
    return [atom for atom in sorted(found) if len(neighbours[atom]) < 2 or not found.isdisjoint(neighbours[atom])]


def _missing_hydrogens(molecule: Molecule, atoms: list[int]) -> UnsupportedInput:
    return UnsupportedInput(
        "missing_hydrogens", f"hydrogens seem to be missing, or bonds broken, at {_names(molecule, atoms)}{_WAY_OUT}"
    )


def _misfit(molecule: Molecule, sites: list[Site]) -> UnsupportedInput:
    carbons = [site.atom for site in sites if "carbocation" in site.groups.values()]
    if len(carbons) > 1 or len({site.atom for site in sites}) < len(sites):
        return _missing_hydrogens(molecule, sorted({site.atom for site in sites}))
    odd = (molecule.numbers.sum() - molecule.charge) % 2
    cause = f"charge {molecule.charge} " + (
        "leaves an odd number of electrons" if odd else "does not fit the structure"
    )
    if carbons:
        return UnsupportedInput(
            "open_shell" if odd else "charge",
            f"{cause}: {_names(molecule, carbons)} is a radical (open shells are not covered), an ion, "
            "or is missing a hydrogen",
        )
    names = sorted({next(iter(site.groups.values())) for site in sites})
    likely = sum(next(iter(site.groups)) for site in sites)
    return UnsupportedInput(
        "charge",
        f"{cause}{' (open shells are not covered)' * odd}. As a closed shell with all its hydrogens it has charge "
        f"{likely} ({', '.join(names) or 'no charged groups'}){_WAY_OUT * (not odd)}",
    )


def charged_groups(
    molecule: Molecule, close: Contacts | None = None, known: Collection[str] | None = None
) -> list[tuple[int, str]]:
    """Each charged group's atom and name. Raises unless some closed-shell reading fits, with only `known` groups."""
    close = close or contacts(molecule)
    neighbours = bonded_neighbours(molecule, close)
    _check_depth(molecule, neighbours, close)
    if not VALENCE.keys() >= set(molecule.numbers.tolist()):
        return []
    bare, refusals = _bare_carbons(molecule, neighbours), []
    if len(bare) > 8:
        raise _missing_hydrogens(molecule, bare)
    for sites, stretched in Lewis(molecule, neighbours).readings():
        groups = assign(molecule, sites)
        names = {name for _, name in groups or ()}
        if unexplained := [atom for atom in bare if stretched.isdisjoint([atom, *neighbours[atom]])]:
            refusals.append(_missing_hydrogens(molecule, unexplained))
        elif groups is None or {"carbocation", "carbanion"} <= names or any("bare atom" in name for name in names):
            refusals.append(_misfit(molecule, sites))
        elif unknown := [(atom, name) for atom, name in groups if known is not None and name not in known]:
            refusals.append(
                UnsupportedInput(
                    "charged_group",
                    f"the model was not trained on the charged group at {atom_name(molecule, unknown[0][0])}: "
                    f"{unknown[0][1]}. It knows: {', '.join(known or ['none'])}",
                )
            )
        else:
            return groups
    raise refusals[0]
