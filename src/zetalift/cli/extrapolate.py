"""`zetalift extrapolate`."""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence

import numpy as np

from ..checks.traits import check_traits
from ..data.files import read_frames
from ..errors import UnsupportedInput
from ..readers.record import molecule_of
from ..workflows.baselines import CARDINAL, feller
from ..workflows.species import single_entry
from .rows import place_columns
from .tables import Column, Row, Table, refusal_row


def _ladder_of_outputs(paths: Sequence[str]) -> tuple[list[float], int]:
    steps = []
    for entry in map(single_entry, paths):
        molecule, job = molecule_of(entry.record, None), getattr(entry.record, "job", None)
        check_traits(molecule.traits, gas_phase_correction=True)
        if job is None or job.level.basis not in CARDINAL:
            raise UnsupportedInput("level", f"{entry.file} is no finished output in STO-3G or a cc-pVXZ basis")
        shape = np.sort(np.linalg.norm(molecule.positions - molecule.positions.mean(0), axis=1))
        kind = job.level._replace(basis=""), molecule.charge, sorted(molecule.numbers), sorted(molecule.traits)
        steps.append((CARDINAL[job.level.basis], job.energy, kind, shape))
    cardinals, energies, kinds, shapes = zip(*sorted(steps, key=lambda step: step[0]), strict=True)
    if any(kind != kinds[0] for kind in kinds) or np.ptp(shapes, axis=0).max() > 1e-3 or set(np.diff(cardinals)) != {1}:
        raise UnsupportedInput("mixed", "the outputs must be one geometry and method, in three consecutive bases")
    return list(energies), cardinals[0]


def _ladders(arguments: Namespace) -> Iterator[tuple[Row, list[float], int]]:
    items, first = arguments.items, arguments.first
    if len(items) == 3 and not any(map(os.path.exists, items)):
        try:
            yield {}, [float(item) for item in items], first
        except ValueError:
            arguments.usage_error("give three energies, or files that exist")
    elif len(items) == 3 and not any(".xyz" in item for item in items):
        yield {}, *_ladder_of_outputs(items)
    else:
        bases, found = list(CARDINAL)[first - 1 : first + 2], False
        for path in items:
            for k, frame in enumerate(read_frames(path)):
                for method in dict.fromkeys(level.split("/")[0] for level in frame.energies):
                    if all(f"{method}/{basis}" in frame.energies for basis in bases):
                        found = True
                        yield (
                            {"file": path, "frame": k, "method": method},
                            [frame.energies[f"{method}/{b}"] for b in bases],
                            first,
                        )
        if not found:
            raise UnsupportedInput("data", f"no frame has energies in all of {', '.join(bases)}")


def extrapolate(arguments: Namespace) -> int:
    columns = [
        Column("energy_hartree", f"energy at X = {arguments.to:g}", total=True),
        Column("limit_hartree", "limit", total=True),
    ]
    table = None
    for row, energies, first in _ladders(arguments):
        table = table or Table(
            arguments, [*place_columns(arguments.items), Column("method", "method")] * bool(row) + columns
        )
        try:
            table.write(
                row
                | {
                    "energy_hartree": feller(energies, first, arguments.to),
                    "limit_hartree": feller(energies, first, np.inf),
                }
            )
        except UnsupportedInput as refusal:
            table.write(row | refusal_row(refusal))
    return table.status if table else 0
