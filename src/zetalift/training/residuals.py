"""A model's errors on labelled frames, at all its levels at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..checks.ions import check_charge_is_seen
from ..checks.structure import charged_groups
from ..data.frames import Frame
from ..errors import UnsupportedInput
from ..levels import NO_BASIS
from ..models import engine
from ..models.model import Model
from ..molecule import Floats
from .targets import label_pairs


class Residual(NamedTuple):
    frame: Frame
    level: str
    exact: bool  # false where a better basis, lifted by the model itself, stands in for the target
    error: float  # Hartree
    sigma: float


def values_of(model: Model, frames: Sequence[Frame]) -> Iterator[engine.Values]:
    for batch in engine.batches(frame.molecule for frame in frames):
        yield from engine.evaluate(model, batch, model.columns[0])


def pooled_features(model: Model, frames: Sequence[Frame]) -> Floats:
    """[frame, member, feature + atomic number]. A frame that is given several times is evaluated once."""
    distinct = list(dict.fromkeys(frames))
    pooled = {frame: values.pooled for frame, values in zip(distinct, values_of(model, distinct), strict=True)}
    return np.array([pooled[frame] for frame in frames])


def covered(model: Model, frames: Sequence[Frame]) -> list[Frame]:
    """The frames whose elements and charges the model knows, which are those that it would answer for."""

    def known(frame: Frame) -> bool:
        try:
            charged_groups(frame.molecule, known=model.groups)
            check_charge_is_seen(model, frame.molecule)
        except UnsupportedInput as refusal:
            return refusal.code != "charged_group"
        return True

    return [frame for frame in frames if set(frame.molecule.numbers) <= set(model.elements) and known(frame)]


def residuals(model: Model, frames: Sequence[Frame]) -> list[Residual]:
    frames = covered(model, frames)
    target = next(iter(model.levels.values())).split("/")[1]
    totals = any(level.endswith(f"/{NO_BASIS}") for level in model.levels)
    heads, found = model.heads(), []
    for frame, values in zip(frames, values_of(model, frames), strict=True):
        members = np.einsum("mf,mfc->cm", values.pooled, heads)
        predicted = dict(zip(model.columns, members.mean(1), strict=True))
        for level, reference, energy, _ in label_pairs(frame, target, totals):
            exact = reference.endswith(f"/{target}")
            if level in model.levels and (exact or (reference in predicted and reference not in model.levels)):
                column = model.columns.index(level)
                sigma = engine.deviations(model, values.pooled, values.unseen, members[column], column).std()
                found.append(
                    Residual(frame, level, exact, predicted[level] - predicted.get(reference, 0) - energy, sigma)
                )
    return found
