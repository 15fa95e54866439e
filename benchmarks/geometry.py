"""Optimises molecules that are not in the training data in cc-pVDZ, lifted, and in true cc-pV5Z (B3LYP).

usage: python benchmarks/geometry.py [SMILES...]
"""

import sys

import numpy as np
from common import table

from zetalift.checks.bonds import BONDED, contacts
from zetalift.data.frames import split_of
from zetalift.data.smiles import canonical, from_smiles
from zetalift.levels import Level
from zetalift.molecule import Molecule
from zetalift.pyscf import lift
from zetalift.pyscf.build import converge, mean_field, mole
from zetalift.units import BOHR, KCAL
from zetalift.workflows.run import optimise


def scf(molecule, basis):
    return mean_field(mole(molecule, basis), Level("b3lyp", basis)).set(conv_tol=1e-10)


if __name__ == "__main__":
    rows = []
    for smiles in sys.argv[1:] or ["FO", "C#N"]:
        assert split_of(canonical(smiles)) != "train", f"{smiles} belongs to the training split"
        start = from_smiles(smiles)
        (small, _), (lifted, converged) = optimise(scf(start, "cc-pvdz")), optimise(lift(scf(start, "cc-pvdz")))
        final = Molecule(start.numbers, lifted.mol.atom_coords())
        true = converge(large := scf(final, "cc-pv5z"))
        # One Newton step on the lifted Hessian is exact enough, from so close by.
        hessian = lifted.Hessian().kernel().transpose(0, 2, 1, 3).reshape(3 * len(start), -1)
        step = np.linalg.pinv(hessian, 5e-3) @ large.nuc_grad_method().set(grid_response=True).kernel().ravel()
        first, second, _ = contacts(final, BONDED)
        geometries = small.mol.atom_coords(), final.positions, final.positions - step.reshape(-1, 3)
        plain, ours, target = (np.linalg.norm(x[first] - x[second], axis=1) * BOHR * 100 for x in geometries)
        errors = [float((energy - true) * KCAL) for energy in (lifted.e_uncorrected, lifted.e_tot)]
        rows.append([smiles, converged, *errors, float(abs(plain - target).mean()), float(abs(ours - target).mean())])
    table(["Molecule", "Converged", "cc-pVDZ (kcal/mol)", "Lifted", "Bonds, cc-pVDZ (pm)", "Lifted"], rows)
