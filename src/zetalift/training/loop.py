"""The training loop for one network, with checkpoints."""

import hashlib
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..errors import UnsupportedInput
from ..models.graph import Array
from ..models.network import Weights
from . import optimiser
from .batches import Batch, Batcher
from .losses import Objective

CHECKPOINT_SECONDS = 60
_THREADS = ThreadPoolExecutor(os.process_cpu_count())


class Report(NamedTuple):
    """Errors are in units of each level's spread, so that predicting nothing scores about 0.8."""

    epoch: float
    loss: float
    validation: float  # NaN without validation frames


def _save(path: Path, run: str, tree: Any, history: list[Report]) -> None:
    with open(partial := path.with_name(f"{path.name}.partial"), "wb") as file:
        np.savez(file, *jax.tree.leaves(tree), run=run, history=np.reshape(history, (-1, 3)))
    partial.replace(path)


def _restore(path: Path, run: str, tree: Any) -> tuple[Any, list[Report]]:
    with np.load(path) as stored:
        if stored["run"] != run:
            raise UnsupportedInput(
                "data", f"{path} belongs to a run with other data or settings: delete it to start anew"
            )
        leaves = [stored[f"arr_{k}"] for k in range(len(jax.tree.leaves(tree)))]
        return jax.tree.unflatten(jax.tree.structure(tree), leaves), [
            Report(*row) for row in stored["history"].tolist()
        ]


def fit(
    objective: Objective,
    weights: Weights,
    training: Batcher,
    validation: Batcher,
    seed: int,
    checkpoint: Path | None = None,
    progress: Callable[[Report], None] | None = None,
) -> tuple[Weights, list[Report]]:
    """Train from `weights`, or go on from `checkpoint` if it exists. Either way the result is the same."""
    recipe = objective.recipe
    per_epoch = training.batches_per_epoch() / recipe.batches_per_step
    steps = max(round(recipe.epochs * per_epoch), 1)
    report_every = max(round(per_epoch) * 5 if recipe.patience else steps // 40, 1)
    warm_up = max(min(200, steps / 10), recipe.warm_up)

    differentiate = jax.jit(jax.value_and_grad(objective.loss))

    def part(w: Weights, batch: Batch) -> Any:
        return jax.block_until_ready(differentiate(w, batch))

    @jax.jit
    def advance(
        w: Weights, state: optimiser.State, parts: list[Any], step: Array
    ) -> tuple[Weights, optimiser.State, Array]:
        loss, gradients = jax.tree.map(lambda *values: sum(values) / len(values), *parts)
        shape = jnp.minimum(step / warm_up, 1 - (step - 1) / steps) if recipe.decay_rate else 1.0
        return *optimiser.update(w, gradients, state, step, recipe.rate * shape, recipe), loss

    error, held_out = jax.jit(objective.error), list(validation.each_once()) if validation.frames else []
    w = best = jax.tree.map(lambda value: jnp.asarray(value, jnp.float32), weights)
    state, done, total, history = optimiser.start(w, recipe), 0, 0.0, list[Report]()
    run = hashlib.sha256(
        repr((objective.network, recipe, seed)).encode() + training.energy.round(7).tobytes()
    ).hexdigest()
    if checkpoint and checkpoint.exists():
        (w, best, state, done, total), history = _restore(checkpoint, run, (w, best, state, done, total))
    saved = time.monotonic()
    schedule = batched(training.schedule(seed, steps * recipe.batches_per_step), recipe.batches_per_step, strict=True)
    for step, plans in islice(enumerate(schedule, 1), int(done), steps):
        rng = np.random.default_rng([seed, step])
        parts = _THREADS.map(part, repeat(w), (training.build(sets, width, rng) for sets, width in plans))
        w, state, loss = advance(w, state, list(parts), float(step))
        total += float(loss)
        if step % (optimiser.REFRESH_STEPS if step < 2000 else 3 * optimiser.REFRESH_STEPS) == 2:
            state = optimiser.rebased(state, optimiser.eigenbases(state))
        if step % report_every == 0 or step == steps:
            sums = np.sum([error(w, batch) for batch in held_out], axis=0) if held_out else [np.nan, 1.0]
            history.append(Report(step / per_epoch, total / ((step - 1) % report_every + 1), float(sums[0] / sums[1])))
            leader, total = min(reversed(history), key=lambda report: report.validation), 0.0
            if leader is history[-1] or not recipe.patience:
                best = w
            elif history[-1].epoch - leader.epoch >= recipe.patience:
                break
            if progress:
                progress(history[-1])
        if checkpoint and (time.monotonic() - saved > CHECKPOINT_SECONDS or step == steps):
            _save(checkpoint, run, (w, best, state, step, total), history)
            saved = time.monotonic()
    return {name: np.asarray(value, dtype=float) for name, value in best.items()}, history
