"""Deep-DFT (Cho et al. 2021): a transformer that sets the parameters of a readable energy equation.

E = sum_i s_i + sum_{i<j} [ b1 q_i q_j / r + b2 tanh((b4/r)^(2 b3) - 2 (b4/r)^b3) + wall(r) ]

docs/surrogate.md lists where this departs from the paper.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..elements import RADII, ROWS, VALENCE
from ..units import BOHR, EV
from .backend import Backend
from .graph import Array, Graph
from .harmonics import degrees, harmonics
from .network import Network, Weights, normal, polar

COULOMB = EV * BOHR  # eV Angstrom
HEADS = 4  # s, p, d, f


class Terms(NamedTuple):
    """The equation's parameters and terms, in eV and Angstrom. Pair values are [atom, slot], and symmetric."""

    self_energy: Array  # [atom], beyond the element's regressed constant
    charge: Array  # [atom]
    distance: Array
    screening: Array  # b1
    depth: Array  # b2
    stiffness: Array  # b3
    reach: Array  # b4, where the Lennard-Jones-like term is lowest
    coulomb: Array
    bond: Array
    wall: Array


def coulomb_energy(screening: Array, charges: Array, distance: Array) -> Array:
    """`charges` is the product of the two."""
    return COULOMB * screening * charges / distance


def bond_energy(xp: Any, depth: Array, stiffness: Array, reach: Array, distance: Array) -> Array:
    power = xp.exp(xp.minimum(stiffness * xp.log(reach / distance), 3.0))  # tanh is 1 long before the cap
    return depth * xp.tanh(power * (power - 2))


def wall_energy(xp: Any, contact: Array, distance: Array) -> Array:
    """Zero beyond 0.62 of `contact`, the sum of the covalent radii, and unbounded within."""
    inside = xp.maximum(0.62 * contact / distance - 1, 0.0)
    return 3000 * inside * inside * inside


def _positive(xp: Any, x: Array) -> Array:
    """The paper's sigmoid + ELU + 1, scaled to 1 at zero."""
    return (0.5 + 0.5 * xp.tanh(0.5 * x) + xp.where(x > 0, x + 1, xp.exp(xp.minimum(x, 0.0)))) / 1.5


def _normalise(xp: Any, x: Array) -> Array:
    x = x - xp.mean(x, axis=1, keepdims=True)
    return x / xp.sqrt(xp.mean(x * x, axis=1, keepdims=True) + 0.1)


