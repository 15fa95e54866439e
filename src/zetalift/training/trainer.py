"""From labelled frames to a finished model."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..checks.structure import charged_groups
from ..data.frames import Frame, by_split, split_of
from ..data.xtb import pretraining_frames
from ..elements import ROWS, SYMBOLS
from ..errors import UnsupportedInput, require
from ..levels import NO_BASIS
from ..models.model import Model, rounded
from ..models.network import Network, Weights
from ..molecule import Floats
from ..units import EV, KCAL
from .batches import Batcher
from .calibration import add_error_bar, calibrated_sigma, charge_head
from .recipes import Recipe
from .residuals import covered, pooled_features, residuals
from .targets import Targets, label_pairs

require("jax", "train")
from .loop import Report, fit  # noqa: E402
from .losses import Objective  # noqa: E402

_SAMPLE = 8000  # frames enough for a linear fit on the features
_LEAST_IONS = 1000  # with fewer, the fit that reads the charge would refuse good ions
_LEAST_GROUP_FRAMES = 6  # a charged group seen less often stays outside the domain


def labelled_levels(frames: Sequence[Frame], target: str) -> list[str]:
    """Every level that the frames could teach. Stand-ins for the target, such as lean-5z, are left out."""
    levels = {pair.level for frame in frames for pair in label_pairs(frame, target)}
    return sorted(level for level in levels if not level.endswith("/lean-5z"))


def _split(frames: Sequence[Frame]) -> dict[str, list[Frame]]:
    """By the fixed hash. A small set that this leaves without validation molecules gives up a few for that."""
    parts = by_split(frames)
    groups = sorted({frame.group for frame in parts["train"]}, key=lambda group: (split_of(group), group))
    short = min(8, len(groups) // 6) - len({frame.group for frame in parts["validation"]})
    if short > 0 and not all("split" in frame.info for frame in frames):
        moved = {groups[k] for k in np.random.default_rng(0).permutation(len(groups))[:short]}
        parts["validation"] += [frame for frame in parts["train"] if frame.group in moved]
        parts["train"] = [frame for frame in parts["train"] if frame.group not in moved]
    return parts


def _starting_columns(network: Network, targets: Targets, start: Model | None) -> Floats:
    """[feature + atomic number, column]: the fixed part of the head, then the constants that go with it.

    Fine-tuning begins at the nearest difference of columns that `start` has.
    """
    columns = np.zeros((network.features + ROWS, len(targets.columns) + 1))
    if network.has_own_head:
        if len(targets.columns) > 1:
            raise UnsupportedInput("level", f"{network.name} learns one level at a time")
        columns[0, 0] = 1 / EV if targets.totals else targets.scale[0] / 4
    elif start:
        known = dict(zip(start.columns, start.heads()[0].T, strict=True))

        def column(method: str, basis: str) -> Any:
            names = [f"{m}/{b}" for b in (basis, basis.removesuffix("p")) for m in (method, "pbe0", "b3lyp", "hf")]
            return next((known[name] for name in names if name in known), None)

        for k, level in enumerate(targets.columns):
            own, beyond = column(*level.split("/")), column(level.split("/")[0], targets.target)
            if own is not None:
                columns[:, k] = own - (0 if beyond is None else beyond)
    return columns


def _groups(frames: Sequence[Frame]) -> list[str]:
    seen: Counter[str] = Counter()
    for frame in frames[:: len(frames) // 20_000 + 1]:
        with suppress(UnsupportedInput):
            seen.update({name for _, name in charged_groups(frame.molecule)})
    return sorted(name for name, count in seen.items() if count >= _LEAST_GROUP_FRAMES)


def _teaches(frame: Frame, targets: Targets, levels: Sequence[str]) -> bool:
    return any(pair.level in levels for pair in targets.pairs(frame))


def _standardise_properties(frames: Sequence[Frame]) -> None:
    """Take each per-atom property less its element's mean, and over its spread."""
    values = np.concatenate([np.asarray(frame.properties) for frame in frames])
    element = np.eye(ROWS)[np.concatenate([frame.molecule.numbers for frame in frames])]
    values -= element @ (element.T @ values / np.maximum(element.sum(0), 1)[:, None])
    ends = np.cumsum([len(frame.molecule) for frame in frames])
    for frame, own in zip(frames, np.split(values / values.std(0), ends[:-1]), strict=True):
        frame.properties = own


def measured_errors(model: Model, frames: Sequence[Frame]) -> dict[str, dict[str, float]]:
    errors: dict[str, list[float]] = {}
    for residual in residuals(model, frames):
        errors.setdefault(residual.level, []).append(abs(residual.error) * KCAL)
    return {
        level: {"mae_kcal_mol": round(float(np.mean(e)), 4), "frames": len(e)} for level, e in sorted(errors.items())
    }


