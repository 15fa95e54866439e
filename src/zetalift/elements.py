"""Symbols, radii and valences."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from .errors import UnsupportedInput

_TABLE = """X H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr
Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os
Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr Rf Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc
Lv Ts Og"""
SYMBOLS = _TABLE.split()
ROWS = 37  # a network's per-element tables are indexed by atomic number, up to krypton

_NUMBERS = {symbol.lower(): z for z, symbol in enumerate(SYMBOLS)} | {"d": 1, "t": 1}
_NUMBERS |= {str(z): z for z in range(len(SYMBOLS))}

# Covalent radii in Angstrom, from Cordero et al., Dalton Trans. 2008, 2832.
RADII = np.full(len(SYMBOLS), 1.5)
RADII[1:19] = [
    0.31,
    0.28,
    1.28,
    0.96,
    0.84,
    0.76,
    0.71,
    0.66,
    0.57,
    0.58,
    1.66,
    1.41,
    1.21,
    1.11,
    1.07,
    1.05,
    1.02,
    1.06,
]
RADII[31:37] = [1.22, 1.20, 1.19, 1.20, 1.20, 1.16]

# The lowest valence of each element whose bonding the structure checks understand.
VALENCE = {1: 1, 6: 4, 7: 3, 8: 2, 9: 1, 14: 4, 15: 3, 16: 2, 17: 1, 34: 2, 35: 1}


def atomic_number(symbol: str) -> int:
    """The atomic number for a symbol in any letter case, or for a number written out. A dummy atom is 0."""
    try:
        return _NUMBERS[symbol.lower()]
    except KeyError:
        raise UnsupportedInput("element", f"{symbol!r} is not a chemical element") from None


def formula(numbers: Iterable[int]) -> str:
    """The sum formula, with carbon and hydrogen first."""
    counts = Counter(SYMBOLS[z] for z in numbers)
    order = sorted(counts, key=lambda symbol: (symbol != "C", symbol != "H", symbol))
    return "".join(symbol + (str(counts[symbol]) if counts[symbol] > 1 else "") for symbol in order)
