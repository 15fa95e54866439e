"""Labels frames with PySCF, so that a kill at any moment loses at most the frames under way.

Each finished frame is written to its own file in a folder beside the output, by an atomic rename. The output is
replaced, again by a rename, only when all are there.
"""

import hashlib
import os
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..checks.bonds import contacts
from ..checks.traits import check_traits
from ..errors import UnsupportedInput
from ..levels import Level, parse_level
from ..parallel import run_tasks
from ..units import BOHR
from .files import read_frames, write_frames
from .frames import Frame

_UNCONVERGED = "unconverged"


class Task(NamedTuple):
    frame: Frame
    levels: list[Level]
    threads: int | None


def _key(frame: Frame) -> str:
    """The same for a frame before and after it has been written."""
    molecule = frame.molecule
    text = " ".join(f"{x:.6f}" for x in (molecule.positions * BOHR).ravel()).replace("-0.000000", "0.000000")
    return hashlib.sha256(
        f"{frame.info.get('id')} {molecule.charge} {molecule.numbers.tolist()} {text}".encode()
    ).hexdigest()[:24]


def check_frame(frame: Frame) -> None:
    """Refuse what no closed-shell SCF can label."""
    molecule = frame.molecule
    check_traits(molecule.traits)
    if (molecule.numbers.sum() - molecule.charge) % 2:
        check_traits({"open_shell": f"charge {molecule.charge} leaves an odd number of electrons"})
    if not 0 < molecule.numbers.min() <= molecule.numbers.max() < 37:
        raise UnsupportedInput("element", "only all-electron calculations from hydrogen to krypton are covered")
    if not np.isfinite(molecule.positions).all() or len(contacts(molecule, 0.4).ratio):
        raise UnsupportedInput("overlap", "atoms overlap, or a coordinate is NaN")


def label_task(task: Task) -> Frame:
    from ..pyscf.labels import label

    frame, grid = task.frame, task.frame.info.get("grid", "3")  # one grid for all of a frame's levels
    with threadpool_limits(task.threads):
        labels = label(frame.molecule, task.levels, int(grid))
    failed = [*frame.info.get(_UNCONVERGED, "").split(), *(level for level, found in labels.items() if not found)]
    return replace(
        frame,
        info=frame.info | {"grid": grid} | ({_UNCONVERGED: " ".join(failed)} if failed else {}),
        energies=frame.energies | {level: found[0] for level, found in labels.items() if found},
        gradients=frame.gradients | {level: found[1] for level, found in labels.items() if found},
    )


class Labelling:
    """The work that `output` still needs. Frames and labels that it already has are kept."""

    def __init__(self, frames: Sequence[Frame], levels: Sequence[str], output: str | os.PathLike[str]) -> None:
        self.levels = list(dict.fromkeys(parse_level(level, cartesian=False) for level in levels))
        if any(level.dispersion for level in self.levels):
            raise UnsupportedInput("level", "labels hold no dispersion term, as it does not depend on the basis")
        for frame in frames:
            check_frame(frame)
        self.output, self.parts = Path(output), Path(f"{output}.parts")
        stored = read_frames(*([self.output] if self.output.exists() else []), *sorted(self.parts.glob("*.xyz")))
        # When a file is labelled in place, its frames may have gained their ids since they were stored.
        nameless = {_key(replace(frame, info={})): frame.energies.keys() for frame in frames if "id" in frame.info}
        self.frames = {
            _key(frame): frame
            for frame in stored
            if not (_key(frame) in nameless and frame.energies.keys() <= nameless[_key(frame)])
        }
        self.wanted = list(dict.fromkeys(map(_key, frames)))
        for frame in frames:
            have = self.frames.setdefault(_key(frame), frame)
            have.energies, have.gradients = frame.energies | have.energies, frame.gradients | have.gradients

    def tasks(self, threads: int | None = None) -> list[Task]:
        tasks = []
        for frame in map(self.frames.__getitem__, self.wanted):
            tried = {*frame.gradients, *frame.info.get(_UNCONVERGED, "").split()}
            if levels := [level for level in self.levels if level.name not in tried]:
                tasks.append(Task(frame, levels, threads))
        return tasks

    def estimated_seconds(self) -> float:
        """Of one core, good to a factor of two or three. It also refuses a level that PySCF lacks."""
        from ..pyscf.build import mean_field, mole, shells

        total = 0.0
        for frame, levels, _ in (tasks := self.tasks()):
            for level in levels:
                size = sum(
                    (2 * shell[0] + 1) * (len(shell[-1]) - 1)
                    for z in frame.molecule.numbers
                    for shell in shells(level.basis, int(z))
                )
                total += (
                    0.2 + (size / 100) ** 2.6 * 0.9 + (level.method != "hf") * len(frame.molecule) * (0.06 + size / 700)
                )
        for level in self.levels if tasks else ():
            mean_field(mole(tasks[0].frame.molecule, level.basis), level)
        return total

    def run(
        self,
        executor: Executor | None = None,
        window: int = 64,
        threads: int | None = 1,
        done: Callable[[Frame], None] | None = None,
    ) -> list[Frame]:
        """Label what is missing, here or on an executor whose workers use `threads` each, and write the output."""
        self.parts.mkdir(exist_ok=True)
        for frame in run_tasks(label_task, self.tasks(threads if executor else None), executor, window, ordered=False):
            write_frames(self.parts / f"{_key(frame)}.xyz", [frame])
            self.frames[_key(frame)] = frame
            if done:
                done(frame)
        wanted = set(self.wanted)
        write_frames(
            self.output,
            [self.frames[key] for key in (*(key for key in self.frames if key not in wanted), *self.wanted)],
        )
        shutil.rmtree(self.parts)
        return [self.frames[key] for key in self.wanted]


def label(
    frames: Sequence[Frame], levels: Sequence[str], output: str | os.PathLike[str], executor: Executor | None = None
) -> list[Frame]:
    """Add energies and forces at `levels` to the frames, and write them to `output`. Run it again to resume."""
    return Labelling(frames, levels, output).run(executor)
