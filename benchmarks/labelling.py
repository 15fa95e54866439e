"""Times `zetalift label`'s inner loop against a plain PySCF loop over the same levels, on one thread."""

import time

import numpy as np
from common import DATA, table

from zetalift.data.files import read_frames
from zetalift.levels import parse_level
from zetalift.pyscf.build import mean_field, mole
from zetalift.pyscf.labels import label

LEVELS = [parse_level(f"{method}/{basis}") for method in ("hf", "b3lyp") for basis in ("cc-pvdz", "def2-tzvp")]


def plain(molecule, levels):
    runs = {level.name: mean_field(mole(molecule, level.basis), level).run() for level in levels}
    return {name: (mf.e_tot, mf.nuc_grad_method().kernel()) for name, mf in runs.items()}


if __name__ == "__main__":
    frames, rows = read_frames(DATA / "queue.xyz.gz"), []
    for size in (5, 9):
        molecule, found, seconds = next(f.molecule for f in frames if len(f.molecule) == size), [], []
        for function in (plain, label):
            start = time.process_time()
            found.append(function(molecule, LEVELS))
            seconds.append(time.process_time() - start)
        worst = [f"{max(np.abs(found[0][name][k] - found[1][name][k]).max() for name in found[0]):.0e}" for k in (0, 1)]
        rows.append([size, *seconds, seconds[0] / seconds[1], *worst])
    table(["Atoms", "Plain loop (s)", "zetalift (s)", "Ratio", "Energy difference", "Gradient difference"], rows)
