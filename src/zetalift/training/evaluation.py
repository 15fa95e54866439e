"""Scores models and baselines against labelled frames, on total and interaction energies."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..checks import Allowances
from ..correction import Corrector, Result
from ..data.frames import Frame
from ..errors import UnsupportedInput
from ..levels import NO_BASIS, Level
from ..models import engine
from ..models.model import Model, ModelLike, load_model
from ..molecule import Floats
from ..workflows.baselines import CARDINAL, counterpoise, feller, gcp

BASELINES = ("uncorrected", "gcp", "counterpoise", "feller-dtq", "feller-sdt")  # or any basis, plain
Estimates = dict[Frame, Floats]  # of the target's energy, as an ensemble, for each frame that a method covers


class Scores(NamedTuple):
    """Errors of one method, in Hartree."""

    frames: list[Frame]
    errors: Floats
    sigmas: Floats  # zero for a baseline

    def summary(self) -> dict[str, float]:
        size = abs(self.errors)
        row = {"mae": size.mean(), "rmse": np.sqrt(np.mean(size**2)), "worst": size.max()}
        if self.sigmas.any():
            row |= {
                "within_one_sigma": np.mean(size <= self.sigmas),
                "within_two_sigma": np.mean(size <= 2 * self.sigmas),
            }
        return {"count": len(size)} | {key: float(value) for key, value in row.items()}


def references(frames: Sequence[Frame], target: str, bridge: Model | None) -> dict[Frame, float]:
    """Each frame's energy at `target`. Where it has only lean-5z, `bridge` adds the small remainder."""
    found = {frame: frame.energies[target] for frame in frames if target in frame.energies}
    lean = f"{target.split('/')[0]}/lean-5z"
    if bridge is None or lean not in bridge.columns or not target.endswith("/cc-pv5z"):
        return found
    lifted = [frame for frame in frames if frame not in found and lean in frame.energies]
    for frame in lifted:
        found[frame] = frame.energies[lean] + engine.evaluate(bridge, [frame.molecule], lean)[0].atomic.sum()
    return found


def model_estimates(model: ModelLike, frames: Sequence[Frame], level: Level) -> Estimates:
    """A surrogate needs no energy to start from. Frames outside the model's domain are left out."""
    model, total = load_model(model), Level(level.method, NO_BASIS)
    corrector = Corrector(total if total.name in model.levels else level, model, Allowances())
    frames = [frame for frame in frames if corrector.level == total or level.name in frame.energies]
    results = zip(frames, corrector.each([frame.molecule for frame in frames]), strict=True)
    return {f: f.energies.get(corrector.level.name, 0.0) + r.members for f, r in results if isinstance(r, Result)}


def baseline_estimates(name: str, frames: Sequence[Frame], level: Level) -> Estimates:
    def at(frame: Frame, basis: str) -> float:
        return frame.energies[f"{level.method}/{basis}"]

    def with_counterpoise(frame: Frame) -> float:
        if frame.info["part"] != "AB":
            return at(frame, level.basis)
        return at(frame, level.basis) + counterpoise(frame.molecule, level, range(int(frame.info["n_a"])))

    ladder = list(CARDINAL)
    rules: dict[str, Callable[[Frame], float]] = {
        "uncorrected": lambda frame: at(frame, level.basis),
        "gcp": lambda frame: at(frame, level.basis) + gcp(frame.molecule, level),
        "counterpoise": with_counterpoise,
        "feller-dtq": lambda frame: feller([at(frame, basis) for basis in ladder[1:4]], 2),
        "feller-sdt": lambda frame: feller([at(frame, basis) for basis in ladder[:3]], 1),
    }
    estimates = {}
    for frame in frames:
        with suppress(KeyError, UnsupportedInput):  # the frame lacks a level that this baseline needs
            estimates[frame] = np.array([rules[name](frame) if name in rules else at(frame, name)])
    return estimates


def _scores(errors: Estimates) -> Scores:
    return Scores(
        list(errors), np.array([e.mean() for e in errors.values()]), np.array([e.std() for e in errors.values()])
    )


def total_scores(estimates: Estimates, truth: dict[Frame, float]) -> Scores:
    return _scores({frame: values - truth[frame] for frame, values in estimates.items() if frame in truth})


def interactions(values: Estimates) -> Estimates:
    """For each frame with `part=AB`, its value less those of its group's frames with `part=A` and `part=B`."""
    monomers = {(frame.group, frame.info.get("part")): value for frame, value in values.items()}
    return {
        frame: value - monomers[frame.group, "A"] - monomers[frame.group, "B"]
        for frame, value in values.items()
        if frame.info.get("part") == "AB" and {(frame.group, "A"), (frame.group, "B")} <= monomers.keys()
    }


def interaction_scores(estimates: Estimates, truth: dict[Frame, float]) -> Scores:
    return _scores(
        interactions({frame: values - truth[frame] for frame, values in estimates.items() if frame in truth})
    )


def with_lifted_labels(frames: Sequence[Frame], model: ModelLike = None) -> list[Frame]:
    """Add model-labelled energies and forces at the model's targets, each lifted from the frame's best basis."""
    model, lifted = load_model(model), []
    for frame in frames:
        energies, gradients = dict(frame.energies), dict(frame.gradients)
        for target in (
            set(model.levels.values()) - energies.keys() if set(frame.molecule.numbers) <= set(model.elements) else ()
        ):
            if known := [
                level
                for level in frame.energies
                if level in model.columns and level.split("/")[0] == target.split("/")[0]
            ]:
                best = min(known, key=energies.__getitem__)
                values = engine.evaluate(model, [frame.molecule], best, best in gradients)[0]
                energies[target] = energies[best] + float(values.atomic.sum())
                if values.gradient is not None:
                    gradients[target] = gradients[best] + values.gradient
        lifted.append(replace(frame, energies=energies, gradients=gradients))
    return lifted
