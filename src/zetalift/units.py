"""Conversion factors. The core works in Hartree and bohr."""

BOHR = 0.52917721092  # Angstrom, as in PySCF and the labelled data
KCAL = 627.5094740631  # kcal/mol in a Hartree
EV = 27.211386245988  # eV in a Hartree
BOLTZMANN = 3.166811563e-6  # Hartree per kelvin

PER_HARTREE = {"kcal/mol": KCAL, "kJ/mol": KCAL * 4.184, "eV": EV, "Hartree": 1.0}
