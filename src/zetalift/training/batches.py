"""Packs frames into batches of a few fixed shapes, so that JAX compiles each step only a few times."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from ..data.frames import Frame
from ..models.graph import Array, Graph, join
from ..models.model import composition
from ..neighbours import pairs
from ..units import BOHR
from .recipes import Recipe
from .targets import Targets

# cc-pVDZ is what most users run, STO-3G is the hardest to learn, and few frames teach what lean-5z leaves.
_BASIS_WEIGHTS = {"cc-pvdz": 2.5, "sto-3g": 1.6, "lean-5z": 3.0}
Sets = list[list[int]]  # frames, in sets of conformations of one molecule


class Batch(NamedTuple):
    """Energies are in Hartree, less the regressed constants. Padding has zero weight."""

    graph: Graph
    vectors: Array
    owner: Array  # [frame, atom], one-hot
    energy: Array  # [frame, column]
    reference: Array  # [frame, column], the column that the label is measured from
    weight: Array  # [frame, column], which also divides by the column's scale
    anchor: Array  # [frame], the lowest frame of its set
    probe: Array  # [frame, column], the blend of columns whose gradient is trained this time
    gradient: Array  # [atom, 3], per Angstrom, divided by the scale
    gradient_weight: Array  # [atom]
    properties: Array  # [atom, property]


def _with_forces(frame: Frame) -> Frame:
    """Only the levels that have forces, so that a best basis without them does not void those of the rest."""
    return replace(frame, energies={level: e for level, e in frame.energies.items() if level in frame.gradients})


class Batcher:
    def __init__(self, frames: Sequence[Frame], targets: Targets, cutoff: float, recipe: Recipe) -> None:
        """Every frame must have a label that `targets` can learn from. One given several times is drawn as often."""
        self.recipe, self.frames = recipe, frames
        edges = {frame: pairs(frame.molecule.positions, cutoff / BOHR) for frame in dict.fromkeys(frames)}
        self.edges = [edges[frame] for frame in frames]
        self.sizes = np.array([len(frame.molecule) for frame in self.frames])
        self.slots = np.array([np.bincount(first, minlength=1).max() + 1 for first, _ in self.edges])
        # An accurate basis is not worth learning to the same relative error as a poor one.
        self.scale = np.maximum(targets.scale, 0.4 * np.median(targets.scale[:-1]))
        priority = np.array([_BASIS_WEIGHTS.get(c.partition("/")[2], 1.0) for c in [*targets.columns, ""]])
        shape = len(self.frames), len(self.scale)
        self.energy, self.weight, self.reference = np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int32)
        self.gradients: list[dict[int, tuple[int, Array]]] = [{} for _ in self.frames]  # each with its reference
        kin: dict[tuple[str, bytes], list[int]] = {}
        for k, frame in enumerate(self.frames):
            counts = composition(frame.molecule)
            for pair in targets.pairs(frame):
                column = targets.index(pair.level)
                self.energy[k, column] = targets.remainder(counts, pair)
                self.reference[k, column], self.weight[k, column] = targets.index(pair.reference), priority[column]
            for pair in targets.pairs(_with_forces(frame)) if recipe.force_weight else ():
                column, gradient = targets.index(pair.level), np.asarray(pair.gradient) / BOHR
                self.gradients[k][column] = targets.index(pair.reference), gradient / self.scale[column]
            kin.setdefault((frame.group, frame.molecule.numbers.tobytes()), []).append(k)
        self.weight /= np.sqrt(self.weight.sum(1, keepdims=True) * self.weight.sum() / max(len(self.frames), 1))
        self.kin = {k: members for members in kin.values() for k in members}
        self.height = np.array([min(frame.energies.values()) for frame in self.frames])
        given = [frame.properties for frame in self.frames if frame.properties is not None]
        self.properties = given if len(given) == len(self.frames) else [np.zeros((size, 0)) for size in self.sizes]

        scans = np.array(["complex" in frame.info for frame in self.frames], dtype=bool)
        self.draws = np.ones(len(self.frames))  # the expected times that each frame is drawn in an epoch
        if 0 < scans.sum() < len(scans):
            self.draws[scans] = recipe.upsample / (1 - recipe.upsample) * (~scans).sum() / scans.sum()
        self.set_sizes = np.array([1 if self.gradients[k] else recipe.set_size for k in range(len(self.frames))])
        self.draws /= self.set_sizes
        self.atoms = int((self.sizes * self.set_sizes).max(initial=recipe.batch_atoms))
        self.most_frames = max(int(self.atoms // (0.6 * np.median(self.sizes))), recipe.set_size) if self.frames else 1

    def widths(self) -> list[int]:
        """The slots an atom in each batch shape. Narrower shapes pay for their compilation only in a long run."""
        widths, visits = [int(self.slots.max())], self.recipe.epochs * self.draws.sum()
        for share in (0.88, 0.6) if visits > 100_000 else ():
            width = int(np.quantile(self.slots, share, weights=self.draws, method="inverted_cdf"))
            widths += [width] * (width < 0.8 * widths[-1])
        return widths[::-1]

    def _pack(self, sets: Iterator[list[int]], widths: list[int]) -> Iterator[tuple[Sets, int]]:
        filling: dict[int, Sets] = {width: [] for width in widths}
        for members in sets:
            width = next(width for width in widths if width >= self.slots[members].max())
            together = [k for other in (*filling[width], members) for k in other]
            if self.sizes[together].sum() > self.atoms or len(together) > self.most_frames:
                yield filling[width], width
                filling[width] = []
            filling[width].append(members)
        yield from ((sets, width) for width, sets in filling.items() if sets)

    def _draw(self, rng: np.random.Generator, draws: Array) -> Iterator[list[int]]:
        while True:
            times = (draws + rng.random(len(draws))).astype(int)
            for k in rng.permutation(np.repeat(np.arange(len(draws)), times)).tolist():
                kin = self.kin[k]
                others = [kin[j] for j in rng.integers(len(kin), size=self.set_sizes[k] - 1)] if len(kin) > 1 else []
                yield [k, *others]

    def batches_per_epoch(self) -> float:
        return float(self.draws * self.set_sizes @ self.sizes) / (self.atoms - 0.5 * self.sizes.mean())

    def schedule(self, seed: int, batches: int) -> Iterator[tuple[Sets, int]]:
        """What goes into each training batch. It depends on the seed alone, so a resumed run sees the same."""
        rng, widths = np.random.default_rng(seed), self.widths()
        full = self._pack(self._draw(rng, self.draws), widths)
        if not self.recipe.curriculum:
            yield from full
        smallest = self.sizes <= np.quantile([self.sizes[kin[0]] for k, kin in self.kin.items() if k == kin[0]], 0.25)
        small = self._pack(self._draw(rng, self.draws * smallest), widths)
        resting = np.zeros(len(self.frames))
        for k, kin in self.kin.items():
            if k == kin[0]:
                resting[kin[self.height[kin].argmin()]] = 1
        equilibrium = self._pack((members[:1] for members in self._draw(rng, resting)), widths)
        for k in count():
            yield next(small if k < 0.1 * batches else equilibrium if k % 2 else full)

    def each_once(self) -> Iterator[Batch]:
        rng = np.random.default_rng(0)
        for sets, width in self._pack(([k] for k in range(len(self.frames))), [int(self.slots.max())]):
            yield self.build(sets, width, rng)

    def build(self, sets: Sets, width: int, rng: np.random.Generator) -> Batch:
        chosen = [k for members in sets for k in members]
        molecules = [self.frames[k].molecule for k in chosen]
        graph, vectors = join(molecules, [self.edges[k] for k in chosen], (self.atoms, width))
        owner, probe = np.zeros((self.most_frames, self.atoms)), np.zeros((self.most_frames, len(self.scale)))
        gradient, gradient_weight, start = np.zeros((self.atoms, 3)), np.zeros(self.atoms), 0
        for row, k in enumerate(chosen):
            atoms = slice(start, start := start + len(molecules[row]))
            owner[row, atoms] = 1
            if columns := list(self.gradients[k]):
                odds = self.weight[k, columns].cumsum()
                column = columns[int(odds.searchsorted(rng.random() * odds[-1]))]
                reference, gradient[atoms] = self.gradients[k][column]
                probe[row, [column, reference]] = np.array([1, -1]) / self.scale[column]
                gradient_weight[atoms] = odds[-1]
        anchor, row = np.arange(self.most_frames), 0
        for members in sets:
            anchor[row : row + len(members)] = row + self.height[members].argmin()
            row += len(members)

        def padded(rows: Array, length: int = self.most_frames) -> Array:
            table = np.zeros((length, rows.shape[1]), rows.dtype)
            table[: len(rows)] = rows
            return table

        return Batch(
            *(graph, vectors, owner, padded(self.energy[chosen]), padded(self.reference[chosen])),
            *(padded(self.weight[chosen] / self.scale), anchor, probe, gradient, gradient_weight),
            padded(np.concatenate([self.properties[k] for k in chosen]), self.atoms),
        )
