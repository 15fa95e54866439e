"""Levels of theory and their spellings."""

import re
from functools import lru_cache
from typing import NamedTuple

from .errors import UnsupportedInput

NO_BASIS = "none"  # the "basis" of a surrogate: its correction is the whole energy

_METHODS = {
    "rhf": "hf",
    "scf": "hf",
    "b3lypg": "b3lyp",
    "b3lyp/g": "b3lyp",
    "b3lyp_g": "b3lyp",
    "pbe1pbe": "pbe0",
    "pbepbe": "pbe",
    "r2-scan": "r2scan",
}
_DISPERSION = re.compile(r"[-_ ](d3\(?bj\)?|d3\(0\)|d3zero|d3|d4)$")
_DISPERSION_NAMES = {"d3(bj)": "d3bj", "d3(0)": "d3zero", "d3": "d3zero"}
_POPLE = re.compile(r"6-?31g(?:\*|s|\(d\))(?:-(cart|sph))?")


class Level(NamedTuple):
    """A method and a basis under their canonical names, and the dispersion term that came with them."""

    method: str
    basis: str
    dispersion: str | None = None

    @property
    def name(self) -> str:
        """The canonical name, without dispersion."""
        return f"{self.method}/{self.basis}"

    @property
    def key(self) -> str:
        """The name as it stands in a data set, after `energy_` or `forces_`."""
        return f"{self.method}_{self.basis.replace('*', 's')}"


def canonical_basis(text: str, cartesian: bool | None = None) -> str:
    """The canonical name of a basis. `cartesian` is what the program at hand does with d functions."""
    text = text.strip().lower().replace("_", "-")
    if pople := _POPLE.fullmatch(text):
        if pople[1] is None and cartesian is None:
            raise UnsupportedInput(
                "level",
                "6-31G* is ambiguous: write 6-31g*-cart (six d functions, as in Gaussian, Psi4 and Q-Chem) "
                "or 6-31g*-sph (five, as in ORCA and PySCF)",
            )
        return f"6-31g*-{pople[1] or ('cart' if cartesian else 'sph')}"
    text = re.sub(r"^(def2|sto|cc)-?", r"\1-", text)
    if text == "def2-svpp":  # Gaussian's keyword for the set without p functions on hydrogen
        text = "def2-sv(p)"
    return f"{text}-cart" if cartesian and text != "sto-3g" and not text.endswith("-cart") else text


def split_method(text: str) -> tuple[str, str | None]:
    """The canonical method, and the dispersion term that its suffix names."""
    text, dispersion = text.strip().lower(), None
    if suffix := _DISPERSION.search(text):
        text, dispersion = text[: suffix.start()], _DISPERSION_NAMES.get(suffix[1], suffix[1])
    return _METHODS.get(text, text), dispersion


@lru_cache(256)
def parse_level(text: str, cartesian: bool | None = None) -> Level:
    """Read `method/basis`. `cartesian` settles a bare 6-31G* and nothing else."""
    method, _, basis = text.rpartition("/")
    if not method.strip() or not basis.strip():
        raise UnsupportedInput("level", f"the level {text!r} is not of the form method/basis, such as b3lyp/cc-pvdz")
    method, dispersion = split_method(method)
    pople = _POPLE.fullmatch(basis.strip().lower())
    return Level(method, canonical_basis(basis, cartesian if pople else None), dispersion)


def level_from_key(key: str) -> Level:
    """The inverse of `Level.key`."""
    method, _, basis = key.rpartition("_")
    return Level(method, re.sub(r"(?<=\dg)s+\b", lambda stars: "*" * len(stars[0]), basis))
