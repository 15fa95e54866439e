"""PySCF objects for a level, set up as the labelled data were."""

from collections.abc import Collection
from functools import cache
from typing import Any

from pyscf import dft, gto, scf

from ..elements import SYMBOLS
from ..errors import UnsupportedInput
from ..levels import Level
from ..molecule import Molecule

_LEAN = ("5qt", "55qq", "555q")  # the cc-pVXZ set of each angular momentum, for H, the second row, and heavier atoms


def functional(method: str) -> str:
    """A name that means the same however PySCF is configured."""
    return "b3lypg" if method == "b3lyp" else method


def fitting_basis(basis: str) -> str:
    if basis == "lean-5z":
        return "cc-pvtz-jkfit"
    if "cc-pv" in basis:
        return f"{basis.removesuffix('-cart')}-jkfit"
    return "cc-pvdz-jkfit" if basis.startswith("6-31g") else "def2-universal-jkfit"


@cache
def shells(basis: str, z: int) -> list[Any]:
    """One element's shells, in PySCF's format."""
    try:
        if basis == "lean-5z":
            sets = _LEAN[0 if z < 3 else 1 if z < 11 else 2]
            return [
                shell for momentum, x in enumerate(sets) for shell in shells(f"cc-pv{x}z", z) if shell[0] == momentum
            ]
        return gto.basis.load(basis.removesuffix("-cart").removesuffix("-sph"), SYMBOLS[z])
    except (gto.basis.BasisNotFoundError, KeyError, FileNotFoundError):
        raise UnsupportedInput("level", f"PySCF has no basis {basis} for {SYMBOLS[z]}") from None


def mole(molecule: Molecule, basis: str, ghosts: Collection[int] = ()) -> gto.Mole:
    names = [("ghost-" if k in ghosts else "") + SYMBOLS[z] for k, z in enumerate(molecule.numbers)]
    return gto.M(
        atom=list(zip(names, molecule.positions.tolist(), strict=True)),
        unit="Bohr",
        charge=molecule.charge,
        basis={name: shells(basis, int(z)) for name, z in zip(names, molecule.numbers, strict=True)},
        cart=basis.endswith("-cart"),
        verbose=0,
    )


def mean_field(mol: gto.Mole, level: Level, grid: int = 3) -> Any:
    """A density-fitted closed-shell SCF, with the level's dispersion term."""
    if level.method == "hf":
        mf = scf.RHF(mol)
    else:
        try:
            dft.libxc.parse_xc(functional(level.method))
        except (KeyError, ValueError, NotImplementedError):
            raise UnsupportedInput("level", f"PySCF has no functional {level.method}") from None
        mf = dft.RKS(mol, xc=functional(level.method))
        mf.grids.level = grid
    if level.dispersion:
        mf.disp = f"{level.dispersion}:{'b3lyp' if level.method == 'b3lyp5' else level.method}"
    mf.chkfile = None
    return mf.density_fit(auxbasis=fitting_basis(level.basis))


def converge(mf: Any, guess: Any = None) -> float:
    """Run the SCF, with second-order steps if the ordinary ones stall."""
    mf.kernel(guess)
    if not mf.converged:
        second = mf.newton().run(mf.mo_coeff, mf.mo_occ, max_cycle=30)
        if second.converged:
            mf.kernel(second.make_rdm1())
    if not mf.converged:
        raise UnsupportedInput("unconverged", "the SCF did not converge")
    return float(mf.e_tot)
