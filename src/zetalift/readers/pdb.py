"""Protein Data Bank files."""

import re
from collections.abc import Iterator

from ..errors import UnsupportedInput
from .fields import attempt, element, structure, table
from .files import check_atom_count, sections
from .record import Record

_CHARGE = re.compile(r"([1-9])([-+])|([-+])([1-9])")
_IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "CES": "Cs"}  # CHARMM's names


def read(path: str) -> Iterator[Record | UnsupportedInput]:
    """Every model of a file, or its refusal. A cell holds until the next CRYST1 line."""
    traits: dict[str, str] = {}
    in_model = False
    for lines, end in sections(path, ("END", "MODEL")):
        for cell in (line for line in lines if line.startswith("CRYST1")):
            lengths = re.findall(r"\d+\.\d{0,3}", cell[6:33])
            real = any(float(length) > 1 for length in lengths)
            traits = {"periodic": f"CRYST1 gives a cell of {' x '.join(lengths)} Angstrom"} if real else {}
        if atoms := [line for line in lines if line.startswith(("ATOM ", "HETATM"))]:
            cut_off = UnsupportedInput("format", "the file is cut off: its last MODEL has no ENDMDL")
            yield cut_off if in_model and not end else attempt(_record, atoms, dict(traits))
        in_model = end.startswith("MODEL")


def _record(lines: list[str], traits: dict[str, str]) -> Record:
    first: dict[str, str] = {}  # each residue's first alternate location
    atoms = [line for line in lines if line[16] == " " or first.setdefault(line[21:27], line[16]) == line[16]]
    check_atom_count(len(atoms))
    if any(len(line) < 54 for line in atoms):
        raise UnsupportedInput("format", "an atom's line ends before column 54, where its coordinates end")
    marks = [mark for line in atoms if (mark := _CHARGE.fullmatch(line[78:80]))]
    charge = sum(int(mark[2] + mark[1] if mark[1] else mark[0]) for mark in marks) if marks else None
    positions = table([[line[30:38], line[38:46], line[46:54]] for line in atoms])
    return structure(map(_element, atoms), positions, charge, traits)


def _element(line: str) -> int:
    """From the element column or, without one, from the atom's name, in which CA is a carbon unless it stands alone."""
    if (symbol := line[76:78].strip()).isalpha():
        return element(symbol)
    name = line[12:16].strip().strip("0123456789+-")
    if name == line[17:21].strip().strip("0123456789+-"):
        return element(_IONS.get(name, name))
    two_letters = name[:2].isalpha() and (
        name[1:2].islower() or name[:2] in ("CL", "BR") or (line[12] != " " and name[:2] in ("SI", "SE", "FE", "NI"))
    )
    return element(name[:2] if two_letters or name[:1] not in "HDCNOFPSIB" else name[:1])
