"""GFN2-xTB through tblite: the default engine for sampling, and the source of pretraining labels."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import require
from ..molecule import Molecule
from .frames import Frame

XTB_LEVEL = "gfn2/xtb"


def single_point(molecule: Molecule, guess: Any = None) -> Any:
    """tblite's result. Raises RuntimeError if the charges do not converge."""
    calculator = require("tblite.interface", "sample").Calculator(
        "GFN2-xTB", molecule.numbers, molecule.positions, charge=molecule.charge
    )
    calculator.set("verbosity", 0)
    return calculator.singlepoint(guess)


def pretraining_frames(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The same geometries with GFN2-xTB energies and forces, and each atom's charge, valence and energy."""
    for frame in frames:
        with suppress(RuntimeError):
            result = single_point(frame.molecule)
            orders = result["bond-orders"].reshape(len(frame.molecule), -1)
            properties = np.column_stack([result["charges"], orders.sum(1), (orders**2).sum(1), result["energies"]])
            labels = {XTB_LEVEL: float(result["energy"])}, {XTB_LEVEL: result["gradient"]}
            yield Frame(frame.molecule, frame.info, *labels, properties)
