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


def _from_smiles(smiles: str) -> Entry:
    require("rdkit", "pyscf")
    from ..data.smiles import from_smiles

    try:
        molecule = from_smiles(smiles)
    except UnsupportedInput as refusal:
        return Entry(smiles, 0, refusal)
    return Entry(smiles, 0, Record(molecule.numbers, molecule.positions, molecule.charge, molecule.traits))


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
    if (
        output
        and os.path.exists(output)
        and any(os.path.exists(f) and os.path.samefile(f, output) for f in arguments.files)
    ):
        arguments.usage_error(f"{output} is an input too, and would be overwritten")
    if arguments.shard:
        todo, output = todo[arguments.shard[0] :: arguments.shard[1]], output and shard_name(output, arguments.shard)
    options = {"optimize": arguments.optimize, "frequencies": arguments.frequencies, "most_steps": arguments.max_steps}
    table, mode = energy_table(arguments, [*arguments.files, *arguments.smiles]), "w"
    for outcome in run_all(arguments, todo, RunSettings(**common_settings(arguments), **options)):
        row, species = row_of(outcome), outcome[2]
        table.refused |= row.get("converged") is False
        notes = list(notes_of(row, arguments.unit))
        if isinstance(species, Species) and (output or arguments.optimize):
            info = {key: str(row[key]) for key in ("file", "frame", "level", "target", "converged") if key in row}
            text = frame_text(Frame(species.molecule, info | {"lifted_energy_hartree": f"{row['energy_hartree']:.8f}"}))
            if output:
                with open(output, mode, encoding="utf-8") as file:
                    file.write(text)
                mode = "a"
            else:  # the result of a long optimisation is never dropped
                row["positions_bohr"] = species.molecule.positions.tolist()
                notes += ["geometry (Angstrom):", *text.splitlines()[2:]]
        table.write(row, notes)
        sys.stdout.flush()
    return table.status


def shard_name(path: str, shard: tuple[int, int]) -> str:
    """Each job of an array writes its own file: out.xyz becomes out.0of8.xyz."""
    folder, name = os.path.split(path)
    stem, dot, suffixes = name.partition(".")
    return os.path.join(folder, f"{stem}.{shard[0]}of{shard[1]}{dot}{suffixes}")
