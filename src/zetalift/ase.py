"""ASE calculators, in eV and Angstrom."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .checks import Allowances
from .correction import Corrector, Result
from .errors import UnsupportedInput, require
from .fitting import Integrals
from .models.model import ModelLike
from .molecule import Floats, Molecule
from .surrogate import predictor
from .units import BOHR, EV

require("ase", "ase")
from ase import Atoms  # noqa: E402
from ase.calculators.calculator import Calculator, all_changes  # noqa: E402

_WATCHED = ("charge", "spin", "multiplicity", "mult", "uhf")


def molecule_of(atoms: Atoms, charge: int | None = None) -> Molecule:
    """The charge comes from the argument, `atoms.info` or the initial charges, which must agree."""
    initial = atoms.get_initial_charges().sum()
    stated = {
        float(value) for value in (charge, atoms.info.get("charge"), round(initial, 1) or None) if value is not None
    }
    if len(stated) > 1:
        raise UnsupportedInput("charge", f"the calculator and the atoms state different charges: {sorted(stated)}")
    traits = {"periodic": "the atoms have periodic boundaries"} if atoms.pbc.any() else {}
    if atoms.get_initial_magnetic_moments().any() or atoms.info.get("uhf"):
        traits["open_shell"] = "the atoms have unpaired electrons"
    for key in ("spin", "multiplicity", "mult"):  # "spin" is 0 for a singlet in some programs and 1 in others
        if float(atoms.info.get(key, 1)) > 1:
            traits["open_shell"] = f"atoms.info has {key}={atoms.info[key]}"
    return Molecule.of(atoms.numbers, atoms.positions / BOHR, stated.pop() if stated else 0, traits)


class _Learned(Calculator):
    implemented_properties = ("energy", "free_energy", "energies", "forces")

    def __init__(self, **parameters: Any) -> None:
        self._known = set(parameters)
        super().__init__(**parameters)

    def _corrector(self, allow: Allowances) -> Corrector:
        raise NotImplementedError

    def set(self, **parameters: Any) -> dict[str, Any]:
        if unknown := set(parameters) - self._known:
            raise TypeError(f"unknown parameters: {', '.join(sorted(unknown))}")
        changed = super().set(**parameters)
        self.reset()
        self.corrector = self._corrector(
            Allowances(self.parameters["structure_check"], False, self.parameters["ignore_cell"])
        )
        return changed

    def todict(self, skip_default: bool = True) -> dict[str, Any]:
        return {**self.parameters, "model": self.corrector.model.identifier}

    def check_state(self, atoms: Atoms, tol: float = 1e-15) -> list[str]:
        changed = self.atoms is not None and any(self.atoms.info.get(key) != atoms.info.get(key) for key in _WATCHED)
        return [*super().check_state(atoms, tol), *["info"] * changed]

    def _step(self, atoms: Atoms, gradient: bool, hessian: bool = False) -> Result:
        molecule = molecule_of(atoms, self.parameters["charge"])
        return self.corrector.step(molecule, gradient, hessian, self.parameters.get("integrals", "fitted"))

    def calculate(
        self, atoms: Atoms = None, properties: Sequence[str] = ("energy",), system_changes: Sequence[str] = all_changes
    ) -> None:
        super().calculate(atoms, properties, system_changes)
        self.results: dict[str, Any] = {}
        self.result = result = self._step(self.atoms, "forces" in properties)
        energy = result.correction * EV
        self.results = {"energy": energy, "free_energy": energy, "energies": result.atomic * EV}
        if result.gradient is not None:
            self.results["forces"] = -result.gradient * (EV / BOHR)

    def get_hessian(self, atoms: Atoms = None) -> Floats:
        """[3 * atom, 3 * atom], in eV/Angstrom^2."""
        atoms = self.atoms if atoms is None else atoms
        hessian = np.asarray(self._step(atoms, True, True).hessian)
        return hessian.transpose(0, 2, 1, 3).reshape(3 * len(atoms), -1) * (EV / BOHR**2)


class Correction(_Learned):
    """The basis-set correction alone. Put it in a `SumCalculator` beside the calculator that runs `level`."""

    def __init__(
        self,
        level: str,
        charge: int | None = None,
        *,
        model: ModelLike = None,
        integrals: Integrals = "fitted",
        structure_check: bool = True,
        ignore_cell: bool = False,
    ) -> None:
        checks = {"structure_check": structure_check, "ignore_cell": ignore_cell}
        super().__init__(level=level, charge=charge, model=model, integrals=integrals, **checks)

    def _corrector(self, allow: Allowances) -> Corrector:
        return Corrector(self.parameters["level"], self.parameters["model"], allow)

    def get_uncertainty(self, atoms: Atoms = None) -> float:
        """One standard deviation of the energy, in eV."""
        self.get_potential_energy(atoms)
        return self.result.uncertainty * EV


class Surrogate(_Learned):
    """Total energies and forces with no SCF."""

    def __init__(
        self,
        charge: int | None = None,
        *,
        model: ModelLike = None,
        structure_check: bool = True,
        ignore_cell: bool = False,
    ) -> None:
        super().__init__(charge=charge, model=model, structure_check=structure_check, ignore_cell=ignore_cell)

    def _corrector(self, allow: Allowances) -> Corrector:
        return predictor(self.parameters["model"], allow)
