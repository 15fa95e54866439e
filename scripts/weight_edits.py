"""Changes to the default model's weights that need no training loop."""

from dataclasses import replace

import numpy as np
from training_sets import stored, theirs

from zetalift.models.model import rounded
from zetalift.training.residuals import pooled_features
from zetalift.training.thin import refitted_columns

REMAINDER_NOISE = 0.01  # relative to the prior; chosen by leaving one training frame out at a time
THIN_METHODS = "pbe0", "pbe", "r2scan"  # this and the next are in falling order of their labels, roughly
BASES = "cc-pvdz", "def2-svp", "sto-3g", "6-31g*-cart", "6-31g*-sph", "cc-pvtz", "def2-tzvp"


def widened(stage, network):
    """Nearly the same function in the wide network, whose new units start with no say in the old ones."""
    model, w = stage(), network.initialise(np.random.default_rng(0))
    gain = np.sqrt(network.channels / model.network.channels)  # keeps a field's mean power over the channels
    gains = {"0.gather": gain, "mix": gain, "emit": gain}
    gains |= dict.fromkeys(["left", "right", "from_monopole", "from_triples"], 1 / gain)
    for name, value in w.items():
        old, kind = model.members[0][name], name.partition(".")[2]
        if kind in ("gather", "mix", "emit"):
            value *= 0.05
        if value.ndim > 1:
            value[..., old.shape[-2] :, : old.shape[-1]] = 0
        value[tuple(map(slice, old.shape))] = old * gains.get(name, gains.get(kind, 1))
    halves = np.split(model.members[0]["head"], 2)
    w["head"] = np.vstack([np.pad(half, ((0, network.scalars - len(half)), (0, 0))) for half in halves])
    return replace(model, network=network, members=[w], spread=None, sigma=None)


def halved(model):
    """With its large layers rounded to half precision, which keeps the wheel under 5 MB."""
    w = model.members[0]
    large = [name for name, value in w.items() if name[0].isdigit() and value.size > 15_000]
    return replace(model, members=[w | {name: w[name].astype(np.float16).astype(float) for name in large}])


def with_columns(model, columns):
    head, constants = np.split(columns, [model.network.features])
    return replace(model, members=[model.members[0] | {"head": rounded(head)}], constants=constants)


def anchored(stage):
    """Shift all of a method's heads alike, to fit what lean-5z leaves on the frames that have true cc-pV5Z too.

    Training is slow to find this shift, as the far more numerous lean-5z labels resist a move of any one head.
    """
    model = stage()
    columns = model.heads()[0]
    spread, is_hf = model.spread[: len(columns)], np.char.startswith(model.columns, "hf/")
    for method, moved in (("hf", is_hf), ("b3lyp", ~is_hf)):
        lean, true = f"{method}/lean-5z", f"{method}/cc-pv5z"
        frames = [f for f in stored("labelled").values() if f.split == "train" and {lean, true} <= f.energies.keys()]
        pooled = pooled_features(model, frames)[:, 0]
        missed = [f.energies[true] - f.energies[lean] for f in frames] - pooled @ columns[:, model.columns.index(lean)]
        design, sizes = pooled @ spread, np.array([len(f.molecule) for f in frames])
        kernel = design @ design.T
        noise = np.diag(REMAINDER_NOISE * np.median(kernel.diagonal() / sizes) * sizes)
        columns[:, moved] += (spread @ design.T @ np.linalg.solve(kernel + noise, missed))[:, None]
    return with_columns(model, columns)


def without_drift(model, public):
    """Move B3LYP's heads and constants as little as their spread allows, so that they meet pentane and heptane.

    The loss hardly feels a hundredth of a kcal/mol for each CH2, which a long chain adds up. Large training
    molecules and S66x100 are held in place, as the move would otherwise shift them by more than it mends.
    """
    published, columns = [f for f in theirs(public, 1) if f.split == "train"], model.heads()[0]
    alkanes, scans = published[-3::2], [f for f in published if "complex" in f.info][::10]
    neutral = [f for f in stored("labelled").values() if f.split == "train" and not f.molecule.charge]
    large = [f for f in neutral if len(f.molecule) >= 18 and "b3lyp/cc-pvdz" in f.energies]
    pooled, spread = pooled_features(model, alkanes)[:, 0], model.spread[: len(columns)]
    held = pooled_features(model, large + scans)[:, 0] @ spread
    stiffness = np.eye(held.shape[1]) + held.T @ held / np.median((held * held).sum(1))
    spread = spread @ np.linalg.inv(np.linalg.cholesky(stiffness)).T
    step = spread @ np.linalg.pinv(pooled @ spread)
    for basis in ("sto-3g", "cc-pvdz", "cc-pvtz"):
        if (level := f"b3lyp/{basis}") in alkanes[0].energies:
            moved = [model.columns.index(name) for name in (level, f"b3lyp5/{basis}")]
            true = np.array([frame.energies["b3lyp/cc-pv5z"] - frame.energies[level] for frame in alkanes])
            columns[:, moved] += (step @ (true - pooled @ columns[:, moved[0]]))[:, None]
    return with_columns(model, columns)


def with_thin_levels(model):
    """Rebuild the other functionals' heads on those of Hartree-Fock and B3LYP."""
    known, thin = ([f"{m}/{basis}" for m in methods for basis in BASES] for methods in (("hf", "b3lyp"), THIN_METHODS))
    frames = [frame for frame in stored("labelled").values() if frame.split == "train"]
    return with_columns(model, refitted_columns(model, frames, known, thin))