def train(
    frames: Sequence[Frame],
    network: Network,
    recipe: Recipe,
    levels: Sequence[str],
    target: str = "cc-pv5z",
    name: str = "custom",
    start: Model | None = None,
    checkpoint: Path | None = None,
    progress: Callable[[Report], None] | None = None,
    teaching: Sequence[str] = (),
    loop: Callable[..., tuple[Weights, list[Report]]] = fit,
) -> Model:
    """Train `levels` towards the basis `target`, from scratch or from the weights of `start`.

    The `teaching` levels are learned too, and not offered. Test frames only fill in the model's measured errors.
    """
    parts = _split(frames)
    heaviest = max((int(frame.molecule.numbers.max()) for frame in frames), default=0)
    if heaviest >= getattr(network, "rows", ROWS):
        raise UnsupportedInput("element", f"{network.name} has no room for {SYMBOLS[heaviest]}")
    targets = Targets(parts["train"], [*levels, *teaching], target, helpers=not network.has_own_head)
    taught, checked = ([frame for frame in parts[part] if targets.pairs(frame)] for part in ("train", "validation"))
    elements = sorted({int(z) for frame in taught for z in frame.molecule.numbers})
    groups = _groups([frame for frame in dict.fromkeys(taught) if _teaches(frame, targets, levels)])
    starting = _starting_columns(network, targets, start)
    base, mixing = starting[:-ROWS], targets.head_mixing() * (not network.has_own_head)
    model = Model(
        *(name, network, [], targets.constants[:, :-1], targets.columns),
        *({level: f"{level.split('/')[0]}/{target}" for level in levels}, elements, groups),
    )
    order = np.random.default_rng(0).permutation(len(taught))
    sample = order[:_SAMPLE]
    if start and base.any() and not (network.has_own_head and targets.totals):
        body = replace(model, members=[start.members[0] | {"head": base[:, :-1]}])
        targets.recentre(taught, pooled_features(body, taught)[:, 0] @ starting, starting[-ROWS:])
    training, validation = (Batcher(own, targets, network.cutoff, recipe) for own in (taught, checked))
    if not any(training.gradients):
        recipe = replace(recipe, force_weight=0.0)

    objective, curves = Objective(network, recipe, base, mixing, training.scale), []
    for member in range(recipe.members):
        seed = recipe.seed * 1000 + member
        w = network.initialise(np.random.default_rng(seed))
        if start:
            w = {key: start.members[member % len(start.members)][key] for key in w}
        w["head_rows"] = np.zeros((network.features, len(mixing)))
        w["property_head"] = np.zeros((network.features, training.properties[0].shape[1]))
        own_checkpoint = checkpoint.with_name(f"{checkpoint.name}.{member}") if checkpoint else None
        w, history = loop(objective, w, training, validation, seed, own_checkpoint, progress)
        w["head"] = rounded(objective.head(w)[:, :-1])
        model.members.append({key: value for key, value in w.items() if key not in ("head_rows", "property_head")})
        curves.append([[round(x, 5) if np.isfinite(x) else None for x in report] for report in history])

    if recipe.members == 1:
        ions = [frame for frame in dict.fromkeys(taught) if frame.molecule.charge]
        if len(ions) >= _LEAST_IONS and not network.has_own_head:
            ions = ions[:: len(ions) // 10_000 + 1]
            model.members[0]["charge_head"] = charge_head(model, [*ions, *(taught[k] for k in sample)])
        # A frame vouches once, however often it is given, and not at all if it has teaching levels alone.
        once = {taught[k]: k for k in order}
        offered = [k for frame, k in once.items() if _teaches(frame, targets, levels)][:_SAMPLE]
        add_error_bar(model, [taught[k] for k in offered], (training.draws * training.set_sizes)[offered])
    usable = covered(model, [frame for frame in checked if _teaches(frame, targets, levels)])
    held_out = [frame for frame in usable if "complex" not in frame.info] or usable  # scans would swamp the rest
    fallback = [taught[k] for k in sample[:1000]]
    model.sigma = calibrated_sigma(model, held_out or fallback, targets.scale[:-1])
    model.errors = {"test": measured_errors(model, parts["test"]), "validation": measured_errors(model, held_out)}
    model.provenance = {
        "frames": {part: len(members) for part, members in parts.items()},
        "started_from": start.identifier if start else None,
        "calibrated_on": "validation" if held_out else "train",
        "recipe": asdict(recipe),
        "curves": curves,
    }
    return model


def pretrain(
    frames: Sequence[Frame],
    network: Network,
    epochs: float,
    seed: int = 0,
    checkpoint: Path | None = None,
    progress: Callable[[Report], None] | None = None,
) -> Model:
    """A starting point that has learned GFN2-xTB on the training molecules' geometries, labelled or not."""
    cheap = list(
        pretraining_frames(frame for frame in frames if frame.split == "train" and "complex" not in frame.info)
    )
    if not network.has_own_head:
        _standardise_properties(cheap)
    recipe = Recipe(epochs=epochs, batch_atoms=144, force_weight=2, seed=seed)
    return train(cheap, network, recipe, [f"gfn2/{NO_BASIS}"], "xtb", "pretrained", None, checkpoint, progress)
