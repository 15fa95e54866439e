"""`zetalift reaction`, `scan` and `extrapolate`."""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..checks.traits import check_traits
from ..correction import Corrector
from ..errors import UnsupportedInput, require
from ..levels import parse_level
from ..readers.record import Record
from ..units import BOHR
from ..workflows import scan as curves
from ..workflows.baselines import CARDINAL, feller
from ..workflows.reaction import PROTON, Difference, difference, parse_equation, rank
from ..workflows.run import DEFAULT_LEVEL, RunSettings
from ..workflows.species import Entry, Outcome, Species, correct_entries, entries, molecule_of
from .progress import Progress
from .rows import common_settings, place_columns, row_of
from .run import run_all
from .tables import Column, Row, Table, refusal_row

_ENERGIES = [
    Column("uncorrected_hartree", "uncorrected"),
    Column("energy_hartree", "lifted"),
    Column("uncertainty_hartree", "+/-"),
]
_THERMAL = [Column("enthalpy_hartree", "enthalpy"), Column("free_energy_hartree", "free energy")]


def _outcomes(arguments: Namespace, read: Sequence[Entry]) -> list[Outcome]:
    """Outputs are corrected as they are, and structures get an SCF first."""
    settings = RunSettings(**common_settings(arguments), optimize=arguments.optimize, frequencies=arguments.frequencies)
    bare = [isinstance(entry.record, Record) and entry.record.job is None for entry in read]
    finished = iter(correct_entries([entry for entry, todo in zip(read, bare, strict=True) if not todo], settings))
    fresh = iter(
        list(run_all(arguments, [entry for entry, todo in zip(read, bare, strict=True) if todo], settings))
        if any(bare)
        else ()
    )
    stalled = UnsupportedInput("unconverged", "the optimisation did not converge")
    outcomes = (next(fresh if todo else finished) for todo in bare)
    return [
        (file, frame, stalled if getattr(found, "converged", None) is False else found)
        for file, frame, found in outcomes
    ]


def _difference_row(found: Difference, example: Species) -> Row:
    row = {"level": example.result.level, "target": example.result.target, "model": example.result.model}
    row |= {"dispersion": example.job.level.dispersion} if example.job and example.job.level.dispersion else {}
    keys = [column.key for column in (*_ENERGIES, *_THERMAL)] + ["temperature_kelvin"]
    values = dict(zip(keys, found, strict=True)) | {"correction_hartree": found.lifted - found.uncorrected}
    return row | {key: value for key, value in values.items() if value is not None}


def _single(path: str) -> Entry:
    first, *more = (entry for entry, _ in zip(entries([path]), range(2), strict=False))
    if more:
        raise UnsupportedInput("format", f"{path} has several frames, where one structure is needed")
    return first


def _equation(arguments: Namespace, text: str) -> Row:
    terms = parse_equation(text)
    species: dict[str, Species] = {}
    for file, _, found in _outcomes(
        arguments, [_single(name) for name in dict.fromkeys(n for _, n in terms if n != PROTON)]
    ):
        if isinstance(found, UnsupportedInput):
            raise UnsupportedInput(found.code, f"{file}: {found}")
        species[file] = found
    result = difference([(coefficient, species.get(name)) for coefficient, name in terms])
    return _difference_row(result, next(iter(species.values())))


def _equations(arguments: Namespace) -> int:
    rows = []
    for text in arguments.items:
        try:
            rows.append({"reaction": text} | _equation(arguments, text))
        except UnsupportedInput as refusal:
            rows.append({"reaction": text} | refusal_row(refusal))
    thermal = any("temperature_kelvin" in row for row in rows)
    columns = [Column("reaction", "reaction", max(map(len, arguments.items))), Column("level", "level", 17), *_ENERGIES]
    columns += [*_THERMAL, Column("temperature_kelvin", "at (K)", format=".2f")] * thermal
    table = Table(arguments, columns, ["target", "model"])
    for row in rows:
        table.write(row)
    return table.status


def _ranking(arguments: Namespace) -> int:
    outcomes = _outcomes(arguments, list(entries(arguments.items)))
    good = [(file, frame, found) for file, frame, found in outcomes if isinstance(found, Species)]
    ranked, temperature = rank([found for *_, found in good], arguments.temperature) if good else ([], 0.0)
    thermal = bool(ranked) and ranked[0][1].free_energy is not None
    columns = [
        *place_columns(arguments.items),
        *_ENERGIES,
        *_THERMAL * thermal,
        Column("weight", "weight", format=".4f"),
    ]
    table = Table(arguments, columns, ["temperature_kelvin", "level", "target", "model"])
    for k, above, weight in ranked:
        file, frame, found = good[k]
        table.write(
            {
                "file": file,
                "frame": frame,
                **_difference_row(above, found),
                "weight": weight,
                "temperature_kelvin": temperature,
            }
        )
    for outcome in outcomes:
        if not isinstance(outcome[2], Species):
            table.write(row_of(outcome))
    if ranked:
        table.note(
            f"Relative to the lowest. Boltzmann weights at {temperature:g} K, by lifted {'free ' * thermal}energy."
        )
    return table.status


def reaction(arguments: Namespace) -> int:
    arrows = [
        not os.path.exists(item) and any(arrow in item for arrow in ("->", "=>", "→")) for item in arguments.items
    ]
    if any(arrows) and not all(arrows):
        arguments.usage_error('put each equation in quotes: "a.out + b.out -> c.out"')
    return _equations(arguments) if any(arrows) else _ranking(arguments)


def scan(arguments: Namespace) -> int:
    from ..plots import plot_scan

    require("matplotlib", "plot")
    settings, entry = common_settings(arguments), _single(arguments.file)
    job = getattr(entry.record, "job", None)
    level = job.level if job and not arguments.level else parse_level(arguments.level or DEFAULT_LEVEL, cartesian=False)
    corrector, scales = (
        Corrector(level, settings["model"], settings["allow"]),
        arguments.scales or curves.STANDARD_SCALES,
    )
    columns = [Column("scale", "scale", format=".3f"), Column("distance_angstrom", "contact (A)", format=".3f")]
    table = Table(arguments, [*columns, _ENERGIES[0], Column("counterpoise_hartree", "counterpoise"), *_ENERGIES[1:]])
    molecule, points, progress = molecule_of(entry.record, arguments.charge), [], Progress("points", len(scales))
    keys, target = [column.key for column in table.columns], corrector.model.levels[level.name]
    for point in curves.scan(
        molecule, corrector, arguments.fragment, arguments.fragment_charge, scales, not arguments.no_counterpoise
    ):
        progress.clear()
        points.append(point)
        row = dict(zip(keys, point._replace(distance=point.distance * BOHR), strict=True))
        table.write(row | {"level": level.name, "target": target, "model": corrector.model.identifier})
        progress.advance()
    progress.clear()
    plot_scan(
        points, level.name, target, arguments.unit, path := arguments.plot or f"{Path(arguments.file).stem}-scan.png"
    )
    table.note(f"Wrote {path}")
    return 0


def _ladder_of_outputs(paths: Sequence[str]) -> tuple[list[float], int]:
    steps = []
    for entry in map(_single, paths):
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
    from ..data.files import read_frames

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
