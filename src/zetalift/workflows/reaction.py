"""Reaction energies and conformer rankings. Errors that the species share cancel, draw by draw."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..elements import SYMBOLS, formula
from ..errors import UnsupportedInput
from ..readers.record import Job
from ..units import BOLTZMANN
from .species import Species

PROTON = "H+"
_TERM = re.compile(r"(\d+/[1-9]\d*|\d+(?:\.\d+)?)\s*\*?\s*(.+)")


class Difference(NamedTuple):
    """In Hartree. The enthalpy and free energy are lifted, and None unless every species has them."""

    uncorrected: float
    lifted: float
    uncertainty: float
    enthalpy: float | None
    free_energy: float | None
    temperature: float | None


def parse_equation(text: str) -> list[tuple[float, str]]:
    """Each species of `a.out + 2 b.out -> c.out` with its coefficient, which is negative for a reactant."""
    sides = re.split(r"-+>|=>|→", text)
    if len(sides) != 2:
        raise UnsupportedInput("reaction", 'an equation has one arrow, as in "a.out + 2 b.out -> c.out"')
    terms = []
    for sign, side in zip((-1, 1), sides, strict=True):
        for term in map(str.strip, re.split(r"(?<=\s)\+|(?<=\.[a-z]{3})\+", side)):
            if not term:
                raise UnsupportedInput("reaction", f"a species is missing in {text!r}")
            if (
                not os.path.exists(term)
                and (match := _TERM.fullmatch(term))
                and (match[2] == PROTON or " " in term or os.path.exists(match[2]))
            ):
                above, _, below = match[1].partition("/")
                terms.append((sign * float(above) / float(below or 1), match[2]))
            else:
                terms.append((float(sign), term))
    return terms


def _job(species: Species) -> Job:
    if species.job is None:
        raise UnsupportedInput("reaction", "every species needs an SCF energy")
    return species.job


def _check_comparable(everyone: Sequence[Species]) -> None:
    for what, values in (
        ("levels", {species.result.level for species in everyone}),
        ("dispersion terms", {_job(species).level.dispersion or "none" for species in everyone}),
        ("models", {species.result.model for species in everyone}),
        ("environments", {"solvated" if "solvent" in species.molecule.traits else "gas" for species in everyone}),
    ):
        if len(values) > 1:
            raise UnsupportedInput("mixed", f"the species mix {what}: {', '.join(sorted(values))}")


def _check_balance(terms: Sequence[tuple[float, Species | None]]) -> None:
    excess: dict[str, float] = {}
    for coefficient, species in terms:
        counts = Counter(SYMBOLS[z] for z in species.molecule.numbers) if species else {"H": 1}
        for name, count in (*counts.items(), ("charge", species.molecule.charge if species else 1)):
            excess[name] = excess.get(name, 0) + coefficient * count
    if wrong := [f"{name} {amount:+g}" for name, amount in excess.items() if abs(amount) > 1e-6]:
        raise UnsupportedInput(
            "unbalanced", f"the equation is not balanced; products minus reactants: {', '.join(wrong)}"
        )


def _proton_terms(temperature: float) -> tuple[float, float]:
    """H and G of a bare proton as an ideal gas at 1 atm."""
    heat, mass, pressure = BOLTZMANN * temperature, 1836.152673, 3.443966e-9
    return 2.5 * heat, -heat * float(np.log((mass * heat / (2 * np.pi)) ** 1.5 * heat / pressure))


def _common_temperature(jobs: Sequence[Job]) -> float | None:
    if any(job.free_energy_term is None or job.enthalpy_term is None for job in jobs):
        return None
    temperatures = sorted({job.temperature or 298.15 for job in jobs})
    if temperatures[-1] - temperatures[0] > 0.06:
        raise UnsupportedInput("mixed", f"the frequency jobs mix temperatures: {', '.join(map(str, temperatures))} K")
    return temperatures[0]


def difference(terms: Sequence[tuple[float, Species | None]]) -> Difference:
    """The sum over species, each times its coefficient. None stands for a bare proton."""
    real = [(coefficient, species) for coefficient, species in terms if species]
    if not real:
        raise UnsupportedInput("reaction", "the equation has no molecules")
    _check_comparable([species for _, species in real])
    _check_balance(terms)
    weights, jobs = np.array([coefficient for coefficient, _ in real]), [_job(species) for _, species in real]
    before = float(weights @ [job.energy for job in jobs])
    after = before + float(weights @ [species.result.correction for _, species in real])
    uncertainty = float(np.std(weights @ np.array([species.result.members for _, species in real])))
    if (temperature := _common_temperature(jobs)) is None:
        return Difference(before, after, uncertainty, None, None, None)
    protons = sum(coefficient for coefficient, species in terms if species is None)
    thermal = weights @ np.array([(job.enthalpy_term, job.free_energy_term) for job in jobs], dtype=float)
    enthalpy, free_energy = after + thermal + protons * np.array(_proton_terms(temperature))
    return Difference(before, after, uncertainty, float(enthalpy), float(free_energy), temperature)


def rank(
    conformers: Sequence[Species], temperature: float | None = None
) -> tuple[list[tuple[int, Difference, float]], float]:
    """Each conformer's index, height above the lowest and Boltzmann weight, lowest first; and the temperature.

    The order is by free energy if all have one, and otherwise by energy.
    """
    if len(kinds := {f"{formula(c.molecule.numbers)} (charge {c.molecule.charge})" for c in conformers}) > 1:
        raise UnsupportedInput("unbalanced", f"conformers must share a formula and charge: {', '.join(sorted(kinds))}")
    _check_comparable(conformers)
    own = _common_temperature([_job(conformer) for conformer in conformers])
    if own and temperature and abs(own - temperature) > 0.2:
        raise UnsupportedInput(
            "mixed", f"the free energies are for {own} K, so they give no weights at {temperature} K"
        )
    temperature = temperature or own or 298.15
    heights = np.array(
        [_job(c).energy + c.result.correction + (_job(c).free_energy_term or 0) * bool(own) for c in conformers]
    )
    order = heights.argsort(kind="stable").tolist()
    weights = np.exp((heights.min() - heights) / (BOLTZMANN * temperature))
    rows = []
    for k in order:
        above = difference([(1, conformers[k]), (-1, conformers[order[0]])])
        above = above if own else above._replace(enthalpy=None, free_energy=None, temperature=None)
        rows.append((k, above, float(weights[k] / weights.sum())))
    return rows, temperature
