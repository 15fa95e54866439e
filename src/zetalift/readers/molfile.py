"""MDL MOL and SDF files, V2000 and V3000."""

from collections.abc import Iterator
from typing import NamedTuple

from ..elements import SYMBOLS, VALENCE, atomic_number
from ..errors import UnsupportedInput
from .fields import attempt, structure, table
from .files import check_atom_count, sections
from .record import Record

_ORDERS = {1: 1.0, 2: 2.0, 3: 3.0, 4: 1.5, 9: 0.0, 10: 0.0}  # 4 is aromatic; 9 and 10 are dative and hydrogen bonds


class _Table(NamedTuple):
    symbols: list[str]
    coordinates: list[list[str]]
    bonds: list[tuple[int, int, int]]  # two atoms, counted from 0, and the bond's type
    charges: dict[int, int]
    radicals: dict[int, int]  # 1 is a singlet carbene, 2 a doublet, 3 a triplet
    valences: set[int]  # atoms whose unusual valence is stated


def read(path: str) -> Iterator[Record | UnsupportedInput]:
    """Every record of a file, or its refusal."""
    for lines, _ in sections(path, ("$$$$",)):
        if any(map(str.strip, lines)):
            yield attempt(_record, lines)


def _record(lines: list[str]) -> Record:
    start = next((i for i, line in enumerate(lines[:8]) if line.rstrip().upper().endswith(("V2000", "V3000"))), 3)
    if not any(line.startswith("M  END") for line in lines[start:]):
        raise UnsupportedInput("format", "the record has no 'M  END' line: it is cut off, or not a MOL record")
    ctab = (_v3000 if "V3000" in lines[start].upper() else _v2000)(lines[start:])
    traits = {}
    if unpaired := [atom for atom, kind in ctab.radicals.items() if kind > 1]:
        traits["open_shell"] = f"atom {unpaired[0] + 1} is marked as a radical"
    numbers = [atomic_number(symbol) for symbol in ctab.symbols]
    record = structure(numbers, table(ctab.coordinates), sum(ctab.charges.values()), traits)
    if (atom := _short_of_hydrogen(ctab, numbers)) is not None:
        cause = f"the bond table leaves hydrogens implicit, as on atom {atom + 1} ({SYMBOLS[numbers[atom]]})"
        if not record.positions[:, 2].any() and "3D" not in lines[start - 2][20:22]:
            raise UnsupportedInput("flat", f"this is a flat 2D drawing, and {cause}; add hydrogens and embed it in 3D")
        raise UnsupportedInput("missing_hydrogens", f"{cause}; add the missing hydrogens")
    return record


def _v2000(lines: list[str]) -> _Table:
    count, bond_count = check_atom_count(int(lines[0][:3])), int(lines[0][3:6])
    atoms, bonds = lines[1 : 1 + count], lines[1 + count : 1 + count + bond_count]
    codes = [int(line[36:39].strip() or 0) for line in atoms]
    marked: dict[str, dict[int, int]] = {"M  CHG": {}, "M  RAD": {}}
    for line in lines[1 + count + bond_count :]:
        if line.startswith("M  END"):
            break
        if line[:6] in marked:
            values = [int(word) for word in line[9:].split()]
            marked[line[:6]].update(zip((atom - 1 for atom in values[::2]), values[1::2], strict=True))
    charges, radicals = marked.values()
    if not charges and not radicals:  # either kind of line supersedes the whole charge column
        charges = {atom: 4 - code for atom, code in enumerate(codes) if code}
        radicals = {atom: 2 for atom, code in enumerate(codes) if code == 4}
    return _Table(
        [line[30:34].strip() for line in atoms],
        [[line[:10], line[10:20], line[20:30]] for line in atoms],
        [(int(line[:3]) - 1, int(line[3:6]) - 1, int(line[6:9])) for line in bonds],
        charges,
        radicals,
        {atom for atom, line in enumerate(atoms) if line[48:51].strip(" 0")},
    )


def _v3000(lines: list[str]) -> _Table:
    text = "\n".join(line[7:] for line in lines if line.startswith("M  V30")).replace("-\n", "")

    def block(name: str) -> list[list[str]]:
        body = text.partition(f"BEGIN {name}")[2].partition(f"END {name}")[0]
        return [line.split() for line in body.splitlines() if line.strip()]

    atoms = block("ATOM")
    if len(atoms) != check_atom_count(int(text.partition("COUNTS")[2].split(maxsplit=1)[0])):
        raise UnsupportedInput("format", "the atom block does not have as many atoms as the COUNTS line")
    index = {row[0]: atom for atom, row in enumerate(atoms)}

    def marked(key: str) -> dict[int, int]:
        return {atom: int(word[4:]) for atom, row in enumerate(atoms) for word in row[6:] if word.startswith(key)}

    return _Table(
        [row[1] for row in atoms],
        [row[2:5] for row in atoms],
        [(index[row[2]], index[row[3]], int(row[1])) for row in block("BOND")],
        marked("CHG="),
        marked("RAD="),
        {atom for atom, valence in marked("VAL=").items() if valence},
    )


def _short_of_hydrogen(ctab: _Table, numbers: list[int]) -> int | None:
    """The first atom whose bonds fall short of its valence. A table with no bonds and some hydrogen says nothing."""
    if not ctab.bonds and 1 in numbers:
        return None
    used = [0.0] * len(numbers)
    for first, second, kind in ctab.bonds:
        used[first] += _ORDERS.get(kind, 1.0)
        used[second] += _ORDERS.get(kind, 1.0)
    for atom, z in enumerate(numbers):
        if z > 1 and z in VALENCE and atom not in ctab.valences and not ctab.radicals.get(atom):
            valence = VALENCE.get(z - ctab.charges.get(atom, 0), 0)  # an ion bonds like its isoelectronic neighbour
            if valence - used[atom] >= 1:
                return atom
    return None
