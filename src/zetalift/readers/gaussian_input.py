"""The structures in a Gaussian input."""

import re
from collections.abc import Iterator

import numpy as np

from ..errors import UnsupportedInput
from ..molecule import Floats
from .fields import attempt, element, multiplicity_traits, quote, structure
from .files import MAX_INPUT_BYTES, check_atom_count, whole_text
from .record import Record
from .zmatrix import place, value

_FROM_CHECKPOINT = re.compile(r"geom\w*[\s=(]+(?:[\w=]+,\s*)*(?:all)?(?:check|chk)")
_BOHR = re.compile(r"\bunits?[\s=(]+(?:\w+,\s*)?(?:au|bohr)")
_VARIABLE = re.compile(r"^[ \t]*([a-z]\w*)[ \t=,]+([-+]?[\d.]\S*)", re.M)
_HEADING = re.compile(r"^[ \t]*(?:variables|constants):?[ \t]*$", re.M | re.I)


def read(path: str) -> Iterator[Record | UnsupportedInput]:
    """The structure of each Link1 step that gives one."""
    text = re.sub(r"(?m)^[ \t]*!.*\n|!.*", "", whole_text(path, MAX_INPUT_BYTES))
    for index, step in enumerate(re.split(r"(?i)--link1--", text)):
        route = re.search(r"(?m)^[ \t]*#", step)
        parts = re.split(r"\n[ \t]*(?=\n)", step[route.start() :].lower()) if route else []
        if parts and not _FROM_CHECKPOINT.search(parts[0]):
            yield attempt(_record, parts)
        elif index == 0:
            cause = "takes its geometry from a checkpoint file" if parts else "has no route line (#)"
            yield UnsupportedInput("format", f"the Gaussian input {cause}, so it gives no atoms")


def _record(parts: list[str]) -> Record:
    """`parts` are the sections between blank lines: route, title, molecule, and any that follow."""
    charged = re.compile(r"\s*([-+]?\d+)[ \t,]+(\d+)[-+\d \t,]*\n(?=[ \t]*\w)")
    found = [(index, head) for index, part in enumerate(parts) if index and (head := charged.match(part))]
    if not found:
        raise UnsupportedInput("format", "the Gaussian input has no charge and multiplicity line with atoms after it")
    index, head = found[0]
    atoms, *listed = _HEADING.split(parts[index][head.end() :])
    variables = dict(_VARIABLE.findall("\n".join(listed + parts[index + 1 : index + 3])))
    rows = [re.sub(r"\(.*?\)", "", line).replace(",", " ").split() for line in atoms.splitlines() if line.strip()]
    check_atom_count(len(rows))
    traits = multiplicity_traits(int(head[2]))
    if any(row[0] == "tv" for row in rows):
        traits["periodic"] = "the input has translation vectors (Tv)"
        rows = [row for row in rows if row[0] != "tv"]
    placed: list[Floats] = []
    labels: dict[str, int] = {}
    for row in rows:
        placed.append(_position(row[1:], placed, labels, variables))
        labels[row[0]] = len(placed)
    real = [atom for atom, row in enumerate(rows) if not re.fullmatch(r"x+\d*|-1", row[0])]
    numbers = [element(rows[atom][0]) for atom in real]
    return structure(numbers, np.array(placed)[real], int(head[1]), traits, bohr=bool(_BOHR.search(parts[0])))


def _position(words: list[str], placed: list[Floats], labels: dict[str, int], variables: dict[str, str]) -> Floats:
    layer = next(
        (i for i, word in enumerate(words) if i > 2 and word in "hml" and word not in variables and word not in labels),
        None,
    )
    words = words[:layer]  # an ONIOM layer and its link atom follow the coordinates
    if len(words) == 3 or (len(words) == 4 and re.fullmatch(r"0|-\d+", words[0])):  # with a freeze flag
        return np.array([value(word, variables) for word in words[-3:]])
    if len(words) > 7 or words[6:] not in ([], ["0"]) or not all(w.isdigit() or w in labels for w in words[:6:2]):
        raise UnsupportedInput(
            "format", f"{quote(' '.join(words))} is neither x y z nor a Z-matrix line with a dihedral"
        )
    references = [labels[word] if not word.isdigit() else int(word) for word in words[:6:2]]
    return place(placed, references, [value(word, variables) for word in words[1:6:2]])
