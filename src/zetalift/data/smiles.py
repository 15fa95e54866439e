"""3D structures from SMILES, through RDKit."""

from collections.abc import Sequence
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


def check_stereochemistry(smiles: str) -> None:
    """Refuse a SMILES that fits several diastereomers. Mirror images have one energy, so they may stay open."""
    chem, tools = require("rdkit.Chem", "sample"), require("rdkit.Chem.rdEnumerateStereoisomers", "sample")
    options, found = tools.StereoEnumerationOptions(), set()
    options.tryEmbedding, options.maxIsomers = True, 3
    with require("rdkit.rdBase", "sample").BlockLogs():
        for isomer in map(chem.MolToSmiles, iter(tools.StereoisomerEnumerator(_parse(smiles), options).next, None)):
            found.add(min(isomer, chem.CanonSmiles(isomer.replace("@", "@@").replace("@@@@", "@"))))
    if len(found) > 1:
        raise UnsupportedInput(
            "stereochemistry", f"the SMILES fits several diastereomers, such as {' and '.join(sorted(found)[:2])}"
        )


def _suits_mmff(mol: Any) -> bool:
    """MMFF lacks some molecules, and gives the multiple bonds of others, such as CO2 and N2, a single bond's length."""
    mol = require("rdkit.Chem", "sample").Mol(mol)  # typing the atoms alters a molecule
    if (table := require("rdkit.Chem.AllChem", "sample").MMFFGetMoleculeProperties(mol)) is None:
        return False
    ends = [(bond.GetBeginAtom(), bond.GetEndAtom()) for bond in mol.GetBonds() if bond.GetBondTypeAsDouble() >= 2]
    return all(
        table.GetMMFFBondStretchParams(mol, a.GetIdx(), b.GetIdx())[2]
        < 0.96 * (RADII[a.GetAtomicNum()] + RADII[b.GetAtomicNum()])
        for a, b in ends
    )


def _minimised(mol: Any) -> list[tuple[float, Floats]]:
    """Each conformer at its minimum in MMFF, or else in UFF, lowest first, in kcal/mol and Angstrom."""
    tools = require("rdkit.Chem.AllChem", "sample")
    with require("rdkit.rdBase", "sample").BlockLogs():
        minimise = tools.MMFFOptimizeMoleculeConfs if _suits_mmff(mol) else tools.UFFOptimizeMoleculeConfs
        results = minimise(mol, maxIters=2000, ignoreInterfragInteractions=False)
    found = [(energy, c.GetPositions()) for (_, energy), c in zip(results, mol.GetConformers(), strict=True)]
    return sorted(found, key=lambda item: item[0])


def _embedded(mol: Any, rng: np.random.Generator, tries: int) -> list[tuple[float, Floats]]:
    tools = require("rdkit.Chem.AllChem", "sample")
    with require("rdkit.rdBase", "sample").BlockLogs():
        seed = int(rng.integers(1, 2**20))
        found = tools.EmbedMultipleConfs(mol, tries, randomSeed=seed) or tools.EmbedMultipleConfs(
            mol, 1, randomSeed=seed, useRandomCoords=True
        )
        if not found:
            raise UnsupportedInput("format", "RDKit found no 3D structure for this SMILES")
    return _minimised(mol)


def _dock(fixed: Floats, fixed_radii: Floats, free: Floats, radii: Floats, rng: np.random.Generator) -> Floats:
    """`free`, turned at random and slid in from a random side until it touches `fixed`."""
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    free = (free - free.mean(0)) @ (turn * np.linalg.det(turn)) + fixed.mean(0)
    direction = np.linalg.qr(rng.normal(size=(3, 1)))[0][:, 0]
    offsets = fixed[:, None] - free
    along = offsets @ direction
    depth = (fixed_radii[:, None] + radii + 1.5) ** 2 - (offsets**2).sum(-1) + along**2
    return free + direction * np.where(depth > 0, along + np.sqrt(abs(depth)), 0).max()


def _in_contact(parts: Sequence[Any], shapes: Sequence[Floats], rng: np.random.Generator) -> Floats:
    radii = [RADII[[atom.GetAtomicNum() for atom in part.GetAtoms()]] for part in parts]
    positions = shapes[0]
    for k in range(1, len(parts)):
        positions = np.vstack([positions, _dock(positions, np.concatenate(radii[:k]), shapes[k], radii[k], rng)])
    return positions


def _parts(smiles: str) -> tuple[Any, Sequence[Any]]:
    """All the atoms, hydrogens included, a molecule after another; and each molecule."""
    chem = require("rdkit.Chem", "sample")
    whole = chem.AddHs(_parse(smiles))
    if whole.GetNumAtoms() > MOST_ATOMS:
        raise UnsupportedInput("limit", f"the SMILES has more than {MOST_ATOMS} atoms")
    order = [atom for part in chem.GetMolFrags(whole) for atom in part]
    return chem.RenumberAtoms(whole, order), chem.GetMolFrags(whole, asMols=True)


def _molecule(mol: Any, positions: Floats) -> Molecule:
    atoms = list(mol.GetAtoms())
    return Molecule(
        np.array([atom.GetAtomicNum() for atom in atoms], np.intp),
        positions / BOHR,
        sum(atom.GetFormalCharge() for atom in atoms),
        {"open_shell": "the SMILES is a radical"} if any(atom.GetNumRadicalElectrons() for atom in atoms) else {},
    )


def from_smiles(smiles: str, rng: np.random.Generator | None = None, tries: int = 8) -> Molecule:
    """The lowest of `tries` MMFF conformers, with its hydrogens. The molecules of `A.B` are set in contact."""
    (whole, parts), rng = _parts(smiles), rng or np.random.default_rng(0)
    return _molecule(whole, _in_contact(parts, [_embedded(part, rng, tries)[0][1] for part in parts], rng))


def mmff_minima(smiles: str, rng: np.random.Generator, tries: int) -> list[tuple[float, Molecule]]:
    """Structures from `tries` random starts, with their energies in kcal/mol, lowest first. Many are repeats."""
    whole, parts = _parts(smiles)
    found, *others = pools = [_embedded(part, rng, tries) for part in parts]
    if others:
        for _ in range(tries):
            shapes = [pool[int(len(pool) * rng.random() ** 4)][1] for pool in pools]  # mostly the low ones
            pose = require("rdkit.Chem", "sample").Conformer(whole.GetNumAtoms())
            pose.SetPositions(_in_contact(parts, shapes, rng))
            whole.AddConformer(pose, assignId=True)
        found = _minimised(whole)
    return [(energy, _molecule(whole, positions)) for energy, positions in found]
