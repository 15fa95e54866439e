"""Turns sparse labels into training targets.

A column predicts one level's distance from the target basis. So any two bases of one method on one frame make a
target: the difference of their columns. Related methods share most of their head and their constants.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.frames import Frame
from ..elements import ROWS
from ..errors import UnsupportedInput
from ..levels import NO_BASIS
from ..models.model import composition
from ..molecule import Floats

HEAD_GAIN = 0.05
_OWN_SHARE = {"b3lyp": 0.5, "b3lyp5": 0.0}  # how freely a method's head departs from its parent's; others 0.25


class Pair(NamedTuple):
    """A label: the energy at `reference` minus that at `level`, which are two bases of one method."""

    level: str
    reference: str
    energy: float
    gradient: Floats | None


def label_pairs(frame: Frame, target: str, totals: bool = False) -> list[Pair]:
    """Pair each level with its method's target basis, or else with its best basis. `totals` adds the empty basis."""
    pairs = []
    for method in dict.fromkeys(level.split("/")[0] for level in frame.energies):
        energies = {level: energy for level, energy in frame.energies.items() if level.split("/")[0] == method}
        best = f"{method}/{target}" if f"{method}/{target}" in energies else min(energies, key=energies.__getitem__)
        slope = frame.gradients.get(best)
        for level, energy in energies.items():
            if level != best:
                own = frame.gradients.get(level)
                pairs.append(
                    Pair(level, best, energies[best] - energy, None if slope is None or own is None else slope - own)
                )
        if totals:
            pairs.append(Pair(f"{method}/{NO_BASIS}", best, energies[best], slope))
    return pairs


def robust_fit(design: Floats, values: Floats, ridge: Floats, noise: float = 1e-12) -> Floats:
    """A ridge fit, reweighted so that a few outliers, such as ions with huge corrections, do not pull it.

    A residual below `noise` never counts as an outlier.
    """
    left = values
    for _ in range(6):
        weighted = design.T / np.maximum(abs(left) / (np.median(abs(left)) + noise), 1)
        solution = np.linalg.solve(weighted @ design + np.diag(ridge), weighted @ values)
        left = values - design @ solution
    return np.asarray(solution, float)


