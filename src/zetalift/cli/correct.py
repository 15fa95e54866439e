"""`zetalift correct` and `zetalift predict`: streamed in constant memory, on all cores once the job proves long."""

import os
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial

from ..correction import Corrector
from ..errors import UnsupportedInput
from ..models.model import load_model
from ..surrogate import predictor
from ..workflows.species import Entry, Settings, correct_entries, entries
from .progress import Progress
from .rows import common_settings, energy_table, notes_of, place_columns, row_of
from .tables import Column, Row, Table

_CHUNK_ATOMS = 2000
_SERIAL_SECONDS = 0.3  # about what starting the workers costs
_OUTPUTS = (".out", ".log", ".json")
Chunk = list[Entry | str]  # an output goes by its name, so that a worker reads it


def _chunks(paths: Sequence[str]) -> Iterator[Chunk]:
    chunk: Chunk = []
    atoms = 0
    for path in paths:
        for item in [path] if path.lower().endswith(_OUTPUTS) else entries([path]):
            chunk.append(item)
            unread = isinstance(item, str) or isinstance(item.record, UnsupportedInput)
            atoms += 100 if unread else len(item.record.numbers)  # type: ignore[union-attr]
            if atoms >= _CHUNK_ATOMS:
                yield chunk
                chunk, atoms = [], 0
    if chunk:
        yield chunk


def _rows(chunk: Chunk, settings: Settings, totals: bool) -> list[Row]:
    read = [entry for item in chunk for entry in (entries([item]) if isinstance(item, str) else [item])]
    corrector = predictor(settings.model, settings.allow) if totals else None
    return [row_of(outcome) for outcome in correct_entries(read, settings, corrector)]


def _stream(arguments: Namespace, settings: Settings, totals: bool) -> Iterator[list[Row]]:
    work, chunks, began = partial(_rows, settings=settings, totals=totals), _chunks(arguments.files), time.monotonic()
    for chunk in chunks:
        yield work(chunk)
        if time.monotonic() - began > _SERIAL_SECONDS:
            from ..parallel import cores, pool, run_tasks

            with pool(arguments.workers or min(cores(), 8)) as (executor, window):  # workers start at the first task
                yield from run_tasks(work, chunks, executor, window)


def _print(arguments: Namespace, table: Table, settings: Settings, totals: bool = False) -> int:
    progress = Progress("structures")
    for rows in _stream(arguments, settings, totals):
        progress.clear()
        for row in rows:
            table.write(row, notes_of(row, arguments.unit))
        progress.advance(len(rows))
    progress.clear()
    return table.status


def correct(arguments: Namespace) -> int:
    load_model(arguments.model)
    settings = Settings(**common_settings(arguments), integrals=arguments.integrals)
    geometries = all(
        os.path.splitext(path)[1].lower() in (".xyz", ".sdf", ".mol", ".mol2", ".pdb") for path in arguments.files
    )
    return _print(arguments, energy_table(arguments, arguments.files, with_scf=not geometries), settings)


def predict(arguments: Namespace) -> int:
    surrogate: Corrector = predictor(arguments.model)
    columns = [
        *place_columns(arguments.files),
        Column("target", "aims at", 13),
        Column("energy_hartree", "energy", total=True),
    ]
    table = Table(arguments, columns, ["model", *["gradient_hartree_per_bohr"] * arguments.gradient])
    status = _print(arguments, table, Settings(**common_settings(arguments)), totals=True)
    if error := surrogate.model.errors.get("test", {}).get(surrogate.level.name):
        table.note(f"No SCF was run. The mean error on unseen small molecules is {error['mae_kcal_mol']:.1f} kcal/mol.")
    return status
