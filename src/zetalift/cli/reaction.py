"""`zetalift reaction`."""

import os
from argparse import Namespace
from collections.abc import Sequence

from ..errors import UnsupportedInput
from ..readers.record import Record
from ..workflows.reaction import PROTON, Difference, difference, parse_equation, rank
from ..workflows.run import RunSettings
from ..workflows.species import Entry, Outcome, Species, correct_entries, entries, single_entry
from .rows import DIFFERENCES, common_settings, place_columns, row_of
from .run import Geometries, run_all
from .tables import Column, Row, Table, refusal_row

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
    keys = [column.key for column in (*DIFFERENCES, *_THERMAL)] + ["temperature_kelvin"]
    values = dict(zip(keys, found, strict=True)) | {"correction_hartree": found.lifted - found.uncorrected}
    return row | {key: value for key, value in values.items() if value is not None}


def _equation(arguments: Namespace, text: str, known: dict[str, Outcome]) -> Row:
    """`known` gains the species, so that each is computed once for all equations."""
    terms = parse_equation(text)
    names = dict.fromkeys(name for _, name in terms if name != PROTON)
    fresh = [name for name in names if name not in known]
    known.update(zip(fresh, _outcomes(arguments, list(map(single_entry, fresh))), strict=True))
    species: dict[str, Species] = {}
    for name in names:
        if isinstance(found := known[name][2], UnsupportedInput):
            raise UnsupportedInput(found.code, f"{name}: {found}")
        species[name] = found
    result = difference([(coefficient, species.get(name)) for coefficient, name in terms])
    return _difference_row(result, next(iter(species.values())))


def _equations(arguments: Namespace) -> int:
    if arguments.output:
        arguments.usage_error("-o is for a ranking; to keep a species' geometry, use `zetalift run --optimize -o`")
    rows, known = [], dict[str, Outcome]()
    for text in arguments.items:
        try:
            rows.append({"reaction": text} | _equation(arguments, text, known))
        except UnsupportedInput as refusal:
            rows.append({"reaction": text} | refusal_row(refusal))
    thermal = any("temperature_kelvin" in row for row in rows)
    columns = [
        Column("reaction", "reaction", max(map(len, arguments.items))),
        Column("level", "level", 17),
        *DIFFERENCES,
    ]
    columns += [*_THERMAL, Column("temperature_kelvin", "at (K)", format=".2f")] * thermal
    table = Table(arguments, columns, ["target", "model"])
    for row in rows:
        table.write(row, [f"both energies hold {row['dispersion']} dispersion"] if "dispersion" in row else [])
    return table.status


def _ranking(arguments: Namespace) -> int:
    geometries = Geometries(arguments, arguments.output, arguments.items)
    outcomes = _outcomes(arguments, list(entries(arguments.items)))
    good = [(file, frame, found) for file, frame, found in outcomes if isinstance(found, Species)]
    ranked, temperature = rank([found for *_, found in good], arguments.temperature) if good else ([], 0.0)
    thermal = bool(ranked) and ranked[0][1].free_energy is not None
    columns = [
        *place_columns(arguments.items),
        *DIFFERENCES,
        *_THERMAL * thermal,
        Column("weight", "weight", format=".4f"),
    ]
    table = Table(arguments, columns, ["temperature_kelvin", "level", "target", "model"])
    for k, above, weight in ranked:
        file, frame, found = good[k]
        row = {"file": file, "frame": frame, **_difference_row(above, found)}
        row |= {"weight": weight, "temperature_kelvin": temperature}
        table.write(row, geometries.keep(good[k], row))
    for outcome in outcomes:
        if not isinstance(outcome[2], Species):
            table.write(row_of(outcome))
    if ranked:
        dispersion = f", with {row['dispersion']} dispersion" if "dispersion" in row else ""
        order = f"by lifted {'free ' * thermal}energy{dispersion}"
        table.note(f"Relative to the lowest. Boltzmann weights at {temperature:g} K, {order}.")
    return table.status


def reaction(arguments: Namespace) -> int:
    arrows = [
        not os.path.exists(item) and any(arrow in item for arrow in ("->", "=>", "→")) for item in arguments.items
    ]
    if any(arrows) and not all(arrows):
        arguments.usage_error('put each equation in quotes: "a.out + b.out -> c.out"')
    return _equations(arguments) if any(arrows) else _ranking(arguments)
