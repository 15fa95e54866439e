"""`zetalift train`."""

import json
import os
import shutil
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..data.files import read_frames
from ..data.frames import Frame
from ..errors import UnsupportedInput, require
from ..levels import NO_BASIS, canonical_basis, parse_level
from ..models.model import ARCHITECTURES, load_model
from ..plots import plot_losses
from ..training.evaluation import with_lifted_labels
from ..training.memory import keep_freed_memory
from ..training.recipes import default_recipe
from .progress import Progress

_LEAST_FRAME_VISITS = 20_000  # a small data set gets more epochs, so that it still takes enough steps


def _overridden(arguments: Namespace, *objects: Any) -> list[Any]:
    changes = {name: value for name in ("epochs", "members", "seed") if (value := getattr(arguments, name)) is not None}
    known = {name: value for item in objects for name, value in asdict(item).items()}
    for name, _, text in (setting.partition("=") for setting in arguments.set):
        if name not in known:
            arguments.usage_error(f"--set knows {', '.join(known)}, and not {name}")
        try:
            changes[name] = text if isinstance(known[name], str) else json.loads(text.lower())
        except ValueError:
            arguments.usage_error(f"--set {name} needs a number, true or false")
    return [replace(item, **{k: v for k, v in changes.items() if k in asdict(item)}) for item in objects]


def _target(frames: Sequence[Frame]) -> str:
    best = Counter(min(f.energies, key=f.energies.__getitem__).split("/")[1] for f in frames if f.energies)
    if not best:
        raise UnsupportedInput("data", "the files hold no labels: energies need keys such as energy_b3lyp_cc-pvdz")
    return "cc-pv5z" if {"cc-pv5z", "lean-5z"} & best.keys() else best.most_common(1)[0][0]


def _reporter(what: str, epochs: float) -> Callable[[Any], None]:
    progress = Progress(what, epochs)
    return lambda report: progress.advance(
        report.epoch - progress.done, f"loss {report.loss:.4f}, validation {report.validation:.4f}"
    )


def train(arguments: Namespace) -> int:
    require("matplotlib", "train")
    keep_freed_memory()
    from ..training import trainer

    start = load_model(arguments.start) if arguments.start else None
    architecture = arguments.architecture or (start.network.name if start else "multipole")
    network, recipe = (
        start.network if start else ARCHITECTURES[architecture](),
        default_recipe(architecture, bool(start)),
    )
    frames = read_frames(*arguments.files)
    target = canonical_basis(arguments.target.rpartition("/")[2]) if arguments.target else _target(frames)
    recipe = replace(recipe, epochs=max(recipe.epochs, _LEAST_FRAME_VISITS / max(len(frames), 40)))
    network, recipe = _overridden(arguments, network, recipe)
    if start and (architecture != start.network.name or network != start.network):
        arguments.usage_error(f"--from needs the network that {start.name} has: {start.network}")
    if arguments.lift_with:
        frames = with_lifted_labels(frames, arguments.lift_with)
    levels = [parse_level(level).name for level in arguments.levels or ()] or trainer.labelled_levels(frames, target)
    if not levels or (architecture == "deep-dft" and not arguments.levels):
        methods = Counter(
            level.split("/")[0] for frame in frames for level in frame.energies if level.endswith(f"/{target}")
        )
        levels = [f"{method}/{NO_BASIS}" for method, _ in methods.most_common(1)]

    output, work = Path(arguments.output), Path(f"{arguments.output}.checkpoints")
    work.mkdir(exist_ok=True)
    if arguments.pretrain:
        start = trainer.pretrain(
            frames,
            network,
            arguments.pretrain,
            recipe.seed,
            work / "pretrain",
            _reporter("pretraining epochs", arguments.pretrain),
        )
    model = trainer.train(
        frames,
        network,
        recipe,
        levels,
        target,
        output.name.partition(".")[0],
        start,
        work / "train",
        _reporter("epochs", recipe.epochs),
    )
    model.provenance["training_data"] = ", ".join(map(os.path.basename, arguments.files)) + (
        f"; missing target labels are model-labelled by {load_model(arguments.lift_with).identifier}"
        if arguments.lift_with
        else ""
    )
    model.save(output)
    shutil.rmtree(work)
    plot_losses(model.provenance["curves"], picture := output.with_name(f"{output.stem}-loss.png"))
    Progress("").clear()
    print(f"Wrote {output} ({model.identifier}) and {picture}. Frames: {model.provenance['frames']}")
    for split, errors in model.errors.items():
        for level, error in errors.items():
            print(f"  {split:10}  {level}: MAE {error['mae_kcal_mol']:.3f} kcal/mol on {error['frames']} frames")
    return 0
