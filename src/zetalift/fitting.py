"""What density fitting does to an energy.

The labels are fitted with a JK set. An energy from exact integrals, or from a Coulomb-only set, differs by nearly a
constant for each element. In STO-3G that is large, and is added to the correction. In other bases it goes into the
error bar, where it cancels in any balanced reaction. `benchmarks/density_fitting.py` writes the table.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from .elements import ROWS
from .errors import UnsupportedInput
from .levels import Level
from .molecule import Floats, Ints

Integrals = Literal["fitted", "exact", "fitted-coulomb"]
TABLE = Path(__file__).parent / "fitting.json"


@cache
def _table() -> dict[str, Any]:
    return json.loads(TABLE.read_text())


def fitting_shift(level: Level, integrals: str, numbers: Ints, draws: int) -> tuple[Floats, Floats] | None:
    """Each atom's shift in Hartree, and zero-mean deviations of their sum for the ensemble. None if negligible."""
    if integrals not in get_args(Integrals):
        raise UnsupportedInput("level", f"integrals must be one of {', '.join(get_args(Integrals))}, not {integrals!r}")
    if integrals == "fitted" or level.basis not in _table():
        return None
    entry = _table()[level.basis][integrals]
    entry = entry.get(level.method, entry["b3lyp"])
    by_element = np.zeros(ROWS)
    by_element[[int(z) for z in entry["shift"]]] = list(entry["shift"].values())
    shift, wave = by_element[numbers], np.sqrt(2) * np.cos(2 * np.pi * np.arange(draws) / draws) * (draws > 2)
    if level.basis == "sto-3g":
        return shift, entry["sigma_per_heavy_atom"] * np.count_nonzero(numbers > 1) * wave
    return 0 * shift, shift.sum() * wave
