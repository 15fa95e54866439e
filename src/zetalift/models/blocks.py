"""Runs a local network on a large system, a layer at a time and a compact block of atoms at a time.

The atoms' states are kept between layers, and the backward pass computes each block again. So time is linear in the
number of atoms, and memory is a few kilobytes for each. The edges are the same in every layer, but take ten times
that room, so they are kept only in systems of moderate size.
"""

import numpy as np

from ..molecule import Floats, Ints, Molecule
from ..neighbours import blocks_of_pairs
from ..units import BOHR
from .backend import NUMPY, differentiable
from .graph import Array, Graph, atom_gradient, connect, edge_vectors
from .network import LocalNetwork, State, Weights

BLOCK_ATOMS = 200
KEPT_ATOMS = 5000


class _Block:
    def __init__(self, atoms: Ints, receiver: Ints, other: Ints) -> None:
        self.atoms = atoms
        self.senders = np.concatenate([atoms, np.setdiff1d(other, atoms)])  # the block's own atoms come first
        order = self.senders.argsort()
        self.pairs = receiver.astype(np.int16), order[self.senders[order].searchsorted(other)].astype(np.int32)
        self.kept: tuple[Graph, Floats, State] | None = None  # the graph, its vectors and its edges
        self.owed: State = ()  # the kept edges' cotangent, summed over the later layers

    def graph(self, numbers: Ints, positions: Floats) -> tuple[Graph, Floats]:
        if self.kept:
            return self.kept[:2]
        receiver, sender = (side.astype(int) for side in self.pairs)
        graph = connect(numbers[self.atoms], np.zeros(len(self.atoms)), numbers[self.senders], receiver, sender)
        return graph, edge_vectors(graph, positions[self.atoms], positions[self.senders])


class Blocks:
    def __init__(self, network: LocalNetwork, molecule: Molecule) -> None:
        self.network, self.numbers, self.positions = network, molecule.numbers, molecule.positions * BOHR
        self.blocks = [_Block(*found) for found in blocks_of_pairs(self.positions, network.cutoff, BLOCK_ATOMS)]

    def _inputs(self, w: Weights, state: State, block: _Block) -> tuple[State, State]:
        """The receivers' and the senders' rows. The first state is passed empty, as it is cheaper made than kept."""
        sent = _rows(state, block.senders) or self.network.start(NUMPY, w, self.numbers[block.senders])
        return tuple(part[: len(block.atoms)] for part in sent), sent

    def _forward(self, w: Weights, t: int, state: State) -> State:
        after: State = ()
        for block in self.blocks:
            graph, vectors = block.graph(self.numbers, self.positions)
            edges = block.kept[2] if block.kept else self.network.edges(NUMPY, w, graph, vectors)
            if len(self.numbers) <= KEPT_ATOMS:
                block.kept = graph, vectors, edges
            parts = self.network.layer(NUMPY, w, t, graph, edges, *self._inputs(w, state, block))
            after = after or tuple(np.empty((len(self.numbers), *part.shape[1:])) for part in parts)
            for whole, part in zip(after, parts, strict=True):
                whole[block.atoms] = part
        return after

    def _pull(
        self, w: Weights, t: int, block: _Block, state: State, cotangent: State, gradient: Floats
    ) -> tuple[Floats, State, State]:
        """Add a block's share to `gradient`. Returns its first output, and the cotangents of its two input states."""
        from autograd import make_vjp
        from autograd.builtins import tuple as traced_tuple

        backend, (graph, vectors) = differentiable(), block.graph(self.numbers, self.positions)
        kept = block.kept[2] if block.kept and t else ()  # the first layer takes every layer's share to the vectors
        geometry, (own, sent) = kept or (vectors,), self._inputs(w, state, block)

        def layer(traced: tuple[State, ...]) -> State:
            edges = tuple(traced[0]) if kept else self.network.edges(backend, w, graph, traced[0][0])
            states = map(tuple, traced[1:]) if t else (own, sent)
            outputs = self.network.layer(backend, w, t, graph, edges, *states)
            return traced_tuple((*outputs, *(() if kept or not block.owed else edges)))

        pull, result = make_vjp(layer)((geometry, own, sent) if t else (geometry,))
        by_geometry, *by_state = pull((*_rows(cotangent, block.atoms), *(() if kept else block.owed)))
        if kept:
            block.owed = tuple(map(np.add, by_geometry, block.owed)) if block.owed else by_geometry
        else:
            gradient[block.senders] += atom_gradient(graph, by_geometry[0], NUMPY)
        return result[0], *(by_state or ((), ()))

    def _backward(
        self, w: Weights, t: int, state: State, cotangent: State, gradient: Floats, output: Floats | None
    ) -> State:
        """Add a layer's share to `gradient`, and return the cotangent of its input state."""
        before = tuple(np.zeros(part.shape) for part in state)
        for block in self.blocks:
            result, by_own, by_sent = self._pull(w, t, block, state, cotangent, gradient)
            if output is not None:
                output[block.atoms] = result
            for whole, own, sent in zip(before, by_own, by_sent, strict=True):
                whole[block.atoms] += own
                whole[block.senders] += sent
        return before

    def run(self, w: Weights, head: Floats | None) -> tuple[Floats, Array]:
        """Features, and the gradient per Angstrom of their product with `head`, if that is given."""
        for block in self.blocks:  # they hold for one member's weights
            block.kept, block.owed = None, ()
        last = self.network.layers - 1
        states: list[State] = [()]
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
