"""Files whose suffix says nothing, told apart by how they begin."""

from collections.abc import Iterator
from importlib import import_module

from ..errors import UnsupportedInput
from .fields import attempt
from .files import MAX_BYTES, chunks, whole_text
from .record import Record

_OUTPUTS = {
    " Entering Gaussian System": "gaussian_output",
    " Entering Link 1 = ": "gaussian_output",
    " Gaussian, Inc.": "gaussian_output",
    "* O   R   C   A *": "orca_output",
    "Psi4: An Open-Source Ab Initio": "psi4_output",
    "PSI4: An Open-Source Ab Initio": "psi4_output",
    "by Justin Turney, Rob Parrish": "psi4_output",  # a Python script's output has no banner but the SCF's
    "Welcome to Q-Chem": "qchem_output",
    "Northwest Computational Chemistry Package": "nwchem_output",
}
_OTHERS = {
    "TURBOMOLE": "Turbomole",
    "GAMESS": "GAMESS",
    "PROGRAM SYSTEM MOLPRO": "Molpro",
    "MOLCAS": "Molcas",
    "x T B": "xtb",
    "MOPAC": "MOPAC",
    "CP2K|": "CP2K",
    "Dalton - An Electronic": "Dalton",
    "Jaguar version": "Jaguar",
}


def read(path: str) -> Iterator[Record | UnsupportedInput]:
    """The last job of an output, or the structure in a Turbomole coord file."""
    head = next(chunks(path))
    if module := _earliest(head, _OUTPUTS):
        yield attempt(import_module(f".{module}", __package__).last_job, whole_text(path, MAX_BYTES))
    elif head.lstrip().startswith(("$", "#")) and "$coord" in head:
        yield from import_module(".turbomole", __package__).read(path)
    else:
        program = _earliest(head, _OTHERS)
        raise UnsupportedInput(
            "format",
            f"{f'{program} outputs are not read' if program else 'the format is unknown'}; give an output of Gaussian, "
            "ORCA, Psi4, Q-Chem or NWChem, or a structure (.xyz, .sdf, .mol, .mol2, .pdb, .coord, .gjf, .com, .inp)",
        )


def _earliest(head: str, banners: dict[str, str]) -> str | None:
    name, end = None, len(head)
    for banner, candidate in banners.items():
        if (at := head.find(banner, 0, end)) >= 0:
            name, end = candidate, at
    return name
