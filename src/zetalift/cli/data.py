"""`zetalift sample` and `zetalift label`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..correction import Corrector
from ..data.files import each_frame, is_data_set, read_frames, write_frames
from ..data.frames import Frame
from ..data.labelling import Labelling, check_frame
from ..errors import UnsupportedInput, require
from ..models.model import load_model
from ..parallel import cores, pool, run_tasks
from ..readers.record import molecule_of
from ..workflows.run import DEFAULT_LEVEL
from ..workflows.scan import STANDARD_SCALES
from ..workflows.species import entries
from .progress import Progress, duration
from .run import shard_name
from .tables import printable

_SMILES_FILES = (".smi", ".smiles", ".txt")


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def _frames_of(paths: Sequence[str], charge: int | None, refused: list[str]) -> Iterator[Frame]:
    """The frames of any structure files. Those of a data set keep their keys and labels."""
    for path in paths:
        items = each_frame(path, charge) if is_data_set(path) else (entry.record for entry in entries([path]))
        for k, item in enumerate(items):
            try:
                frame = item if isinstance(item, Frame) else Frame(molecule_of(item, charge))
                frame.info = {"id": f"{Path(path).name.partition('.')[0]}-{k}"} | frame.info
                check_frame(frame)
                yield frame
            except UnsupportedInput as refusal:
                refused.append(f"{path}, frame {k}: {refusal}")
                _say(f"refused: {refused[-1]}")


def _sample_one(smiles: str, settings: Any) -> list[Frame] | str:
    from ..data.sampling import sample

    try:
        return sample(smiles, settings)
    except UnsupportedInput as refusal:
        return f"{smiles}: {refusal}"


def sample(arguments: Namespace) -> int:
    from ..data.sampling import Sampling, least_certain

    smiles, pools, refused = list(arguments.smiles), list[str](), list[str]()
    for item in arguments.inputs:
        if item.endswith(_SMILES_FILES):
            lines = Path(item).read_text("utf-8-sig", "replace").splitlines()
            words = [
                line.replace(",", " ").split()[0].strip('"') for line in lines if line.strip(" \t,") and line[0] != "#"
            ]
            smiles += [word for word in words if word.lower() != "smiles"]
        else:
            (pools if os.path.isfile(item) else smiles).append(item)
    if not smiles and not pools:
        arguments.usage_error("give SMILES, a file of them, or a pool of structures")
    if os.path.exists(arguments.output) and any(frame.energies for frame in read_frames(arguments.output)):
        arguments.usage_error(f"{arguments.output} holds labels, which would be lost")
    scales = STANDARD_SCALES if arguments.scan == [] else arguments.scan or ()
    settings = Sampling(
        arguments.snapshots, arguments.temperature, arguments.interval, arguments.engine, scales, arguments.seed
    )
    smiles = list(dict.fromkeys(smiles))
    frames, progress = list(_frames_of(pools, None, refused)), Progress("molecules", len(smiles))
    with pool(min(arguments.workers or cores(), len(smiles))) as (executor, _):
        for found in run_tasks(partial(_sample_one, settings=settings), smiles, executor, 256):
            progress.clear()
            if isinstance(found, str):
                refused.append(found)
                _say(f"refused: {found}")
            else:
                frames += found
            progress.advance()
    progress.clear()
    if arguments.select:
        model = load_model(arguments.model)
        level = arguments.level or (DEFAULT_LEVEL if DEFAULT_LEVEL in model.levels else next(iter(model.levels)))
        frames = least_certain(frames, Corrector(level, model), arguments.select)
    if frames:
        write_frames(arguments.output, frames)
        print(f"Wrote {len(frames)} frames to {arguments.output}")
    return 3 * bool(refused)


def label(arguments: Namespace) -> int:
    require("pyscf", "pyscf")
    refused: list[str] = []
    frames, output = list(_frames_of(arguments.files, arguments.charge, refused)), arguments.output
    if arguments.shard:
        frames, output = frames[arguments.shard[0] :: arguments.shard[1]], shard_name(output, arguments.shard)
    job = Labelling(frames, [level for text in arguments.levels for level in text.replace(", ", " ").split()], output)
    left, seconds = len(job.tasks()), job.estimated_seconds()
    workers = max(min(arguments.workers or cores(), left), 1)
    where = "" if arguments.scheduler else f", or {duration(seconds / workers)} on {workers} worker(s)"
    _say(f"{left} of {len(frames)} frames to label: about {duration(seconds)} of one core{where}")
    if arguments.estimate or not frames:
        return 3 * bool(refused)
    progress = Progress("frames", left)
    with pool(workers, arguments.scheduler) as (executor, window):
        frames = job.run(executor, window, 1 if arguments.scheduler else None, lambda _: progress.advance())
    progress.clear()
    failed = [frame for frame in frames if "unconverged" in frame.info]
    for frame in failed:
        _say(f"{frame.info['id']} did not converge, and has no label, at {frame.info['unconverged']}")
    print(f"Wrote {len(frames)} frames to {output}")
    return 3 * bool(refused or failed)
