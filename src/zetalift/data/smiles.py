"""3D structures from SMILES, through RDKit."""

from typing import Any

import numpy as np

from ..elements import RADII
from ..errors import UnsupportedInput, require
from ..molecule import Floats, Molecule
from ..units import BOHR

MOST_ATOMS = 1000


def _parse(smiles: str) -> Any:
    chem = require("rdkit.Chem", "sample")
    with require("rdkit.rdBase", "sample").BlockLogs():
        mol = chem.MolFromSmiles(smiles) if len(smiles) < 10 * MOST_ATOMS else None
    if mol is None or not mol.GetNumAtoms():
        raise UnsupportedInput("format", f"{smiles[:80]!r} is not a valid SMILES")
    return mol


def canonical(smiles: str) -> str:
    """One spelling for a molecule, without stereochemistry, which serves as its group."""
    return require("rdkit.Chem", "sample").MolToSmiles(_parse(smiles), isomericSmiles=False)


def _conformer(mol: Any, rng: np.random.Generator, tries: int) -> Floats:
    """The lowest of several conformers under MMFF, in Angstrom."""
    tools = require("rdkit.Chem.AllChem", "sample")
    with require("rdkit.rdBase", "sample").BlockLogs():
        seed = int(rng.integers(1, 2**20))
        found = tools.EmbedMultipleConfs(mol, tries, randomSeed=seed) or tools.EmbedMultipleConfs(
            mol, 1, randomSeed=seed, useRandomCoords=True
        )
        if not found:
            raise UnsupportedInput("format", "RDKit found no 3D structure for this SMILES")
        energies = [energy for _, energy in tools.MMFFOptimizeMoleculeConfs(mol, maxIters=2000)]
    return mol.GetConformer(int(np.argmin(energies))).GetPositions()


def _dock(fixed: Floats, fixed_radii: Floats, free: Floats, radii: Floats, rng: np.random.Generator) -> Floats:
    """`free`, turned at random and slid in from a random side until it touches `fixed`."""
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    free = (free - free.mean(0)) @ (turn * np.linalg.det(turn)) + fixed.mean(0)
    direction = np.linalg.qr(rng.normal(size=(3, 1)))[0][:, 0]
    offsets = fixed[:, None] - free
    along = offsets @ direction
    depth = (fixed_radii[:, None] + radii + 1.5) ** 2 - (offsets**2).sum(-1) + along**2
    return free + direction * np.where(depth > 0, along + np.sqrt(abs(depth)), 0).max()


def from_smiles(smiles: str, rng: np.random.Generator | None = None, tries: int = 8) -> Molecule:
    """A 3D structure with its hydrogens. The molecules of a complex, `A.B`, are set in contact."""
    chem, rng = require("rdkit.Chem", "sample"), rng or np.random.default_rng(0)
    whole = chem.AddHs(_parse(smiles))
    if whole.GetNumAtoms() > MOST_ATOMS:
        raise UnsupportedInput("limit", f"the SMILES has more than {MOST_ATOMS} atoms")
    numbers, positions = np.zeros(0, np.intp), np.zeros((0, 3))
    for part in chem.GetMolFrags(whole, asMols=True):
        own, xyz = np.array([atom.GetAtomicNum() for atom in part.GetAtoms()]), _conformer(part, rng, tries)
        xyz = _dock(positions, RADII[numbers], xyz, RADII[own], rng) if len(numbers) else xyz
        numbers, positions = np.concatenate([numbers, own]), np.vstack([positions, xyz])
    radical = any(atom.GetNumRadicalElectrons() for atom in whole.GetAtoms())
    return Molecule(
        numbers,
        positions / BOHR,
        chem.GetFormalCharge(whole),
        {"open_shell": "the SMILES is a radical"} if radical else {},
    )
