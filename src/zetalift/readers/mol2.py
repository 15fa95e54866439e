"""Tripos MOL2 files."""

from collections.abc import Iterator

from ..elements import SYMBOLS
from ..errors import UnsupportedInput
from .fields import attempt, element, number, quote, structure, table
from .files import check_atom_count, sections
from .record import Record

_PSEUDO_ATOMS = {"lp", "du", "ep"}
# These schemes start from neutral atoms in several programs, so a sum of zero proves nothing.
_UNRELIABLE_ZERO = ("GASTEIGER", "GAST_HUCK", "DEL_RE")


def read(path: str) -> Iterator[Record | UnsupportedInput]:
    """Every molecule of a file, or its refusal."""
    molecules = sections(path, ("@<TRIPOS>MOLECULE",))
    next(molecules)  # the comments before the first
    for lines, _ in molecules:
        yield attempt(_record, lines)


def _record(lines: list[str]) -> Record:
    blocks: dict[str, list[list[str]]] = {}
    header = rows = blocks.setdefault("MOLECULE", [])
    for line in lines[1:]:  # the name may be blank
        if line.startswith("@<TRIPOS>"):
            rows = blocks.setdefault(line[9:].strip(), [])
        elif (words := line.split()) and not words[0].startswith("#"):
            rows.append(words)
    atoms, count = blocks.get("ATOM", []), check_atom_count(int(header[0][0]))
    if len(atoms) != count:
        raise UnsupportedInput("format", f"the molecule declares {count} atoms, but {len(atoms)} follow")
    real = [row for row in atoms if row[5].partition(".")[0].lower() not in _PSEUDO_ATOMS]
    cell = blocks.get("CRYSIN")
    traits = {"periodic": "the molecule has a CRYSIN cell"} if cell and number(cell[0][0]) > 1 else {}
    scheme = header[2][0].upper() if len(header) > 2 else ""
    charge = _charge(atoms, scheme, blocks.get("UNITY_ATOM_ATTR", []))
    return structure([_element(row[1], row[5]) for row in real], table([row[2:5] for row in real]), charge, traits)


def _element(name: str, kind: str) -> int:
    """From a SYBYL type such as C.ar, or from a force field's type such as ca, which is no calcium."""
    symbol = kind.partition(".")[0]
    if "." in kind or symbol in SYMBOLS:
        return element(symbol)
    if symbol.lower() in ("cl", "br", "si") or (name[:2] == symbol.capitalize() and name[:2] in SYMBOLS):
        return element(symbol)
    if symbol[0].upper() in "HCNOFPSI" and symbol[0].upper() == name.lstrip("0123456789")[:1].upper():
        return element(symbol[0])
    raise UnsupportedInput("element", f"the atom {quote(name)} of type {quote(kind)} names no chemical element")


def _charge(atoms: list[list[str]], scheme: str, attributes: list[list[str]]) -> int | None:
    if formal := [int(row[1]) for row in attributes if row[0] == "charge"]:
        return sum(formal)
    partial = [number(row[8]) for row in atoms if len(row) > 8]
    if scheme == "NO_CHARGES" or len(partial) < len(atoms) or not any(partial):
        return None
    total = round(sum(partial))
    return None if abs(sum(partial) - total) > 0.05 or (total == 0 and scheme in _UNRELIABLE_ZERO) else total
