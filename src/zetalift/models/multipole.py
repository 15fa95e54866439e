"""The default architecture: message passing between atom-centred multipoles.

Each atom carries scalars and a set of multipoles. A neighbour's message is the value of its multipoles along the
bond, so edges hold only scalars and all angular work is matrix products.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..elements import RADII, ROWS
from .backend import Backend
from .graph import Array, Graph
from .harmonics import degree_sums, degrees, harmonics, product_grid
from .network import LocalNetwork, State, Weights, normal, polar


@dataclass(frozen=True)
class Multipole(LocalNetwork):
    name: ClassVar[str] = "multipole"
    cutoff: float = 5.0
    layers: int = 3
    channels: int = 32
    scalars: int = 96
    degree: int = 2
    waves: int = 10

    @property
    def features(self) -> int:
        return 2 * self.scalars

    def initialise(self, rng: np.random.Generator) -> Weights:
        c, s, n = self.channels, self.scalars, self.degree + 1
        w = {
            "element.state": rng.normal(size=(ROWS, s)) * 0.5,
            "element.receiver": rng.normal(size=(ROWS, c)) * 0.5,
            "element.sender": rng.normal(size=(ROWS, c)) * 0.5,
            "radial": normal(rng, self.waves, c, gain=3),
        }
        for t in range(self.layers):
            layer = {
                "gather": normal(rng, n, c, c, gain=0.5),
                "left": normal(rng, n, c, c),
                "right": normal(rng, n, c, c),
                "from_scalars": normal(rng, s, s),
                "from_monopole": normal(rng, c, s),
                "from_pairs": normal(rng, n, c, s, gain=0.3),
                "from_triples": normal(rng, n, c, s, gain=0.1),
                "bias": np.zeros(s),
                "update": normal(rng, s, s),
            }
            if t:
                layer["filter"] = normal(rng, c, c)
            if t < self.layers - 1:
                layer |= {
                    "mix": normal(rng, n, c, c, gain=0.3),
                    "gate": normal(rng, n, s, c),
                    "emit": normal(rng, s, c),
                }
            w |= {f"{t}.{name}": value for name, value in layer.items()}
        return w

    def start(self, backend: Backend, w: Weights, numbers: Array) -> State:
        return (w["element.state"][numbers],)

    def edges(self, backend: Backend, w: Weights, graph: Graph, vectors: Array) -> State:
        xp = backend.xp
        length, direction = polar(xp, vectors)
        order = np.arange(1.0, self.waves + 1)
        size = xp.asarray(0.8 * (RADII - 0.65))  # brings every kind of bond to about the same place
        gap = length - (size[graph.neighbour_numbers] + size[graph.numbers][:, None]).reshape(-1, 1)
        waves = xp.cos(xp.matmul(xp.exp(-0.45 * gap), 1.3 * np.pi * order[None]))
        elements = w["element.sender"][graph.neighbour_numbers] + w["element.receiver"][graph.numbers][:, None]
        radial = xp.matmul(waves, w["radial"] / order[:, None])  # [edge, channel]; short waves count for less
        radial = backend.ramp(radial + xp.reshape(elements, radial.shape))
        angular = xp.reshape(harmonics(xp, direction, self.degree), (*graph.mask.shape, -1))  # [receiver, slot, lm]
        fade = xp.reshape(1 - length * length / self.cutoff**2, (*graph.mask.shape, 1)) * graph.mask[..., None]
        incoming = xp.swapaxes(angular * (fade * fade * fade), 1, 2)  # [receiver, lm, slot]
        return radial, incoming, backend.route(angular, graph.outward, graph.inward)

    def layer(self, backend: Backend, w: Weights, t: int, graph: Graph, edges: State, own: State, sent: State) -> State:
        xp, (radial, incoming, outgoing) = backend.xp, edges
        degree, (to_grid, from_grid) = degrees(self.degree), product_grid(self.degree)
        on_edges = (*graph.mask.shape, self.channels)

        def mix(x: Array, name: str) -> Array:  # across the channels of [lm, atom, channel]
            return xp.matmul(x, w[f"{t}.{name}"][degree])

        def across(matrix: Array, x: Array) -> Array:  # across the first axis
            return xp.reshape(xp.matmul(matrix, xp.reshape(x, (len(x), -1))), (len(matrix), -1, self.channels))

        def invariants(x: Array, name: str) -> Array:
            return xp.sum(xp.matmul(across(degree_sums(self.degree), x), w[f"{t}.{name}"]), axis=0)

        if t:
            messages = backend.route(xp.matmul(outgoing, sent[1]), graph.inward, graph.outward)
            messages = messages * xp.reshape(xp.matmul(radial, w[f"{t}.filter"]), on_edges)
        else:
            messages = xp.reshape(radial, on_edges)
        field = mix(xp.swapaxes(xp.matmul(incoming, messages), 0, 1), "gather")  # [lm, atom, channel]
        if t:
            field = field + xp.swapaxes(own[1], 0, 1)
        power = xp.sum(xp.matmul(field * field, np.full((self.channels, 1), 1 / (len(degree) * self.channels))), axis=0)
        field = field * (1 + power) ** -0.5  # bounds the products below, however crowded the atom
        left, right = mix(field, "left"), mix(field, "right")
        product = across(0.5 * from_grid, across(to_grid, left) * across(to_grid, right))

        monopole = np.eye(len(degree), 1)  # a product with it is cheaper to differentiate than an index
        hidden = backend.ramp(
            xp.matmul(own[0], w[f"{t}.from_scalars"])
            + xp.matmul(xp.reshape(across(monopole.T, field), (-1, self.channels)), w[f"{t}.from_monopole"])
            + invariants(left * right, "from_pairs")
            + invariants(product * field, "from_triples")
            + w[f"{t}.bias"],
        )
        scalars = own[0] + xp.matmul(hidden, w[f"{t}.update"])
        if t == self.layers - 1:
            return (xp.concatenate([hidden, backend.ramp(scalars)], axis=1),)

        gate = xp.matmul(scalars, w[f"{t}.gate"])  # [l, atom, channel]
        gate = across(np.eye(self.degree + 1)[degree], 0.5 + 0.5 * gate / xp.sqrt(1 + gate * gate))
        emitted = across(monopole, xp.reshape(xp.matmul(scalars, w[f"{t}.emit"]), (1, -1)))
        multipoles = (field + mix(product, "mix")) * gate + emitted
        return scalars, xp.swapaxes(multipoles, 0, 1)
