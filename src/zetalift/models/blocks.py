"""Runs a local network on a large system, a layer at a time and a compact block of atoms at a time.

Only the atoms' states are kept between layers, and the backward pass computes each block again. So time is linear
in the number of atoms, and memory is a few kilobytes for each.
"""

from collections.abc import Iterator

import numpy as np

from ..molecule import Floats, Ints, Molecule
from ..neighbours import blocks_of_pairs
from ..units import BOHR
from .backend import NUMPY, Backend, differentiable
from .graph import Array, Graph, atom_gradient, connect, edge_vectors
from .network import LocalNetwork, State, Weights

BLOCK_ATOMS = 200


class Blocks:
    def __init__(self, network: LocalNetwork, molecule: Molecule) -> None:
        self.network, self.numbers, self.positions = network, molecule.numbers, molecule.positions * BOHR
        self.blocks = []
        for atoms, receiver, other in blocks_of_pairs(self.positions, network.cutoff, BLOCK_ATOMS):
            outside = np.setdiff1d(other, atoms)
            senders = np.concatenate([atoms, outside])  # the block's own atoms come first
            order = senders.argsort()
            sender = order[senders[order].searchsorted(other)]
            self.blocks.append((atoms, senders, receiver.astype(np.int16), sender.astype(np.int32)))

    def _graphs(self) -> Iterator[tuple[Ints, Ints, Graph, Floats]]:
        for atoms, senders, receiver, sender in self.blocks:
            numbers = self.numbers[senders]
            graph = connect(
                numbers[: len(atoms)], np.zeros(len(atoms)), numbers, receiver.astype(int), sender.astype(int)
            )
            yield atoms, senders, graph, edge_vectors(graph, self.positions[atoms], self.positions[senders])

    def _layer(
        self, backend: Backend, w: Weights, t: int, graph: Graph, vectors: Array, own: State, sent: State
    ) -> State:
        return self.network.layer(backend, w, t, graph, self.network.edges(backend, w, graph, vectors), own, sent)

    def _forward(self, w: Weights, t: int, state: State) -> State:
        after: State = ()
        for atoms, senders, graph, vectors in self._graphs():
            parts = self._layer(NUMPY, w, t, graph, vectors, _rows(state, atoms), _rows(state, senders))
            after = after or tuple(np.empty((len(self.numbers), *part.shape[1:])) for part in parts)
            for whole, part in zip(after, parts, strict=True):
                whole[atoms] = part
        return after

    def _backward(
        self, w: Weights, t: int, state: State, cotangent: State, gradient: Floats, output: Floats | None
    ) -> State:
        """Add a layer's share to `gradient`, and return the cotangent of its input state."""
        from autograd import make_vjp
        from autograd.builtins import tuple as traced_tuple

        before = tuple(np.zeros(part.shape) for part in state) if t else ()  # the first state is a constant
        for atoms, senders, graph, vectors in self._graphs():
            inputs = vectors, *_rows(state, atoms), *_rows(state, senders)

            def layer(traced: State, graph: Graph = graph, inputs: State = inputs) -> State:
                vectors, *parts = (*traced, *inputs[len(traced) :])
                own, sent = tuple(parts[: len(state)]), tuple(parts[len(state) :])
                return traced_tuple(self._layer(differentiable(), w, t, graph, vectors, own, sent))

            pull, result = make_vjp(layer)(inputs if t else inputs[:1])
            if output is not None:
                output[atoms] = result[0]
            by_vector, *by_state = pull(_rows(cotangent, atoms))
            gradient[senders] += atom_gradient(graph, by_vector, NUMPY)
            for k, whole in enumerate(before):
                whole[atoms] += by_state[k]
                whole[senders] += by_state[len(state) + k]
        return before

    def run(self, w: Weights, head: Floats | None) -> tuple[Floats, Array]:
        """Features, and the gradient per Angstrom of their product with `head`, if that is given."""
        last = self.network.layers - 1
        states = [self.network.start(NUMPY, w, self.numbers)]
        for t in range(last):
            states.append(self._forward(w, t, states[-1]))
        if head is None:
            return self._forward(w, last, states[-1])[0], 0.0
        features, gradient = np.empty((len(self.numbers), len(head))), np.zeros_like(self.positions)
        cotangent: State = (np.broadcast_to(head, features.shape),)
        for t in range(last, -1, -1):
            cotangent = self._backward(w, t, states.pop(), cotangent, gradient, features if t == last else None)
        return features, gradient


def _rows(state: State, atoms: Ints) -> State:
    return tuple(part[atoms] for part in state)
