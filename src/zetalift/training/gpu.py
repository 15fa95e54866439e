"""The training loop for a GPU: large batches, and a host that only keeps the optimiser's eigenbases fresh."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..models.graph import Array
from ..models.network import Weights
from . import optimiser
from .batches import Batcher
from .loop import Report
from .losses import JAX, Objective
from .resident import draw, neighbours_of, stream_of, tables_of

_WIDTH_SHARES = 0.45, 0.82, 1.0  # of the atoms, that each batch shape has slots enough for
_WARM_UP = 300
_DECAY_SHARE = 0.85  # of the steps, over which the learning rate falls to zero


def _matmul(a: Array, b: Array) -> Array:
    """The narrow products, among them all of the geometry, are exact and fuse. The wide ones use tensor cores."""
    if a.shape[-1] <= 4 or 1 in (a.shape[-2], b.shape[-1]):
        return (a[..., None] * b[..., None, :, :]).sum(-2)
    return jnp.matmul(a, b, precision="default")


class _ElementTable:
    """Looks rows up by a product, as the derivative of an index would have every edge write to a few rows at once."""

    def __init__(self, values: Array) -> None:
        self.values = values

    def __getitem__(self, numbers: Array) -> Array:
        return jax.nn.one_hot(numbers, len(self.values)) @ self.values


def fit(
    objective: Objective, weights: Weights, training: Batcher, _validation: Batcher | None, seed: int, *_: object
) -> tuple[Weights, list[Report]]:
    """Like `loop.fit`, for a run of minutes: it has no checkpoints or validation, and does not repeat exactly."""
    recipe, rng, tables = objective.recipe, np.random.default_rng(seed), tables_of(training)
    steps = max(round(recipe.epochs * training.batches_per_epoch()), 1)
    objective = replace(objective, backend=JAX._replace(xp=SimpleNamespace(**vars(jnp) | {"matmul": _matmul})))
    neighbours, slots = neighbours_of(tables, objective.network.cutoff)
    counts = tables.draws * np.where(tables.kin < 0, 1, 2)
    widths = np.unique(np.quantile(slots, _WIDTH_SHARES, weights=counts * tables.sizes, method="inverted_cdf"))
    classes = [widths.searchsorted(slots) == k for k in range(len(widths))]
    shares = np.array([counts * tables.sizes @ own for own in classes])
    streams = [jnp.asarray(stream_of(tables, own, rng)) for own in classes]
    data = jax.device_put((tables, neighbours))

    def loss(w: Weights, batch: Any) -> Array:
        return objective.loss(w | {k: _ElementTable(v) for k, v in w.items() if k.startswith("element.")}, batch)

    def differentiate(k: int, w: Weights, data: Any, stream: Array, place: Array) -> tuple[Array, Weights, Array]:
        most = int(1.08 * recipe.batch_atoms * (counts @ classes[k]) / shares[k]) + 2
        queue, key = stream[(place + jnp.arange(most)) % len(stream)], jax.random.key(place)
        scale = jnp.asarray(objective.scale)
        batch, taken = draw(data[0], data[1], scale, queue, key, recipe.batch_atoms, int(widths[k]))
        return *jax.value_and_grad(loss)(w, batch), place + taken

    w = jax.tree.map(lambda value: jnp.asarray(value, jnp.float32), weights)
    state, places, served = optimiser.start(w, recipe), [jnp.int32(0)] * len(classes), np.zeros(len(classes))
    with ThreadPoolExecutor() as threads:
        with jax.default_matmul_precision("highest"):
            jobs = [
                threads.submit(jax.jit(partial(differentiate, k)).lower(w, data, stream, places[k]).compile)
                for k, stream in enumerate(streams)
            ]
        advance = jax.jit(partial(optimiser.update, recipe=recipe)).lower(w, w, state, 1.0, 1.0).compile()
        compiled, bases, losses = [job.result() for job in jobs], None, deque([jnp.zeros(())], _WARM_UP)
        for step in range(1, steps + 1):
            served[k := int(((served + 0.5) / shares).argmin())] += 1
            value, gradients, places[k] = compiled[k](w, data, streams[k], places[k])
            shape = min(step / _WARM_UP, 1.0) * min((1 - (step - 1) / steps) / _DECAY_SHARE, 1.0)
            w, state = advance(w, gradients, state, float(step), recipe.rate * shape)
            if bases and bases.done():
                state, bases = optimiser.rebased(state, bases.result()), None
            if not bases and step % optimiser.REFRESH_STEPS == 2:
                bases = threads.submit(optimiser.eigenbases, state)
            losses[-1].block_until_ready()  # so that the host runs only one step ahead
            losses.append(value)
    report = Report(recipe.epochs, float(np.mean(losses)), np.nan)
    return {name: np.asarray(value, dtype=float) for name, value in w.items()}, [report]
