"""The one place that decides what is refused."""

from dataclasses import dataclass

import numpy as np

from ..elements import SYMBOLS
from ..errors import UnsupportedInput
from ..levels import Level
from ..models.model import Model
from ..models.network import LocalNetwork
from ..molecule import Molecule
from ..units import BOHR
from .bonds import Contacts, contacts
from .structure import atom_name, charged_groups, check_unit
from .traits import check_traits

MOST_ATOMS = 200_000
MOST_ATOMS_ALL_PAIRS = 1_000  # for a network with no cutoff
MOST_HESSIAN_ATOMS = 600
_OVERLAP = 0.5  # times the sum of the covalent radii
_DISSOCIATED_OVERLAP = 0.01  # a surrogate has a wall, and answers for any atoms that do not coincide


@dataclass(frozen=True)
class Allowances:
    """What the user has waived."""

    structure_check: bool = True
    gas_phase_correction: bool = False
    ignore_cell: bool = False


def check_level(model: Model, level: Level) -> None:
    if level.name not in model.levels:
        methods, bases = (sorted({name.split("/")[k] for name in model.levels}) for k in (0, 1))
        cause = f"the basis {level.basis}" if level.basis not in bases else f"the level {level.name}"
        if level.basis.endswith("-cart") and level.basis not in bases:
            cause += " (Cartesian d functions)"
        raise UnsupportedInput(
            "level",
            f"the model {model.name} was not trained on {cause}. Its methods are {', '.join(methods)}, and its bases "
            f"{', '.join(bases)}; `zetalift models` lists the levels",
        )


def check_size(model: Model, atoms: int, hessian: bool = False) -> None:
    limit = MOST_ATOMS if isinstance(model.network, LocalNetwork) else MOST_ATOMS_ALL_PAIRS
    limit = min(limit, MOST_HESSIAN_ATOMS) if hessian else limit
    if atoms > limit:
        raise UnsupportedInput("limit", f"{atoms} atoms are over the limit of {limit}{' for a Hessian' * hessian}")


def _check_atoms(model: Model, molecule: Molecule) -> None:
    present = set(molecule.numbers.tolist())
    if 0 in present:
        check_traits({"ghost_atoms": "an atom has atomic number 0"})
    if unknown := sorted(present.difference(model.elements)):
        raise UnsupportedInput(
            "element",
            f"the model {model.name} was not trained on {', '.join(SYMBOLS[z] for z in unknown)}. "
            f"Its elements are {', '.join(SYMBOLS[z] for z in model.elements)}",
        )
    if not np.abs(molecule.positions).max() < 1e9:
        atom = int(np.flatnonzero(~(np.abs(molecule.positions) < 1e9).all(1))[0])
        raise UnsupportedInput("not_finite", f"a coordinate of {atom_name(molecule, atom)} is NaN or infinite")
    if len(molecule) > 256:  # so many atoms in one spot would make the search for neighbours quadratic
        crowd = np.unique((molecule.positions // 6).astype(np.int64) @ [1 << 40, 1 << 20, 1], return_counts=True)[
            1
        ].max()
        if crowd > 64:
            raise UnsupportedInput("overlap", f"{crowd} atoms overlap within 3 Angstrom: are the coordinates in nm?")


def _faulty_though_torn(molecule: Molecule, close: Contacts) -> bool:
    """Whether a neutral structure shows something that broken bonds would not explain."""
    try:
        return any(name == "ammonium" for _, name in charged_groups(molecule, close))  # a zwitterion or a salt
    except UnsupportedInput as refusal:
        stripped = refusal.code == "missing_hydrogens" and 1 not in molecule.numbers and len(molecule) > 2
        return stripped or (refusal.code == "flat" and len(molecule) > 5)


def check_molecule(model: Model, molecule: Molecule, allow: Allowances, dissociated: bool = False) -> None:
    """Raise `UnsupportedInput` unless the model covers the molecule. `dissociated` permits any broken bonds."""
    check_traits(molecule.traits, allow.gas_phase_correction, allow.ignore_cell)
    check_size(model, len(molecule))
    _check_atoms(model, molecule)
    close = contacts(molecule, 1.45 if allow.structure_check else _OVERLAP)
    if allow.structure_check and not (dissociated and len(molecule) == 2):
        check_unit(molecule, close)
    if len(close.ratio) and close.ratio[0] < (_DISSOCIATED_OVERLAP if dissociated else _OVERLAP):
        a, b = close.first[0], close.second[0]
        distance = np.linalg.norm(molecule.positions[a] - molecule.positions[b]) * BOHR
        raise UnsupportedInput(
            "overlap", f"{atom_name(molecule, a)} and {atom_name(molecule, b)} overlap: {distance:.3f} Angstrom apart"
        )
    if allow.structure_check and (molecule.charge or not dissociated or _faulty_though_torn(molecule, close)):
        charged_groups(molecule, close, model.groups)
    if (molecule.numbers.sum() - molecule.charge) % 2:
        check_traits({"open_shell": f"charge {molecule.charge} leaves an odd number of electrons"})
