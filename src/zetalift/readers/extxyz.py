"""XYZ and extended XYZ files."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import UnsupportedInput
from ..molecule import Floats, Ints
from ..units import BOHR
from .fields import attempt, element, multiplicity_traits, number, quote, structure, table, whole
from .files import MAX_ATOMS, check_atom_count, lines
from .record import Record

_COUNT = re.compile(r"\s*(\d{1,15})(?:\s*$|\s+(?:[#!]|atoms?\b))", re.I | re.A)
_ATOM = re.compile(r"\s*(?:[^\s\d.+-]\S*|\d+)(?:[\s,]+[-+]?\.?\d\S*){3}")
_PAIR = re.compile(
    r"""(?<![^\s,;=])([^\s=",;]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(\{[^}]*\}|\[.*?\](?!\S)|\S*))"""
)
_ESCAPE = re.compile(r'\\(["\\])')
_STATED = re.compile(r"(?:^|[,;|(]\s*|\d\s+)(charge|multiplicity|mult)\s*:\s*([-+]?\d+)(?![.\d])", re.I)
_CHARGE_AND_MULTIPLICITY = re.compile(r"\s*([-+]?\d)[ \t]+([1-9])\s*")
_PLAIN = "species:S:1:pos:R:3"


class XyzFrame(NamedTuple):
    """One frame, with everything that its comment line and further columns hold."""

    record: Record
    info: dict[str, str]
    arrays: dict[str, NDArray[Any]]  # [atom] or [atom, width]


def frames(path: str, with_arrays: bool = True) -> Iterator[XyzFrame | UnsupportedInput]:
    """Every frame of a file, or its refusal."""
    for block in _blocks(path):
        yield block if isinstance(block, UnsupportedInput) else attempt(_frame, *block, with_arrays)


def read(path: str) -> Iterator[Record | UnsupportedInput]:
    """The structures alone."""
    return (frame if isinstance(frame, UnsupportedInput) else frame.record for frame in frames(path, False))


def _blocks(path: str) -> Iterator[tuple[str, list[list[str]]] | UnsupportedInput]:
    """Each frame's comment and rows. A frame runs up to the next count line, so a wrong count spoils only itself."""
    source = lines(path)
    count: int | None = None
    comment, started = "", False
    rows: list[list[str]] = []
    for line in source:
        words = line.split()
        if len(words) < 4 and (head := _COUNT.match(line)):
            if started:
                yield _block(count, comment, rows)
            count, comment, rows, started = int(head[1]), "".join(islice(source, 1)), [], True
        elif words and len(rows) <= MAX_ATOMS + 3 and words[0][0] not in "#>":
            rows.append(words)
            started = started or bool(_ATOM.match(line))
    yield _block(count, comment, rows)


def _block(count: int | None, comment: str, rows: list[list[str]]) -> tuple[str, list[list[str]]] | UnsupportedInput:
    if count is None:
        return UnsupportedInput("format", "an XYZ frame must start with its number of atoms, then a comment line")
    if isinstance(refusal := attempt(check_atom_count, count), UnsupportedInput):
        return refusal
    if len(rows) != count:
        extra = [" ".join(row) for row in rows[count:]]
        if extra and extra[0].upper().startswith(("VEC1", "TV")):
            return comment + " pbc=T", rows[:count]
        found = len(rows[:count]) + sum(bool(_ATOM.match(line)) for line in extra)
        if found != count:
            return UnsupportedInput("format", f"the frame declares {count} atoms, but {found} follow its comment line")
    return comment, rows[:count]


@lru_cache(64)
def _layout(properties: str) -> tuple[int, int, int, dict[str, tuple[str, slice]]]:
    """The columns of the element and of x, the row's width, and the further columns."""
    parts = properties.split(":")
    if len(parts) % 3:
        raise UnsupportedInput("format", f"Properties={quote(properties)} is not a list of name:type:width")
    columns, width = {}, 0
    for name, kind, size in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        columns[name] = (kind.upper(), slice(width, width := width + int(size)))
    names = {name.lower(): name for name in columns}
    species = next((names[name] for name in ("species", "symbols", "z", "numbers") if name in names), None)
    positions = names.get("pos", names.get("positions"))
    if species is None or positions is None or columns[positions][1].stop - columns[positions][1].start != 3:
        raise UnsupportedInput("format", f"Properties={quote(properties)} needs species:S:1 and pos:R:3")
    return columns.pop(species)[1].start, columns.pop(positions)[1].start, width, columns


def _frame(comment: str, rows: list[list[str]], with_arrays: bool) -> XyzFrame:
    info = {key: _ESCAPE.sub(r"\1", a) or b or c for key, a, b, c in _PAIR.findall(comment)} if "=" in comment else {}
    properties = info.get("Properties") or info.get("properties") or ""
    species, x, width, further = _layout(properties if ":" in properties else _PLAIN)
    columns = list(zip(*rows, strict=False))
    if len(columns) < width:
        short = next(" ".join(row) for row in rows if len(row) < width)
        raise UnsupportedInput("format", f"expected {width} columns, separated by spaces, in the line {quote(short)}")
    if ":" not in properties and len(columns) > 4 and all(word.isdigit() for word in columns[1]):
        _refuse_number_column(columns)
    numbers = np.fromiter(map(element, columns[species]), np.intp, len(rows))
    positions = table(columns[x : x + 3]).T.copy()
    if (info.get("units") or info.get("unit") or "").lower() == "bohr":
        positions *= BOHR
    arrays = {name: _array(kind, columns[span]) for name, (kind, span) in further.items()} if with_arrays else {}
    return XyzFrame(_record(numbers, positions, comment, info), info, arrays)


def _refuse_number_column(columns: list[tuple[str, ...]]) -> None:
    """A column of atomic or serial numbers before x would shift the coordinates without a sign."""
    if any(map(int, columns[1])) and any("." in word for word in columns[2]):
        raise UnsupportedInput("format", "the second column holds whole numbers; an XYZ line is: element x y z")


def _array(kind: str, columns: list[tuple[str, ...]]) -> NDArray[Any]:
    values: NDArray[Any] = table(columns) if kind == "R" else np.array(columns, dtype=int if kind == "I" else str)
    if kind == "L":
        values = np.isin(values, ["T", "True", "true", "TRUE", "1"])
    return values[0] if len(values) == 1 else values.T.copy()


def _record(numbers: Ints, positions: Floats, comment: str, pairs: dict[str, str]) -> Record:
    """The structure, with the charge, spin and cell that its comment line states."""
    info = {key.lower(): value for key, value in (*_STATED.findall(comment), *pairs.items())}
    if pair := _CHARGE_AND_MULTIPLICITY.fullmatch(comment):
        info = {"charge": pair[1], "mult": pair[2]}

    def stated(*keys: str) -> str | None:
        return next((re.split(r"[=,;|)]", info[key])[0] for key in keys if info.get(key)), None)

    traits: dict[str, str] = {}
    if multiplicity := stated("multiplicity", "mult", "spin_multiplicity", "molecular_multiplicity"):
        traits |= multiplicity_traits(number(multiplicity))
    # `spin` is 2S to some programs and 2S + 1 to others. A doublet written spin=1 shows in the electron count.
    if (spin := stated("spin")) and number(spin) not in (0, 1):
        traits["open_shell"] = f"the frame has spin={spin}"
    if (unpaired := stated("uhf", "unpaired", "unpaired_electrons")) and number(unpaired):
        traits["open_shell"] = f"the frame has {unpaired} unpaired electrons"
    if re.search(r"[Tt1]", info["pbc"]) if "pbc" in info else re.search(r"[1-9]", info.get("lattice", "")):
        traits["periodic"] = "the frame has a periodic cell"
    charge = stated("charge", "total_charge", "net_charge", "molecular_charge", "chrg")
    return structure(numbers, positions, whole(charge, "the charge") if charge else None, traits)
