"""Turbomole coord files."""

import re
from collections.abc import Iterator

from ..errors import UnsupportedInput
from .fields import attempt, element, structure, table
from .files import MAX_INPUT_BYTES, whole_text
from .record import Record


def read(path: str) -> Iterator[Record | UnsupportedInput]:
    """The one structure of a file, or its refusal."""
    yield attempt(_record, whole_text(path, MAX_INPUT_BYTES))


def _record(text: str) -> Record:
    text = re.sub("#.*", "", text.lower())
    groups = {name: (options, body) for name, options, body in re.findall(r"\$(\S+)([^\n$]*)([^$]*)", text)}
    if "coord" not in groups or next(reversed(groups)) == "coord":
        raise UnsupportedInput("format", "a Turbomole file needs a $coord group, and $end after it")
    options, body = groups["coord"]
    if "frac" in options:
        raise UnsupportedInput("periodic", "the coordinates are fractions of a periodic cell, which is not covered")
    rows = [line.split() for line in body.splitlines() if line.strip()]
    traits = {}
    if groups.get("periodic", ("0",))[0].strip() != "0":
        traits["periodic"] = "the file has a $periodic group"
    if any(row[3] == "q" for row in rows):
        traits["point_charges"] = "the $coord group holds a point charge"
        rows = [row for row in rows if row[3] != "q"]
    stated = dict(re.findall(r"(charge|unpaired)\s*=\s*([-+]?\d+)", " ".join(groups.get("eht", ()))))
    if int(stated.get("unpaired", 0)):
        traits["open_shell"] = f"$eht gives {stated['unpaired']} unpaired electrons"
    charge = stated.get("charge") or " ".join(groups.get("chrg", ())).strip()
    numbers, positions = [element(row[3]) for row in rows], table([row[:3] for row in rows])
    return structure(numbers, positions, int(charge) if charge else None, traits, bohr="ang" not in options)
