"""`zetalift explain`."""

import json
from argparse import Namespace

import numpy as np

from ..elements import SYMBOLS
from ..errors import UnsupportedInput
from ..readers.record import molecule_of
from ..surrogate import Explanation, explain_molecule, predictor
from ..units import BOHR
from ..workflows.species import entries
from .rows import common_settings
from .tables import Column, Row, Table, printable, refusal_row

_COLUMNS = [
    Column("term", "atom or pair", 12),
    Column("charge", "charge", 7, "+.3f"),
    Column("distance_angstrom", "r (A)", 7, ".3f"),
    Column("equilibrium_angstrom", "r eq (A)", 7, ".3f"),
    Column("beta1", "beta1", 6, ".3f"),
    Column("beta2_hartree", "beta2"),
    Column("beta3", "beta3", 6, ".2f"),
    Column("beta4_angstrom", "beta4 (A)", 6, ".3f"),
    *(Column(f"{name}_hartree", name) for name in ("coulomb", "bond", "wall")),
    Column("energy_hartree", "energy", total=True),
]


def _rows(found: Explanation) -> tuple[list[Row], list[Row]]:
    names = [f"{SYMBOLS[z]}{k + 1}" for k, z in enumerate(found.numbers)]
    atoms = [
        {"term": name, "charge": float(charge), "energy_hartree": float(energy)}
        for name, charge, energy in zip(names, found.charges, found.self_energies, strict=True)
    ]
    values = np.column_stack(
        [
            *(found.distances * BOHR, found.equilibrium_distances() * BOHR),
            *(found.screening, found.depth, found.stiffness, found.reach * BOHR),
            *(found.coulomb, found.bond, found.wall, found.coulomb + found.bond + found.wall),
        ]
    )
    pairs = [
        {"term": f"{names[i]}-{names[j]}", "atoms": [i, j]}
        | {column.key: None if np.isnan(value) else value for column, value in zip(_COLUMNS[2:], row, strict=True)}
        for (i, j), row in zip(found.pairs.tolist(), values.tolist(), strict=True)
    ]
    return atoms, pairs


def explain(arguments: Namespace) -> int:
    corrector, plot = predictor(arguments.model, common_settings(arguments)["allow"]), arguments.plot
    table = Table(arguments, _COLUMNS, ["file", "frame"])
    for file, frame, record in entries(arguments.files):
        place: Row = {"file": file, "frame": frame}
        table.note(f"{printable(file)}, frame {frame}")
        try:
            molecule = molecule_of(record, arguments.charge)
            corrector.check(molecule)
            found = explain_molecule(corrector, molecule)
        except UnsupportedInput as refusal:
            table.write(place | refusal_row(refusal))
            continue
        (atoms, pairs), total = _rows(found), {"energy_hartree": found.energy}
        if arguments.json:
            print(
                json.dumps(
                    place | {"target": found.target, "model": found.model, **total, "atoms": atoms, "pairs": pairs}
                )
            )
        else:
            for row in (*atoms, *pairs, {"term": "total", **total}):
                table.write(place | row)
        if plot:
            from ..plots import plot_pairs

            plot_pairs(found, arguments.unit, plot)
            plot = None
    return table.status
