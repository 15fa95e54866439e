"""How many functions the standard basis sets put on an atom."""

from collections.abc import Iterable

# Functions on H and He, on Li and Be, on B to Ne, on Na, on Mg, and on Al to Ar.
_GROUP_SIZES = (2, 2, 6, 1, 1, 6)
_FUNCTIONS = {
    "sto-3g": (1, 5, 5, 9, 9, 9),
    "6-31g*-cart": (2, 15, 15, 19, 19, 19),
    "6-31g*-sph": (2, 14, 14, 18, 18, 18),
    "cc-pvdz": (5, 14, 14, 18, 18, 18),
    "cc-pvtz": (14, 30, 30, 34, 34, 34),
    "cc-pvqz": (30, 55, 55, 59, 59, 59),
    "cc-pv5z": (55, 91, 91, 95, 95, 95),
    "def2-svp": (5, 9, 14, 15, 18, 18),
    "def2-tzvp": (6, 14, 31, 32, 32, 37),
    "def2-tzvpp": (14, 19, 31, 32, 32, 42),
}
_BY_ELEMENT = {
    basis: dict(enumerate((n for n, size in zip(counts, _GROUP_SIZES, strict=True) for _ in range(size)), start=1))
    for basis, counts in _FUNCTIONS.items()
}
_BY_ELEMENT["def2-tzvp"][4] = 19  # beryllium has a d shell that lithium lacks


def function_count(basis: str, numbers: Iterable[int]) -> int | None:
    """The number of functions in a canonical basis. None for any other basis, or for an element past argon."""
    try:
        on_atom = _BY_ELEMENT[basis]
        return sum(on_atom[z] for z in numbers)
    except KeyError:
        return None