@dataclass(frozen=True)
class DeepDft(Network):
    name: ClassVar[str] = "deep-dft"
    has_own_head: ClassVar[bool] = True
    cutoff: float = math.inf  # the Coulomb term has none
    attention_range: float = 5.0
    layers: int = 3
    width: int = 64
    shells: int = 12

    @property
    def features(self) -> int:
        return 1

    def initialise(self, rng: np.random.Generator) -> Weights:
        n = self.width
        w = {
            "element.state": rng.normal(size=(ROWS, n)),
            "element.size": np.zeros((ROWS, HEADS)),
            "element.receiver": rng.normal(size=(ROWS, n // 2)) * 0.3,
            "element.sender": rng.normal(size=(ROWS, n // 2)) * 0.3,
            "element.self": np.zeros((ROWS, 1)),
            "radial": normal(rng, self.shells, n // 2, gain=2),
            "pair.embed": normal(rng, n, n),
            "pair.filter": normal(rng, n // 2, n, gain=0.3),
            "pair.out": normal(rng, n, 4, gain=0.1),
            "pair.near": normal(rng, n // 2, 4, gain=0.1),
            "charge": normal(rng, n, 2, gain=0.3),
        }
        for t in range(self.layers):
            w |= {f"{t}.{name}": normal(rng, n, n) for name in ("query", "key", "value")}
            w |= {f"{t}.filter": normal(rng, n // 2, n, gain=2), f"{t}.out": normal(rng, n, n)}
            w |= {f"{t}.{name}": normal(rng, HEADS, n // HEADS, n // HEADS * 2) for name in ("left", "right")}
            w |= {f"{t}.shape": normal(rng, n // HEADS * 2 * HEADS, n)}
            w |= {f"{t}.up": normal(rng, n, 2 * n), f"{t}.bias": np.zeros(2 * n), f"{t}.down": normal(rng, 2 * n, n)}
        return w

    def _encode(self, backend: Backend, w: Weights, graph: Graph, vectors: Array) -> tuple[Array, Array, Array]:
        """The atoms' embeddings [atom, width], the pairs' short-range descriptors, and their distances."""
        xp, shape, part = backend.xp, graph.mask.shape, self.width // HEADS
        length, direction = polar(xp, vectors)
        distance = xp.reshape(length, (*shape, 1))
        fade = xp.maximum(1 - (distance / self.attention_range) ** 2, 0.0) ** 3 * graph.mask[..., None]

        def slater(scaled: Array, power: Array) -> Array:  # a radial density r^2n exp(-2 zeta r) that peaks at 1
            return xp.exp(xp.maximum(power * (xp.log(scaled) + 1 - scaled), -30.0))

        peak = np.array([1.0, 1.4, 1.8, 2.2]) * xp.exp(0.3 * w["element.size"][graph.neighbour_numbers])
        density = slater(distance / peak, np.array([2.0, 3.0, 4.0, 5.0])) * fade  # [atom, slot, head]
        shells = slater(length / np.geomspace(0.7, 4.0, self.shells), 24.0)
        elements = w["element.sender"][graph.neighbour_numbers] + w["element.receiver"][graph.numbers][:, None]
        radial = backend.ramp(xp.matmul(shells, w["radial"]) + xp.reshape(elements, (len(length), -1)))
        angular = xp.swapaxes(xp.reshape(harmonics(xp, direction, HEADS - 1), (*shape, -1)), 1, 2)
        to_channels = np.repeat(np.eye(HEADS), part, axis=1)  # [head, width]
        orbital = degrees(HEADS - 1)
        own_head = np.eye(HEADS)[orbital][:, :, None]  # [lm, head, 1]

        x = w["element.state"][graph.numbers]
        for t in range(self.layers):
            y = _normalise(xp, x)
            query, key, value = (xp.matmul(y, w[f"{t}.{name}"]) for name in ("query", "key", "value"))
            logits = xp.matmul(query[:, None] * _of_neighbours(backend, graph, key), to_channels.T / np.sqrt(part))
            attention = density * xp.exp(3 * xp.tanh(logits * density / 3))
            attention = attention / (1 + 0.25 * xp.sum(attention, axis=1, keepdims=True))
            values = xp.reshape(xp.matmul(radial, w[f"{t}.filter"]), (*shape, -1)) * _of_neighbours(
                backend, graph, value
            )
            moments = xp.matmul(angular, values * xp.matmul(attention, to_channels))  # [atom, lm, width]
            plain = moments[:, 0]
            moments = xp.swapaxes(xp.sum(xp.reshape(moments, (len(x), -1, HEADS, part)) * own_head, axis=2), 0, 1)
            left, right = (xp.matmul(moments, w[f"{t}.{name}"][orbital]) for name in ("left", "right"))
            shapes = xp.matmul(own_head[:, :, 0].T / 3, xp.swapaxes(left * right, 0, 1))  # [atom, head, channel]
            x = x + xp.matmul(plain, w[f"{t}.out"]) + xp.matmul(xp.reshape(shapes, (len(x), -1)), w[f"{t}.shape"])
            hidden = backend.ramp(xp.matmul(_normalise(xp, x), w[f"{t}.up"]) + w[f"{t}.bias"])
            x = x + xp.matmul(hidden, w[f"{t}.down"])
        return _normalise(xp, x), xp.reshape(radial, (*shape, -1)) * fade, fade[..., 0]

    def terms(self, backend: Backend, w: Weights, graph: Graph, vectors: Array) -> Terms:
        """Every parameter and term of the equation."""
        xp, mask = backend.xp, graph.mask
        x, near, fade = self._encode(backend, w, graph, vectors)
        distance = xp.reshape(polar(xp, vectors)[0], mask.shape)

        # Charge moves between close pairs, so each far-apart neutral molecule stays neutral.
        site = xp.matmul(x, w["charge"])
        other = _of_neighbours(backend, graph, site)
        share, others_share = xp.exp(site[:, 1]), xp.sum(xp.exp(other[..., 1]) * mask, axis=1)
        charge = 0.2 * xp.sum((site[:, :1] - other[..., 0]) * fade, axis=1) + graph.charge * share / (
            share + others_share
        )

        embedded = xp.matmul(x, w["pair.embed"])
        both = embedded[:, None] * _of_neighbours(backend, graph, embedded)
        dots = xp.matmul(both * (1 + xp.matmul(near, w["pair.filter"])), w["pair.out"]) + xp.matmul(
            near, w["pair.near"]
        )
        dots = 0.5 * (dots + backend.route(dots, graph.outward, graph.inward)) * mask[..., None]
        beta = _positive(xp, dots * np.array([0.3, 1.0, 0.3, 0.1]))
        contact = _contact(xp, graph)
        screening, depth = beta[..., 0], 4 * beta[..., 1]
        stiffness, reach = 2 + 2 * beta[..., 2], contact * beta[..., 3]
        charges = charge[:, None] * _of_neighbours(backend, graph, charge[:, None])[..., 0]

        # A free atom lies about half a bond's energy, for each valence, above the regressed constant.
        free = xp.asarray(np.array([2.0 * VALENCE.get(z, 2) for z in range(ROWS)]))
        return Terms(
            free[graph.numbers] + w["element.self"][graph.numbers][:, 0],
            *(charge, distance, screening, depth, stiffness, reach),
            coulomb_energy(screening, charges, distance) * mask,
            bond_energy(xp, depth, stiffness, reach, distance) * mask,
            wall_energy(xp, contact, distance) * mask,
        )

    def forward(self, backend: Backend, w: Weights, graph: Graph, vectors: Array) -> Array:
        t = self.terms(backend, w, graph, vectors)
        return (t.self_energy + 0.5 * backend.xp.sum(t.coulomb + t.bond + t.wall, axis=1))[:, None]

    def charges(self, backend: Backend, w: Weights, graph: Graph, vectors: Array) -> Array:
        return self.terms(backend, w, graph, vectors).charge

    def penalty(self, backend: Backend, w: Weights, graph: Graph, vectors: Array) -> Array:
        """The paper's rules: no tiny equilibrium distances, bounded charges, and exponents near 6."""
        xp, t = backend.xp, self.terms(backend, w, graph, vectors)
        on_pairs = (
            xp.log(t.reach / _contact(xp, graph)) ** 2 * 10 + xp.log(t.stiffness / 6) ** 2 + xp.log(t.screening) ** 2
        )
        return xp.sum(on_pairs * graph.mask) / (1 + xp.sum(graph.mask)) + xp.mean(xp.maximum(t.charge**2 - 4, 0.0))


def _contact(xp: Any, graph: Graph) -> Array:
    radii = xp.asarray(RADII)
    return radii[graph.numbers][:, None] + radii[graph.neighbour_numbers]


def _of_neighbours(backend: Backend, graph: Graph, values: Array) -> Array:
    """[atom, slot, channel] from [atom, channel]."""
    return backend.route(values[:, None] * np.ones((graph.outward.shape[1], 1)), graph.inward, graph.outward)
