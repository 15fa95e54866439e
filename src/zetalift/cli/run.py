"""`zetalift run`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from ..data.files import frame_text
from ..data.frames import Frame
from ..errors import UnsupportedInput, require
from ..models.model import load_model
from ..parallel import cores, pool, run_tasks
from ..readers.record import Record
from ..workflows.run import RunSettings, run_entry
from ..workflows.species import Entry, Outcome, Species, entries
from .progress import Progress
from .rows import common_settings, energy_table, notes_of, row_of
from .tables import Row


def _from_smiles(smiles: str) -> Entry:
    require("rdkit", "pyscf")
    from ..data.smiles import from_smiles

    try:
        molecule = from_smiles(smiles)
    except UnsupportedInput as refusal:
        return Entry(smiles, 0, refusal)
    return Entry(smiles, 0, Record(molecule.numbers, molecule.positions, molecule.charge, molecule.traits))


class Geometries:
    """Where final geometries go. The result of a long optimisation is never dropped."""

    def __init__(self, arguments: Namespace, output: str | None, inputs: Sequence[str]) -> None:
        self.output, self.optimised, self.mode = output, arguments.optimize, "w"
        if output and os.path.exists(output) and any(os.path.exists(f) and os.path.samefile(f, output) for f in inputs):
            arguments.usage_error(f"{output} is an input too, and would be overwritten")

    def keep(self, outcome: Outcome, row: Row) -> list[str]:
        """Write the geometry to the file. With none, an optimised one goes into `row` and the returned notes."""
        if not isinstance(species := outcome[2], Species) or not (self.output or self.optimised):
            return []
        own = row_of(outcome)
        info = {key: str(own[key]) for key in ("file", "frame", "level", "target", "converged") if key in own}
        text = frame_text(Frame(species.molecule, info | {"lifted_energy_hartree": f"{own['energy_hartree']:.8f}"}))
        if not self.output:
            row["positions_bohr"] = species.molecule.positions.tolist()
            return ["geometry (Angstrom):", *text.splitlines()[2:]]
        with open(self.output, self.mode, encoding="utf-8") as file:
            file.write(text)
        self.mode = "a"
        return []


def run_all(arguments: Namespace, todo: Sequence[Entry], settings: RunSettings) -> Iterator[Outcome]:
    """Run the SCFs where the options say, with progress."""
    require("pyscf", "pyscf")
    progress, scheduler = Progress("structures", len(todo)), getattr(arguments, "scheduler", None)

    def on_step(state: dict[str, Any]) -> None:
        progress.advance(0, f"step {state['self'].cycle}, largest gradient {abs(state['gradients']).max():.1e}")

    with pool(min(arguments.workers or cores(), len(todo)), scheduler) as (executor, window):
        work = partial(
            run_entry, settings=settings, on_step=None if executor else on_step, threads=1 if scheduler else None
        )
        for outcome in run_tasks(work, todo, executor, max(window, 64)):
            progress.clear()
            yield outcome
            progress.advance()
    progress.clear()


def run(arguments: Namespace) -> int:
    if not arguments.files and not arguments.smiles:
        arguments.usage_error("give a structure file or --smiles")
    load_model(arguments.model)
    todo = [*entries(arguments.files), *map(_from_smiles, arguments.smiles)]
    output = arguments.output
    if arguments.shard:
        todo, output = todo[arguments.shard[0] :: arguments.shard[1]], output and shard_name(output, arguments.shard)
    options = {"optimize": arguments.optimize, "frequencies": arguments.frequencies, "most_steps": arguments.max_steps}
    geometries = Geometries(arguments, output, arguments.files)
    table = energy_table(arguments, [*arguments.files, *arguments.smiles])
    for outcome in run_all(arguments, todo, RunSettings(**common_settings(arguments), **options)):
        row = row_of(outcome)
        table.refused |= row.get("converged") is False
        table.write(row, [*notes_of(row, arguments.unit), *geometries.keep(outcome, row)])
        sys.stdout.flush()
    return table.status


def shard_name(path: str, shard: tuple[int, int]) -> str:
    """Each job of an array writes its own file: out.xyz becomes out.0of8.xyz."""
    folder, name = os.path.split(path)
    stem, dot, suffixes = name.partition(".")
    return os.path.join(folder, f"{stem}.{shard[0]}of{shard[1]}{dot}{suffixes}")
