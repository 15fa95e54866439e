"""Measures what density fitting does to a total energy, and writes the package's table of shifts for each element.

usage: python benchmarks/density_fitting.py [--write] [BASIS...]
"""

import json
import sys

import numpy as np
from common import DATA

from zetalift.data.files import read_frames
from zetalift.fitting import TABLE
from zetalift.levels import Level
from zetalift.pyscf.build import converge, mean_field, mole
from zetalift.units import KCAL

ELEMENTS = [1, 6, 7, 8, 9, 15, 16, 17]
BASES = ["sto-3g", "6-31g*-cart", "6-31g*-sph", "cc-pvdz", "def2-svp", "cc-pvtz", "def2-tzvp"]
EXCHANGE = {"hf": 1.0, "b3lyp": 0.2, "pbe0": 0.25, "pbe": 0.0, "r2scan": 0.0}


def shifts(molecule, basis):
    """{integrals: {method: fitted energy - that energy}}. The shift is first order, so one density serves all."""
    mol = mole(molecule, basis)
    fitted = mean_field(mol, Level("hf", basis))
    fitted.conv_tol = 1e-5
    converge(fitted)
    density = fitted.make_rdm1()
    exact = fitted.undo_df()
    (j, k), (exact_j, exact_k) = fitted.get_jk(mol, density), exact.get_jk(mol, density)
    coulomb = {
        "exact": exact_j,
        "fitted-coulomb": exact.density_fit(auxbasis="def2-universal-jfit").get_j(mol, density),
    }
    return {
        mode: {m: np.vdot(density, (j - own) / 2 - share * (k - exact_k) / 4) for m, share in EXCHANGE.items()}
        for mode, own in coulomb.items()
    }


def measure(basis, training, test):
    found = [[shifts(molecule, basis) for molecule in part] for part in (training, test)]
    counts = [np.array([[np.sum(m.numbers == z) for z in ELEMENTS] for m in part]) for part in (training, test)]
    table = {}
    for mode in ("exact", "fitted-coulomb"):
        for method in EXCHANGE:
            values = [np.array([row[mode][method] for row in rows]) for rows in found]
            fit = np.linalg.lstsq(counts[0], values[0], rcond=None)[0]
            left = [value - count @ fit for value, count in zip(values, counts, strict=True)]
            table.setdefault(mode, {})[method] = {
                "shift": dict(zip(ELEMENTS, fit.round(8).tolist(), strict=True)),
                "sigma_per_heavy_atom": round(float(np.std(left[0] / counts[0][:, 1:].sum(1).clip(1))), 8),
            }
            before, after = (abs(x).mean() * KCAL for x in (values[1], left[1]))
            print(f"{basis}, {mode}, {method}: {before:.3f} kcal/mol, and {after:.3f} after the shifts", flush=True)
    return table


def main():
    frames = read_frames(DATA / "labelled.xyz.gz")[:1018]
    training, test = ([f.molecule for f in frames if f.split == split] for split in ("train", "test"))
    tiny = sorted({m.numbers.tobytes(): m for m in training if len(m) < 8}.values(), key=lambda m: m.numbers.sum())
    tiny = list({id(m): m for z in ELEMENTS for m in [m for m in tiny if z in m.numbers][:2]}.values())
    table = json.loads(TABLE.read_text())
    for basis in [name for name in sys.argv[1:] if name != "--write"] or BASES:
        table[basis] = measure(basis, training[::8], test[:40]) if basis == "sto-3g" else measure(basis, tiny, tiny)
    if "--write" in sys.argv:
        TABLE.write_text(json.dumps(table) + "\n")


if __name__ == "__main__":
    main()
