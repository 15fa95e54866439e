"""The options and rows that the commands on molecules share."""

import textwrap
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any

from ..checks import Allowances
from ..errors import UnsupportedInput
from ..levels import NO_BASIS
from ..units import PER_HARTREE
from ..workflows.species import Outcome
from .tables import Column, Row, Table, refusal_row

DIFFERENCES = [
    Column("uncorrected_hartree", "uncorrected"),
    Column("energy_hartree", "lifted"),
    Column("uncertainty_hartree", "+/-"),
]


def common_settings(arguments: Namespace) -> dict[str, Any]:
    return {
        "level": getattr(arguments, "level", None),
        "charge": arguments.charge,
        "model": arguments.model,
        "allow": Allowances(not arguments.no_structure_check, arguments.gas_phase_correction, arguments.ignore_cell),
        "gradient": getattr(arguments, "gradient", False),
    }


def place_columns(files: Sequence[str]) -> list[Column]:
    return [Column("file", "file", min(max(map(len, files), default=0), 60)), Column("frame", "frame", format="d")]


def energy_table(arguments: Namespace, files: Sequence[str], with_scf: bool = True) -> Table:
    columns = [
        *place_columns(files),
        Column("level", "level", 17),
        *[Column("scf_energy_hartree", "SCF energy", total=True)] * with_scf,
        Column("correction_hartree", "correction"),
        Column("uncertainty_hartree", "+/-"),
        *[Column("energy_hartree", "lifted energy", total=True)] * with_scf,
    ]
    extra = [
        "target",
        "model",
        "dispersion",
        "dispersion_hartree",
        "temperature_kelvin",
        "enthalpy_hartree",
        "free_energy_hartree",
    ]
    optional = {"gradient": "gradient_hartree_per_bohr", "optimize": "converged", "frequencies": "frequencies_per_cm"}
    return Table(
        arguments, columns, extra + [key for option, key in optional.items() if getattr(arguments, option, False)]
    )


def row_of(outcome: Outcome) -> Row:
    file, frame, species = outcome
    row: Row = {"file": file, "frame": frame}
    if isinstance(species, UnsupportedInput):
        return row | refusal_row(species)
    result, job = species.result, species.job
    row |= {"level": result.level, "target": result.target, "model": result.model}
    if result.level.endswith(f"/{NO_BASIS}"):
        row |= {"level": result.target, "energy_hartree": result.correction}
    else:
        row |= {"correction_hartree": result.correction, "uncertainty_hartree": result.uncertainty}
    if job:
        row |= {"scf_energy_hartree": job.scf_energy, "energy_hartree": job.energy + result.correction}
        if job.level.dispersion:
            row |= {"dispersion": job.level.dispersion, "dispersion_hartree": job.dispersion_energy}
        for key, term in (("enthalpy_hartree", job.enthalpy_term), ("free_energy_hartree", job.free_energy_term)):
            if term is not None:
                row |= {"temperature_kelvin": job.temperature, key: row["energy_hartree"] + term}
    if species.gradient is not None:
        row["gradient_hartree_per_bohr"] = species.gradient.tolist()
    if species.converged is not None:
        row["converged"] = species.converged
    if species.frequencies is not None:
        row["frequencies_per_cm"] = species.frequencies.tolist()
    return row


def notes_of(row: Row, unit: str) -> Iterator[str]:
    """What does not fit in a table's columns."""
    if "dispersion" in row:
        size = row["dispersion_hartree"] * PER_HARTREE[unit]
        yield f"the lifted energy holds {row['dispersion']} dispersion: {size:.5g} {unit}"
    if "converged" in row:
        yield "optimisation " + ("converged" if row["converged"] else "did NOT converge")
    for key, name in (("enthalpy_hartree", "enthalpy"), ("free_energy_hartree", "free energy")):
        if key in row:
            yield f"lifted {name} at {row['temperature_kelvin']} K: {row[key]:.6f} Hartree"
    if "frequencies_per_cm" in row:
        yield from textwrap.wrap("frequencies (1/cm): " + " ".join(f"{f:.1f}" for f in row["frequencies_per_cm"]), 100)
    if "gradient_hartree_per_bohr" in row:
        yield "gradient (Hartree/bohr):"
        yield from (
            f"{k + 1:5d} {x:z13.8f} {y:z13.8f} {z:z13.8f}"
            for k, (x, y, z) in enumerate(row["gradient_hartree_per_bohr"])
        )
