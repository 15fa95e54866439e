"""How much basis error the gas-phase correction leaves in water (C-PCM), for twenty small molecules and ions.

The large basis is lean-5z, and the method Hartree-Fock. The solvent's effect on the basis error is the error that
`--gas-phase-correction` adds to the model's own.
"""

import numpy as np
from common import table

from zetalift.data.smiles import from_smiles
from zetalift.levels import Level
from zetalift.pyscf.build import converge, mean_field, mole
from zetalift.units import KCAL

NEUTRAL = ["O", "N", "F", "S", "Cl", "C", "CO", "C=O", "C#N", "CF", "CN", "OO", "O=CO", "NC=O", "C#C"]
IONS = ["[OH-]", "[NH4+]", "O=C[O-]", "[Cl-]", "[OH3+]"]


def solvation(molecule, basis):
    gas = mean_field(mole(molecule, basis), Level("hf", basis)).set(conv_tol=1e-6)
    energy, wet = converge(gas), gas.PCM()
    wet.with_solvent.lebedev_order = 17
    return converge(wet, gas.make_rdm1()) - energy


if __name__ == "__main__":
    rows = []
    for name, family in (("neutral molecules", NEUTRAL), ("ions", IONS)):
        molecules = [from_smiles(smiles) for smiles in family]
        left = np.array([solvation(m, "cc-pvdz") - solvation(m, "lean-5z") for m in molecules]) * KCAL
        rows.append([name, len(left), float(abs(left).mean()), float(abs(left).max())])
    table(["Solutes", "Count", "Mean absolute (kcal/mol)", "Worst"], rows)
