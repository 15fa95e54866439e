"""The loop for GPUs, run on whichever device JAX has."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from samples import labelled

from zetalift.models.multipole import Multipole
from zetalift.training.batches import Batcher
from zetalift.training.gpu import fit
from zetalift.training.losses import Objective
from zetalift.training.recipes import Recipe
from zetalift.training.resident import draw, neighbours_of, stream_of, tables_of
from zetalift.training.targets import Targets

NETWORK = Multipole(cutoff=3.0, layers=2, channels=8, scalars=16)
LEVELS = ["hf/cc-pvdz", "hf/sto-3g"]


def job(frames, recipe):
    targets, rng = Targets(frames, LEVELS, "lean-5z"), np.random.default_rng(0)
    batcher, mixing = Batcher(frames, targets, NETWORK.cutoff, recipe), targets.head_mixing()
    weights = NETWORK.initialise(rng) | {"head_rows": rng.normal(size=(NETWORK.features, len(mixing)))}
    return batcher, Objective(NETWORK, recipe, np.zeros((NETWORK.features, 3)), mixing, batcher.scale), weights


@pytest.fixture(scope="module")
def frames():
    """With forces at one level each, so that no draw is left to chance. The first four have none, and are kin."""
    full = [f for f in labelled() if {*LEVELS, "hf/lean-5z"} <= f.gradients.keys() and len(f.molecule) <= 12][:40]
    forced = [
        replace(f, gradients={level: f.gradients[level] for level in (LEVELS[k % 2], "hf/lean-5z")})
        for k, f in enumerate(full)
    ]
    bare = [
        replace(full[0], energies=full[0].energies | {LEVELS[0]: full[0].energies[LEVELS[0]] + k / 100}, gradients={})
        for k in range(4)
    ]
    return bare + forced


def test_a_batch_drawn_on_the_device_has_the_loss_of_one_packed_on_the_host(frames):
    batcher, objective, weights = job(frames, Recipe(batch_atoms=100))
    tables = tables_of(batcher)
    neighbours, slots = neighbours_of(tables, NETWORK.cutoff)
    queue = np.array([[0, 0], [2, 1], *([k, 0] for k in range(39, 9, -1))])
    device = jax.device_put((tables, neighbours, batcher.scale, queue))
    batch, taken = jax.jit(draw, static_argnums=(5, 6))(*device, jax.random.key(0), 100, int(slots.max()))
    assert batcher.sizes[queue[:taken, 0]].sum() <= 100 < batcher.sizes[queue[: taken + 1, 0]].sum()
    sets = [[0, 2], *([k] for k in queue[2:taken, 0])]
    packed = batcher.build(sets, int(batcher.slots.max()), np.random.default_rng(0))
    drawn, expected = (float(jax.jit(objective.loss)(weights, own)) for own in (batch, packed))
    assert drawn == pytest.approx(expected, rel=1e-4)


def test_a_stream_draws_frames_as_often_as_given_and_pairs_those_without_forces(frames):
    tables = tables_of(job([*frames, frames[9], frames[9]], Recipe())[0])
    stream = stream_of(tables, np.arange(len(frames)) < 20, np.random.default_rng(0))
    counts, (partners,) = np.bincount(stream[:, 0]), stream[:, 1].nonzero()
    assert len(counts) == 20 and counts[9] == 3 * counts[8] > 0
    assert set(stream[partners, 0]) == set(stream[partners - 1, 0]) == {0, 1, 2, 3}


def test_the_loop_fits_its_frames(frames):
    recipe = Recipe(epochs=700, batch_atoms=32, rate=0.01)
    batcher, objective, weights = job([frame for frame in frames if len(frame.molecule) <= 5], recipe)
    batch = next(batcher.each_once())
    before, after = (objective.error(w, batch)[0] for w in (weights, fit(objective, weights, batcher, None, 0)[0]))
    assert after < 0.3 * before
