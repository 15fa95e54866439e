"""Molecules for the tests."""

from functools import cache
from pathlib import Path

import numpy as np

from zetalift.data.files import frame_text, read_frames
from zetalift.data.frames import Frame
from zetalift.data.smiles import from_smiles
from zetalift.molecule import Molecule
from zetalift.units import BOHR

ROOT = Path(__file__).parent.parent
WATER_FILE, DIMER_FILE = ROOT / "examples" / "water.xyz", ROOT / "examples" / "water-dimer.xyz"
WATER, DIMER = (read_frames(path)[0].molecule for path in (WATER_FILE, DIMER_FILE))
LEVEL = "b3lyp/cc-pvdz"
built = cache(lambda smiles: from_smiles(smiles, tries=1))


@cache
def labelled():
    return read_frames(ROOT / "data" / "labelled.xyz.gz")


def small(most=8, elements=(1, 6, 7, 8)):
    return [
        f
        for f in labelled()
        if len(f.molecule) <= most and set(f.molecule.numbers) <= set(elements) and f.info["kind"] == "gdb"
    ]


def angstrom(numbers, positions, charge=0):
    return Molecule.of(numbers, np.array(positions) / BOHR, charge)


def moved(molecule, positions):
    return Molecule(molecule.numbers, positions, molecule.charge)


def together(a, b, offset):
    return Molecule.of([*a.numbers, *b.numbers], np.vstack([a.positions, b.positions + offset]), a.charge + b.charge)


def write(path, *molecules):
    Path(path).write_text("".join(frame_text(Frame(molecule)) for molecule in molecules))
    return path


def slope(function, positions, direction, step=1e-4):
    return (function(positions + step * direction) - function(positions - step * direction)) / (2 * step)
