"""The network of Holm, Unzueta, Thompson and Martinez, doi:10.1021/acs.jctc.2c01298.

With its head it has the paper's 19,617 weights. Names follow the authors' weight files.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .backend import Backend
from .graph import Array, Graph
from .network import LocalNetwork, State, Weights, polar


def _swish(xp: Any, x: Array) -> Array:
    half = 0.5 * x
    return half + half * xp.tanh(half)


def _dense(xp: Any, w: Weights, name: str, x: Array) -> Array:
    return xp.matmul(x, w[f"{name}.kernel"]) + w[f"{name}.bias"]


def _residual(xp: Any, w: Weights, name: str, x: Array) -> Array:
    return x + _dense(xp, w, f"{name}_dense_1", _swish(xp, _dense(xp, w, f"{name}_dense_0", _swish(xp, x))))


@dataclass(frozen=True)
class BsieGnn(LocalNetwork):
    name: ClassVar[str] = "bsie-gnn"
    cutoff: float = 6.0
    layers: int = 2
    width: int = 32
    rows: int = 20  # of the embedding, which is indexed by atomic number

    @property
    def features(self) -> int:
        return self.width + 1  # the last is a constant, for the output layer's bias

    def initialise(self, rng: np.random.Generator) -> Weights:
        n = self.width
        w: Weights = {"element.state": rng.uniform(-0.05, 0.05, (self.rows, n))}
        glorot, residual = [], ["O_res_0"]
        for block in (f"I{t + 1}" for t in range(self.layers)):
            w[f"{block}_mask.kernel"] = np.zeros((n, n))
            glorot += [f"{block}_rec_dense", f"{block}_send_dense", f"{block}_dense"]
            residual += [f"{block}_res_0", f"{block}_res_1"]
        limits = dict.fromkeys(glorot, 3) | {f"{name}_dense_{k}": 6 for name in residual for k in (0, 1)}
        for name, limit in limits.items():
            w[f"{name}.kernel"], w[f"{name}.bias"] = rng.uniform(-1, 1, (n, n)) * np.sqrt(limit / n), np.zeros(n)
        return w

    def start(self, backend: Backend, w: Weights, numbers: Array) -> State:
        return (w["element.state"][numbers],)

    def edges(self, backend: Backend, w: Weights, graph: Graph, vectors: Array) -> State:
        xp = backend.xp
        length, _ = polar(xp, vectors)
        offset = (length - np.linspace(0, self.cutoff, self.width)) * (self.width / self.cutoff)
        fade = 0.5 * (1 + xp.cos(np.pi / self.cutoff * length)) * xp.reshape(graph.mask, (-1, 1))
        return (fade * xp.exp(-xp.minimum(offset * offset, 60.0)),)  # the cap keeps subnormal numbers out

    def layer(self, backend: Backend, w: Weights, t: int, graph: Graph, edges: State, own: State, sent: State) -> State:
        xp, block = backend.xp, f"I{t + 1}"
        centre = _swish(xp, _dense(xp, w, f"{block}_rec_dense", _swish(xp, own[0])))
        neighbour = _swish(xp, _dense(xp, w, f"{block}_send_dense", _swish(xp, sent[0])))
        messages = backend.route(neighbour[:, None] * np.ones((graph.outward.shape[1], 1)), graph.inward, graph.outward)
        gate = xp.reshape(xp.matmul(edges[0], w[f"{block}_mask.kernel"]), messages.shape)
        x = centre + xp.sum(messages * gate, axis=1)
        x = _residual(xp, w, f"{block}_res_1", _residual(xp, w, f"{block}_res_0", x))
        x = _swish(xp, _dense(xp, w, f"{block}_dense", _swish(xp, x)))
        if t < self.layers - 1:
            return (x,)
        return (xp.concatenate([_swish(xp, _residual(xp, w, "O_res_0", x)), np.ones((len(x), 1))], axis=1),)
