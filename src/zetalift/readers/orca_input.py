"""The structures in an ORCA input."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..errors import UnsupportedInput
from ..molecule import Floats
from . import extxyz
from .fields import attempt, element, multiplicity_traits, quote, structure
from .files import MAX_INPUT_BYTES, check_atom_count, whole_text
from .record import Record
from .zmatrix import place, value

_HEAD = re.compile(r"^[ \t]*\*[ \t]*([a-z]+)[ \t]+([-+]?\d+)[ \t]+(\d+)(.*)", re.M | re.I)
_BOHR = re.compile(r"^[ \t]*!.*\bbohrs\b", re.M | re.I)


def without_comments(text: str) -> str:
    """An input's text less its comments, which run from one # to the next or to the end of the line."""
    return re.sub(r"#[^#\n]*#?", " ", text)


def read(path: str) -> Iterator[Record | UnsupportedInput]:
    """The structure of each job that gives one."""
    text = without_comments(whole_text(path, MAX_INPUT_BYTES))
    for index, job in enumerate(re.split(r"(?i)\$new_job", text)):
        head = _HEAD.search(job)
        if head and not head[1].lower().endswith("file"):
            yield attempt(_record, job, head)
        elif head and (name := head[4].strip(' \t*"')) and head[1].lower() == "xyzfile":
            yield from _from_file(os.path.join(os.path.dirname(path), name), head, bool(_BOHR.search(job)))
        elif index == 0:
            yield UnsupportedInput("format", "no ORCA geometry (* xyz, * int, * gzmt or * xyzfile) is in the input")


def _from_file(path: str, head: re.Match[str], bohr: bool) -> Iterator[Record | UnsupportedInput]:
    try:
        if bohr or not os.path.isfile(path):
            raise UnsupportedInput("file", "its unit is in doubt under `! Bohrs`" if bohr else "there is no such file")
        for item in extxyz.read(path):
            if isinstance(item, Record):
                item = replace(item, charge=int(head[2]), traits=item.traits | multiplicity_traits(int(head[3])))
            yield item
    except UnsupportedInput as refusal:
        yield UnsupportedInput(refusal.code, f"the xyzfile {quote(os.path.basename(path))}: {refusal}")


def _record(job: str, head: re.Match[str]) -> Record:
    body, closed, _ = job[head.end() :].lower().partition("*")
    if not closed:
        raise UnsupportedInput("format", "the ORCA geometry has no closing *")
    body = re.sub(r"(?s)\bnew\w*(?:gto|ecp)\b.*?\bend\b|\(\d+\)|[${}]", " ", body)
    rows = [re.sub(r"\s*:", ": ", line).split() for line in body.splitlines() if line.strip()]
    check_atom_count(len(rows))
    traits = multiplicity_traits(int(head[3]))
    if any(row[0] == "q" for row in rows):
        traits["point_charges"] = "the geometry holds a point charge (Q)"
        rows = [row for row in rows if row[0] != "q"]
    if any(">" in row[0] for row in rows):
        traits["ecp"] = "the geometry holds an embedding potential (>)"
    parameters = " ".join(re.findall(r"(?s)%paras(.*?)\bend\b", job.lower()))
    variables = dict(re.findall(r"([a-z]\w*)\s*=?\s*([-+]?[\d.]+)", parameters))
    kind = head[1].lower()
    placed: list[Floats] = []
    for _, *words in rows:
        if kind in ("xyz", "cart", "cartesian"):
            placed.append(np.array([value(words[axis], variables) for axis in range(3)]))
        else:
            references, values = (words[:6:2], words[1:6:2]) if kind == "gzmt" else (words[:3], words[3:6])
            placed.append(place(placed, list(map(int, references)), [value(word, variables) for word in values]))
    real = [atom for atom, row in enumerate(rows) if row[0] not in ("da", "x", "xx")]
    numbers = [element(rows[atom][0]) for atom in real]
    return structure(numbers, np.array(placed)[real], int(head[2]), traits, bohr=bool(_BOHR.search(job)))
