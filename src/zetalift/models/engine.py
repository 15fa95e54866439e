"""Runs a model in float64: energies, their derivatives and the ensemble's values. It checks nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..molecule import Floats, Molecule
from ..units import BOHR
from .backend import NUMPY, differentiable
from .blocks import Blocks
from .distant import distant_pairs
from .graph import Array, Graph, atom_gradient, graph_of
from .model import Model, composition
from .network import LocalNetwork, Network, Weights
from .novelty import novelty

BATCH_ATOMS = 128
WHOLE_ATOMS = 400  # a larger system is worked through in blocks


class Values(NamedTuple):
    atomic: Floats  # [atom]
    members: Floats  # [member], whose mean is the sum of `atomic`
    gradient: Floats | None  # [atom, 3]
    pooled: Floats  # [network, feature + atomic number], the features summed over atoms, and the composition
    features: Floats  # [atom, feature], the last network's
    unseen: Floats  # what only the error bar reads: the summed novelty, and the distant pairs


def _whole(network: Network, w: Weights, graph: Graph, vectors: Floats, head: Floats | None) -> tuple[Floats, Array]:
    """Features, and the gradient per Angstrom of their product with `head`, if that is given."""
    if head is None:
        return network.forward(NUMPY, w, graph, vectors), 0.0
    from autograd import make_vjp

    pull, features = make_vjp(lambda v: network.forward(differentiable(), w, graph, v))(vectors)
    return features, atom_gradient(graph, pull(np.broadcast_to(head, features.shape)), NUMPY)


def _runner(network: Network, molecules: Sequence[Molecule]) -> Callable[[Weights, Array], tuple[Floats, Array]]:
    if isinstance(network, LocalNetwork) and len(molecules) == 1 and len(molecules[0]) > WHOLE_ATOMS:
        return Blocks(network, molecules[0]).run
    graph, vectors = graph_of(molecules, network.cutoff)
    return lambda w, head: _whole(network, w, graph, vectors, head)


def batches(molecules: Iterable[Molecule]) -> Iterator[list[Molecule]]:
    """Consecutive molecules, in batches small enough to stay in the processor's cache."""
    batch: list[Molecule] = []
    atoms = 0
    for molecule in molecules:
        if batch and atoms + len(molecule) > BATCH_ATOMS:
            yield batch
            batch, atoms = [], 0
        batch.append(molecule)
        atoms += len(molecule)
    if batch:
        yield batch


def deviations(model: Model, pooled: Floats, unseen: Floats, energies: Floats, index: int) -> Floats:
    """The ensemble's values about their mean: those of its networks, or of one network's many heads."""
    raw = energies if model.spread is None else np.concatenate([pooled[0], unseen]) @ model.spread
    return (raw - raw.mean()) * (1.0 if model.sigma is None else model.sigma[index])


def evaluate(model: Model, molecules: Sequence[Molecule], column: str, gradient: bool = False) -> list[Values]:
    """Run several molecules as one graph."""
    index, run = model.columns.index(column), _runner(model.network, molecules)
    starts = np.cumsum([0, *map(len, molecules)])[:-1]
    counts = [composition(molecule) for molecule in molecules]
    constants = np.concatenate([model.atomic_constants(molecule, index) for molecule in molecules])
    atomic, pooled, slope = [], [], np.zeros((len(constants), 3))
    for w in model.members:
        head = w["head"][:, index]
        features, part = run(w, head if gradient else None)
        atomic.append(features @ head + constants)
        pooled.append(np.hstack([np.add.reduceat(features, starts), counts]))
        slope += part * (BOHR / len(model.members))
    totals, mean, results = np.add.reduceat(atomic, starts, axis=1).T, np.mean(atomic, axis=0), []
    sums = totals, np.swapaxes(pooled, 0, 1), np.add.reduceat(novelty(model.members[-1], features), starts)
    for molecule, start, energies, own, novel in zip(molecules, starts, *sums, strict=True):
        atoms = slice(start, start + len(molecule))
        unseen = np.concatenate([novel, distant_pairs(model.members[-1], molecule, features[atoms])])
        members = energies.mean() + deviations(model, own, unseen, energies, index)
        results.append(Values(mean[atoms], members, slope[atoms] if gradient else None, own, features[atoms], unseen))
    return results


def hessian(model: Model, molecule: Molecule, column: str) -> Floats:
    """[atom, atom, 3, 3] in Hartree/bohr^2, one row at a time, so that memory stays that of a gradient."""
    from autograd import grad, make_vjp

    backend, size = differentiable(), len(molecule)
    graph, vectors = graph_of([molecule], model.network.cutoff)
    rows = np.zeros((size, 3, size, 3))
    for w in model.members:
        head = w["head"][:, model.columns.index(column)]

        def energy(v: Array, w: Weights = w, head: Floats = head) -> Array:
            return backend.xp.sum(backend.xp.matmul(model.network.forward(backend, w, graph, v), head))

        pull, _ = make_vjp(grad(energy))(vectors)
        for atom in range(size - 1):
            moved = ((graph.neighbours == atom) * 1.0 - (np.arange(size) == atom)[:, None]) * graph.mask
            for axis in range(3):
                rows[atom, axis] += atom_gradient(graph, pull(moved[..., None] * np.eye(3)[axis]), NUMPY)
    rows[-1] = -rows[:-1].sum(0)  # a translation changes nothing
    rows = (rows + rows.transpose(2, 3, 0, 1)) * (BOHR**2 / (2 * len(model.members)))
    return np.ascontiguousarray(rows.transpose(0, 2, 1, 3))
