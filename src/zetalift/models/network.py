"""What an architecture provides. It is a pure function of weights and a graph, written once for every backend."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..molecule import Floats
from .backend import Backend
from .graph import Array, Graph

Weights = dict[str, Array]
State = tuple[Array, ...]  # arrays whose first axis is the atom


def normal(rng: np.random.Generator, *shape: int, gain: float = 1.0) -> Floats:
    """Random matrices [..., in, out] that keep their input's variance."""
    return rng.normal(size=shape) * gain / np.sqrt(shape[-2])


def polar(xp: Any, vectors: Array) -> tuple[Array, Array]:
    """Lengths [edge, 1] and directions [edge, 3] of edge vectors [receiver, slot, 3]."""
    flat = xp.reshape(vectors, (-1, 3))
    length = xp.sqrt(xp.matmul(flat * flat, np.ones((3, 1))))
    return length, flat / length


@dataclass(frozen=True)
class Network(ABC):
    """Maps a graph to per-atom features. A linear head, one column a level, turns them into energies."""

    name: ClassVar[str]
    has_own_head: ClassVar[bool] = False  # true where the one feature is already an energy, in eV
    cutoff: float  # Angstrom

    @property
    @abstractmethod
    def features(self) -> int:
        """The number of features."""

    @abstractmethod
    def initialise(self, rng: np.random.Generator) -> Weights:
        """Random weights."""

    @abstractmethod
    def forward(self, backend: Backend, w: Weights, graph: Graph, vectors: Array) -> Array:
        """[atom, feature], from edge vectors in Angstrom."""

    def penalty(self, backend: Backend, w: Weights, graph: Graph, vectors: Array) -> Array:
        """A training loss on unphysical internal values."""
        return 0.0

    def charges(self, backend: Backend, w: Weights, graph: Graph, vectors: Array) -> Array | None:
        """[atom], where the architecture has atomic charges of its own."""
        return None


@dataclass(frozen=True)
class LocalNetwork(Network):
    """A network whose layers each reach one cutoff, so that a large system can be worked through in blocks."""

    layers: int

    @abstractmethod
    def start(self, backend: Backend, w: Weights, numbers: Array) -> State:
        """The state before the first layer."""

    @abstractmethod
    def edges(self, backend: Backend, w: Weights, graph: Graph, vectors: Array) -> State:
        """What every layer needs to know of the edges."""

    @abstractmethod
    def layer(self, backend: Backend, w: Weights, t: int, graph: Graph, edges: State, own: State, sent: State) -> State:
        """The receivers' next state, from their own and the senders'. The last layer's is the features alone."""

    def forward(self, backend: Backend, w: Weights, graph: Graph, vectors: Array) -> Array:
        edges, state = self.edges(backend, w, graph, vectors), self.start(backend, w, graph.numbers)
        for t in range(self.layers):
            state = self.layer(backend, w, t, graph, edges, state, state)
        return state[0]