class Targets:
    """The columns for a set of levels, with their regressed constants, scales and tied heads."""

    def __init__(self, frames: Sequence[Frame], levels: Sequence[str], target: str, helpers: bool = True) -> None:
        """With `helpers`, better bases that stand in for a missing target get columns too."""
        self.target, self.totals = target, any(level.endswith(f"/{NO_BASIS}") for level in levels)
        found = [label_pairs(frame, target, self.totals) for frame in frames]
        wanted = [pair for pairs in found for pair in pairs if pair.level in levels]
        stand_ins = {pair.reference for pair in wanted if helpers and not pair.reference.endswith(f"/{target}")}
        tied = {pair.level.split("/")[1] for pairs in found for pair in pairs if pair.reference.endswith(f"/{target}")}
        self.columns = [*levels, *sorted(level for level in stand_ins - set(levels) if level.split("/")[1] in tied)]
        self._index = {level: k for k, level in enumerate(self.columns)}
        self.methods = list(dict.fromkeys(level.split("/")[0] for level in self.columns))
        rows = [(composition(frame.molecule), self.pairs(frame)) for frame in frames]
        labelled = {level for _, pairs in rows for pair in pairs for level in pair[:2]}
        if missing := [level for level in levels if level not in labelled]:
            raise UnsupportedInput(
                "data", f"no training frame has labels at {', '.join(missing)} together with the target basis, {target}"
            )
        self.constants = np.zeros((ROWS, len(self.columns) + 1))  # the last column is the target's, and stays zero
        self.scale = np.ones(len(self.columns) + 1)  # the typical size of what the constants leave
        self._measure(rows)
        self.scale /= 20
        self._regress_all(rows)
        self._measure(rows)

    def recentre(self, frames: Sequence[Frame], predicted: Floats, constants: Floats) -> None:
        """Begin again from the `constants` of a model that gives `predicted` [frame, column], and fit what it misses.

        A method with few labels follows its parent, as a fit of its own would put their noise into the constants.
        """
        rows = []
        for frame, own in zip(frames, predicted, strict=True):
            missed = [
                pair._replace(energy=pair.energy - own[self.index(pair.level)] + own[self.index(pair.reference)])
                for pair in self.pairs(frame)
            ]
            rows.append((composition(frame.molecule), missed))
        self._regress_all(rows)
        self.constants += constants

    def index(self, level: str) -> int:
        return self._index.get(level, len(self.columns))

    def pairs(self, frame: Frame) -> list[Pair]:
        """The frame's labels that these columns can learn from."""
        return [
            pair
            for pair in label_pairs(frame, self.target, self.totals)
            if pair.level in self._index
            and (pair.reference in self._index or pair.reference.endswith(f"/{self.target}"))
        ]

    def remainder(self, counts: Floats, pair: Pair) -> float:
        """What the constants leave of a label."""
        return pair.energy - np.vdot(
            counts, self.constants[:, self.index(pair.level)] - self.constants[:, self.index(pair.reference)]
        )

    def lineage(self, method: str) -> list[str]:
        """The method, then those whose basis error it builds on."""
        return list(dict.fromkeys([method, *(m for m in ("b3lyp", "hf")[method == "hf" :] if m in self.methods)]))

    def _regress_all(self, rows: list[tuple[Floats, list[Pair]]]) -> None:
        for method in sorted(self.methods, key=lambda method: len(self.lineage(method))):
            self._regress(method, rows)

    def _regress(self, method: str, rows: list[tuple[Floats, list[Pair]]]) -> None:
        """Fit a method's constants as a small change to its parent's, from frames with both where there are any."""
        parent = [*self.lineage(method)[1:], None][0]
        own = [k for k, level in enumerate(self.columns) if level.startswith(f"{method}/")]
        for k in own:
            self.constants[:, k] = self.constants[:, self.index(self.columns[k].replace(f"{method}/", f"{parent}/"))]
        design, values = [], []
        for counts, pairs in rows:
            others = {(p.level, p.reference): p for p in pairs}
            for pair in (pair for pair in pairs if pair.level.startswith(f"{method}/")):
                twin = others.get(tuple(level.replace(f"{method}/", f"{parent}/") for level in pair[:2]))  # type: ignore[arg-type]
                signs = [(k == self.index(pair.level)) - (k == self.index(pair.reference)) for k in own]
                weight = (3 if twin else 1) / self.scale[self.index(pair.level)] / np.sqrt(counts[1:].sum())
                design.append(np.outer(counts, signs).ravel() * weight)
                values.append((self.remainder(counts, pair) - (self.remainder(counts, twin) if twin else 0)) * weight)
        ridge = np.tile((0.003 if parent and not self.totals else 1e-12) / self.scale[own] ** 2, ROWS)
        self.constants[:, own] += robust_fit(np.array(design), np.array(values), ridge).reshape(ROWS, len(own))

    def _measure(self, rows: list[tuple[Floats, list[Pair]]]) -> None:
        left: dict[str, list[float]] = {}
        for counts, pairs in rows:
            for pair in pairs:
                left.setdefault(pair.level.split("/")[1], []).append(abs(self.remainder(counts, pair)))
        typical = {basis: max(1.5 * float(np.median(values)), 1e-4) for basis, values in left.items()}
        self.scale[:-1] = [typical.get(level.split("/")[1], min(typical.values())) for level in self.columns]

    def head_mixing(self) -> Floats:
        """[row, column]: each column's head is a fixed blend of learned rows, most of them shared."""
        rows: dict[tuple[str, str], Floats] = {}
        for k, level in enumerate(self.columns):
            method, basis = level.split("/")
            for relative in self.lineage(method):
                share = _OWN_SHARE.get(relative, 0.25) if self.lineage(relative)[1:] else 1.0
                for key in ((relative, basis), (relative, "every basis")):
                    rows.setdefault(key, np.zeros(len(self.columns) + 1))[k] = HEAD_GAIN * share * self.scale[k]
        return np.array(list(rows.values()))
