"""Numbers and atom labels as chemistry programs write them."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from ..elements import atomic_number
from ..errors import UnsupportedInput
from ..molecule import Floats, Ints
from ..units import BOHR
from .files import check_atom_count
from .record import Record

_GHOST = re.compile(r"^(@|gh\b|bq|x[-_:]?[a-z]{0,2}\d*$(?<!xe)|ghost)|-bq|:", re.I)
_LABEL = re.compile(r"[A-Za-z]+|\d+$")


def quote(text: str) -> str:
    """A piece of a file, cut short for a message."""
    text = " ".join(text[:400].split())
    return repr(text if len(text) <= 60 else text[:57] + "...")


def number(word: str) -> float:
    """A real number, whose exponent may be written as in Fortran (D) or Mathematica (*^)."""
    try:
        return float(re.sub(r"[Dd]|\*\^", "e", word).replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise UnsupportedInput("format", f"{quote(word)} is not a number") from None


def whole(word: str, what: str) -> int:
    """A whole number, which may be written as 1.0."""
    value = number(word)
    if not value.is_integer() or abs(value) > 1e15:
        raise UnsupportedInput("format", f"{what} must be a whole number, not {quote(word)}")
    return int(value)


def table(rows: Sequence[Sequence[str]]) -> Floats:
    """Rows of words as an array of real numbers."""
    try:
        return np.array(rows, dtype=float)
    except ValueError:
        return np.array([[number(word) for word in row] for row in rows])


@lru_cache(4096)
def element(label: str) -> int:
    """The atomic number for a symbol, a number or a label such as C12. Ghosts and dummy atoms are 0."""
    if _GHOST.search(label):
        return 0
    symbol = _LABEL.match(label)
    return atomic_number((symbol[0] if symbol else label)[:20])


def multiplicity_traits(multiplicity: float) -> dict[str, str]:
    """The trait of anything but a singlet."""
    return {} if multiplicity == 1 else {"open_shell": f"the multiplicity is {multiplicity:g}"}


def structure(
    numbers: Iterable[int] | Ints,
    positions: Floats,
    charge: int | None = None,
    traits: dict[str, str] | None = None,
    bohr: bool = False,
) -> Record:
    """A record from positions in Angstrom, or in bohr if so marked. Atomic number 0 is reported as a ghost."""
    z = numbers if isinstance(numbers, np.ndarray) else np.fromiter(numbers, np.intp)
    check_atom_count(len(z))
    traits = traits or {}
    if not z.all():
        traits.setdefault("ghost_atoms", f"atom {z.argmin() + 1} is a ghost or dummy atom")
    return Record(z, positions.reshape(len(z), 3) / (1.0 if bohr else BOHR), charge, traits)


def attempt[**P, T](parse: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | UnsupportedInput:
    """What `parse` returns, or its refusal. A field that is missing or of the wrong kind is a format fault."""
    try:
        return parse(*args, **kwargs)
    except UnsupportedInput as refusal:
        return refusal.with_traceback(None)  # whose frames would keep the whole text alive
    except (ValueError, LookupError, ArithmeticError) as error:
        return UnsupportedInput("format", f"a field is missing or malformed ({str(error)[:80]})")
