"""Batches drawn on the device, from tables that stay there. Python could not pack them as fast as a GPU takes them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..models.graph import Array, Graph
from ..units import BOHR
from .batches import Batch, Batcher

_STREAM_EPOCHS = 12  # before the order of the frames repeats


class Tables(NamedTuple):
    """A batcher's frames, each once. The labels are as in `Batch`."""

    sizes: Array  # [frame]
    charges: Array  # [frame]
    draws: Array  # [frame], the expected times in an epoch
    kin: Array  # [frame], equal for conformations that enter a batch in pairs, and -1 for frames that come alone
    energy: Array  # [frame, column]
    reference: Array  # [frame, column]
    weight: Array  # [frame, column]
    force_reference: Array  # [frame, column], and -1 where the column has no forces
    numbers: Array  # [atom]
    positions: Array  # [atom, 3], in Angstrom
    gradients: Array  # [row, 3]: for each frame, for each column with forces, for each atom


class Neighbours(NamedTuple):
    """[atom, slot], and -1 in an empty slot."""

    sender: Array  # its place in the frame
    back: Array  # the sender's slot for the same pair


def tables_of(batcher: Batcher) -> Tables:
    first: dict[object, int] = {}
    origin = np.array([first.setdefault(frame, k) for k, frame in enumerate(batcher.frames)])
    rows = list(first.values())
    molecules, forces = [batcher.frames[k].molecule for k in rows], [sorted(batcher.gradients[k].items()) for k in rows]
    force_reference = np.full(batcher.energy[rows].shape, -1, np.int8)
    for row, own in zip(force_reference, forces, strict=True):
        row[[column for column, _ in own]] = [reference for _, (reference, _) in own]
    return Tables(
        batcher.sizes[rows],
        np.array([molecule.charge for molecule in molecules], np.float32),
        np.bincount(origin, batcher.draws)[rows],
        np.array([batcher.kin[k][0] if batcher.set_sizes[k] > 1 else -1 for k in rows]),
        batcher.energy[rows].astype(np.float32),
        batcher.reference[rows],
        batcher.weight[rows].astype(np.float32),
        force_reference,
        np.concatenate([molecule.numbers for molecule in molecules]),
        np.concatenate([molecule.positions * BOHR for molecule in molecules], dtype=np.float32),
        np.concatenate([np.zeros((1, 3)), *(g for own in forces for _, (_, g) in own)], dtype=np.float32),
    )


def neighbours_of(tables: Tables, cutoff: float) -> tuple[Neighbours, Array]:
    """Also the slots that each frame needs."""
    sender, back = np.full((2, len(tables.numbers), tables.sizes.max()), -1, np.int16)
    starts, slots = tables.sizes.cumsum() - tables.sizes, np.zeros(len(tables.sizes), int)
    for size in np.unique(tables.sizes):
        atoms = starts[(alike := tables.sizes == size), None] + np.arange(size)
        x = tables.positions[atoms]
        near = (np.linalg.norm(x[:, None] - x[:, :, None], axis=3) < cutoff) & ~np.eye(size, dtype=bool)
        slot, (frame, i, j) = near.cumsum(2) - 1, near.nonzero()
        place = atoms[frame, i], slot[frame, i, j]
        sender[place], back[place], slots[alike] = j, slot[frame, j, i], slot.max((1, 2)) + 1
    return Neighbours(sender, back), slots


def stream_of(tables: Tables, chosen: Array, rng: np.random.Generator) -> Array:
    """[place, 2]: the chosen frames in a training order, each with a 1 if it is the partner of the one before."""
    times = [(tables.draws * chosen + rng.random(len(chosen))).astype(int) for _ in range(_STREAM_EPOCHS)]
    drawn = np.concatenate([rng.permutation(np.repeat(np.arange(len(chosen)), own)) for own in times])
    order = np.flatnonzero(chosen)[tables.kin[chosen].argsort()]
    low, high = (tables.kin[order].searchsorted(tables.kin[drawn], side) for side in ("left", "right"))
    pairs = np.stack([drawn, order[rng.integers(low, high)]], axis=1)
    kept = np.stack([drawn >= 0, tables.kin[drawn] >= 0], axis=1)
    return np.stack([pairs[kept], kept.nonzero()[1]], axis=1)


def draw(
    tables: Tables, neighbours: Neighbours, scale: Array, queue: Array, key: Array, atoms: int, width: int
) -> tuple[Batch, Array]:
    """A batch of as many frames as fit from the head of `queue`, a stretch of a stream; and how many those are."""
    (frames, follows), rows, slots = queue.T, jnp.arange(len(queue)), jnp.arange(width)
    sizes = tables.sizes[frames]
    ends = sizes.cumsum()
    fits, starts, atom = ends <= atoms, ends - sizes, jnp.arange(atoms)
    owner = fits[:, None] & (starts[:, None] <= atom) & (atom < ends[:, None])
    real, row = owner.any(0), owner.argmax(0)
    within = jnp.where(real, atom - starts[row], 0)
    source = (tables.sizes.cumsum() - tables.sizes)[frames][row] + within

    sender, back = (table[source][:, :width].astype(int) for table in neighbours)
    mask = real[:, None] & (sender >= 0)
    sender = jnp.where(mask, starts[row][:, None] + sender, atom[:, None])
    route = sender * width + jnp.where(mask, back, slots)  # both edge tables have one layout
    numbers, x = tables.numbers[source] * real, tables.positions[source]
    graph = Graph(numbers, tables.charges[frames][row] * real, sender, numbers[sender], mask * 1.0, route, route)

    weight, forced = tables.weight[frames] * fits[:, None], tables.force_reference[frames] >= 0
    odds = weight * forced
    column = jax.random.categorical(key, jnp.log(odds))
    blend = jax.nn.one_hot(column, len(scale)) - jax.nn.one_hot(tables.force_reference[frames, column], len(scale))
    lengths = tables.sizes * (tables.force_reference >= 0).sum(1)
    first = 1 + (lengths.cumsum() - lengths)[frames] + (forced.cumsum(1)[rows, column] - 1) * sizes
    gradient_weight = odds.sum(1)[row] * real
    batch = Batch(
        *(graph, jnp.where(mask[..., None], x[sender] - x[:, None], 2.0), owner * 1.0),
        *(tables.energy[frames], tables.reference[frames], weight / scale, jnp.maximum(rows - follows, 0)),
        blend / scale[column, None] * odds.any(1)[:, None],
        tables.gradients[jnp.where(gradient_weight > 0, first[row] + within, 0)],
        *(gradient_weight, jnp.zeros((atoms, 0))),
    )
    return batch, fits.sum()
