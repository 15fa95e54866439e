"""`zetalift conformers`."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..data.conformers import search
from ..data.files import write_frames
from ..data.frames import Frame
from ..parallel import cores, pool, run_tasks
from .progress import Progress


def conformers(arguments: Namespace) -> int:
    def mapper(relax: Callable[[Any], Any], starts: Sequence[Any]) -> Iterator[Any]:
        progress = Progress("structures", len(starts))
        with pool(min(arguments.workers or cores(), len(starts))) as (executor, window):
            for relaxed in run_tasks(relax, starts, executor, window, ordered=False):
                progress.advance()
                yield relaxed
        progress.clear()

    found = search(arguments.smiles, arguments.count, arguments.seed, mapper)
    write_frames(
        arguments.output,
        (Frame(molecule, {"smiles": arguments.smiles, "xtb_kcal_mol": f"{above:.3f}"}) for above, molecule in found),
    )
    print(f"Wrote {len(found)} structure(s) to {arguments.output}, within {found[-1][0]:.1f} kcal/mol in GFN2-xTB")
    return 0
