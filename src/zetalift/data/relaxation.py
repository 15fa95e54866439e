"""Relaxes a structure in ASE, with GFN2-xTB or a PySCF level."""

from dataclasses import replace
from typing import Any

from ..errors import UnsupportedInput, require
from ..levels import parse_level
from ..molecule import Floats, Molecule
from ..units import BOHR, EV
from .xtb import single_point

require("ase", "sample")
from ase import Atoms  # noqa: E402
from ase.calculators.calculator import Calculator  # noqa: E402
from ase.optimize import LBFGS  # noqa: E402


class _Engine(Calculator):
    implemented_properties = ("energy", "forces")

    def __init__(self, molecule: Molecule, name: str) -> None:
        super().__init__()
        self.molecule, self.level = molecule, None if name.lower() in ("gfn2-xtb", "xtb") else parse_level(name, False)
        self.guess: Any = None

    def _gradient(self, molecule: Molecule) -> tuple[float, Floats]:
        if self.level is None:
            try:
                self.guess = single_point(molecule, self.guess)
            except RuntimeError as error:
                raise UnsupportedInput("unconverged", f"GFN2-xTB failed: {error}") from error
            return float(self.guess["energy"]), self.guess["gradient"]
        from ..pyscf.build import converge, mean_field, mole

        mf = mean_field(mole(molecule, self.level.basis), self.level, grid=2)
        energy, self.guess = converge(mf, self.guess), mf.make_rdm1()
        return energy, mf.nuc_grad_method().kernel()

    def calculate(self, atoms: Atoms, *args: Any) -> None:
        super().calculate(atoms, *args)
        energy, gradient = self._gradient(replace(self.molecule, positions=atoms.positions / BOHR))
        self.results = {"energy": energy * EV, "forces": -gradient * (EV / BOHR)}


def relax(molecule: Molecule, engine: str = "gfn2-xtb") -> tuple[Molecule, Atoms]:
    """The relaxed structure, and the same as ASE's atoms, with the engine attached."""
    atoms = Atoms(molecule.numbers, molecule.positions * BOHR, calculator=_Engine(molecule, engine))
    LBFGS(atoms, logfile=None).run(fmax=0.02, steps=300)
    return replace(molecule, positions=atoms.positions / BOHR), atoms
