"""Energies and gradients of one geometry at many levels, sharing what they have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pyscf import dft, lib, scf

from ..errors import UnsupportedInput
from ..levels import Level
from ..molecule import Floats, Molecule
from .build import converge, mean_field, mole

_CACHE_BYTES = 1.5e9


class _CachedGrid(dft.numint.NumInt):
    """Keeps the basis functions' values on a grid, which PySCF would compute again in every iteration."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: dict[tuple[int, int], list[tuple[Any, ...]]] = {}

    def block_loop(self, mol: Any, grids: Any, nao: Any = None, deriv: int = 0, *args: Any, **options: Any) -> Any:
        key, blocks = (grids.weights.size, deriv), super().block_loop(mol, grids, nao, deriv, *args, **options)
        if deriv > 1 or 32 * mol.nao * grids.weights.size > _CACHE_BYTES:
            return blocks
        if key not in self.blocks:
            self.blocks[key] = [(values.copy("K"), *rest) for values, *rest in blocks]
        return iter(self.blocks[key])


def _projected(source: Any, mol: Any) -> Any:
    """The density of another SCF's occupied orbitals in this basis."""
    orbitals = source.mo_coeff[:, source.mo_occ > 0]
    if source.mol is not mol:
        if source.mol.cart != mol.cart:
            return None
        orbitals = scf.addons.project_mo_nr2nr(source.mol, orbitals, mol)
        values, vectors = np.linalg.eigh(orbitals.T @ mol.intor("int1e_ovlp") @ orbitals)
        orbitals = orbitals @ vectors / np.sqrt(values)
    return lib.tag_array(2 * orbitals @ orbitals.T, mo_coeff=orbitals, mo_occ=np.full(orbitals.shape[1], 2.0))


def _grid(mol: Any, level: int) -> Any:
    grids = dft.Grids(mol)
    grids.level = level
    return grids.build(with_non0tab=True)


def label(molecule: Molecule, levels: Sequence[Level], grid: int = 3) -> dict[str, tuple[float, Floats] | None]:
    """Each level's energy and gradient, or None if its SCF did not converge. Smaller bases seed the larger."""
    mols = {basis: mole(molecule, basis) for basis in {level.basis for level in levels}}
    labels: dict[str, tuple[float, Floats] | None] = {}
    latest: dict[str, Any] = {}
    for basis, mol in sorted(mols.items(), key=lambda item: (item[1].nao, item[0])):
        fitting, numint, grids, neighbour = None, _CachedGrid(), list[Any](), None
        for level in (level for level in levels if level.basis == basis):
            mf = mean_field(mol, level, grid)
            mf.with_df = fitting = fitting or mf.with_df
            source = latest.get(level.method) or neighbour
            guess = _projected(source, mol) if source else None
            if level.method != "hf":
                grids = grids or [_grid(mol, 0), _grid(mol, grid)]
                mf._numint, mf.grids, mf.small_rho_cutoff = numint, grids[0], 0
                mf.run(guess, conv_tol=1e-3, conv_tol_grad=3e-3, conv_check=False)  # most of the way, on a tiny grid
                mf.grids, guess = grids[1], mf.make_rdm1()
            mf.conv_tol, mf.conv_tol_grad, mf.conv_check = 1e-5, 3e-4, False
            try:
                energy = converge(mf, guess)
            except UnsupportedInput:
                labels[level.name] = None
                continue
            labels[level.name], neighbour = (energy, mf.nuc_grad_method().kernel()), mf
            if basis != "sto-3g":  # a minimal basis is a worse guess than free atoms
                latest[level.method] = mf
    return labels
