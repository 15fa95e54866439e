"""From a file's structures to their lifted energies."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import groupby, islice
from typing import NamedTuple

from ..checks import Allowances
from ..checks.traits import check_traits
from ..correction import Corrector, Result
from ..errors import UnsupportedInput
from ..levels import Level, parse_level
from ..models.model import ModelLike
from ..molecule import Floats, Molecule
from ..readers import read
from ..readers.record import Job, Record, molecule_of


class Entry(NamedTuple):
    """One structure as it was read."""

    file: str
    frame: int
    record: Record | UnsupportedInput


@dataclass(frozen=True)
class Settings:
    """What the user said beside the files."""

    level: str | None = None
    charge: int | None = None
    model: ModelLike = None
    allow: Allowances = field(default_factory=Allowances)
    gradient: bool = False
    integrals: str = "fitted"  # for structure files; an output states its own


@dataclass
class Species:
    """A structure with its correction and, if there was one, its SCF."""

    molecule: Molecule
    result: Result
    job: Job | None = None
    gradient: Floats | None = None
    converged: bool | None = None  # of an optimisation
    frequencies: Floats | None = None  # per cm; an imaginary one is negative


Outcome = tuple[str, int, Species | UnsupportedInput]  # with its file and frame


def entries(paths: Iterable[str]) -> Iterator[Entry]:
    for path in paths:
        if path.lower().endswith(".json"):
            from ..qcschema_records import read_record

            try:
                yield Entry(path, 0, read_record(path))
            except UnsupportedInput as refusal:
                yield Entry(path, 0, refusal)
        else:
            yield from (Entry(path, frame, record) for frame, record in enumerate(read(path)))


def single_entry(name: str) -> Entry:
    """A file's only structure, or with `FILE@N` its frame N."""
    path, _, number = name.rpartition("@")
    if path and number.isdecimal() and not os.path.exists(name):
        for entry in entries([path]):
            if entry.frame == int(number):
                return entry._replace(file=name)
        raise UnsupportedInput("format", f"{path} has no frame {number}; frames count from 0")
    first, *more = islice(entries([name]), 2)
    if more:
        raise UnsupportedInput(
            "format", f"{name} has several frames, where one is needed: write {name}@0 for the first"
        )
    return first


def _level(job: Job | None, stated: str | None) -> Level:
    if job is None:
        if stated is None:
            raise UnsupportedInput("level", "a structure file does not say which SCF is meant: pass --level")
        return parse_level(stated)
    if stated is not None:
        level = parse_level(stated, job.level.basis.endswith("-cart"))
        if level.name != job.level.name or level.dispersion not in (None, job.level.dispersion):
            found = job.level.name + (f" with {job.level.dispersion}" if job.level.dispersion else "")
            raise UnsupportedInput("level", f"--level {stated} contradicts the file, which is {found}")
    return job.level


def correct_entries(chunk: Sequence[Entry], settings: Settings, corrector: Corrector | None = None) -> list[Outcome]:
    """Correct structures and outputs, in order. A `corrector` overrides the level and model."""
    found: dict[int, Species | UnsupportedInput] = {}
    ready, corrector_for = [], cache(partial(Corrector, model=settings.model, allow=settings.allow))
    for k, (_, _, record) in enumerate(chunk):
        try:
            molecule, job = molecule_of(record, settings.charge), getattr(record, "job", None)
            check_traits(molecule.traits, settings.allow.gas_phase_correction, settings.allow.ignore_cell)
            job = None if corrector else job
            own = corrector or corrector_for(_level(job, settings.level))
            own.check(molecule)
            ready.append(((own.level.name, job.integrals if job else settings.integrals), k, own, molecule, job))
        except UnsupportedInput as refusal:
            found[k] = refusal
    for (_, integrals), group in groupby(sorted(ready, key=lambda item: item[:2]), key=lambda item: item[0]):
        _, places, correctors, molecules, jobs = zip(*group, strict=True)
        results = correctors[0].compute(molecules, settings.gradient, integrals)
        for k, molecule, job, result in zip(places, molecules, jobs, results, strict=True):
            found[k] = Species(molecule, result, job, result.gradient)
    return [(entry.file, entry.frame, found[k]) for k, entry in enumerate(chunk)]
