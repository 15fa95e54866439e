"""The neighbour graph that every architecture works on.

Edges lie in a padded table, [receiver, slot], so that sums over neighbours are batched matrix products. The same
edges lie in a second table, [sender, slot], and `Backend.route` moves values between the two. That is a permutation,
so its derivative is another `route`, and no pass needs a scatter.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..molecule import Floats, Ints, Molecule
from ..neighbours import pairs
from ..units import BOHR

Array = Any  # a NumPy, autograd or JAX array


class Graph(NamedTuple):
    """The senders begin with the receivers, in the same order. A graph of whole molecules has no others."""

    numbers: Array  # [receiver]
    charge: Array  # [receiver], the total charge of the atom's molecule
    neighbours: Array  # [receiver, slot], the sender
    neighbour_numbers: Array  # [receiver, slot]
    mask: Array  # [receiver, slot], 1 for an edge and 0 for padding
    inward: Array  # [receiver, slot], the edge's flat place in the senders' table
    outward: Array  # [sender, slot], the edge's flat place in the receivers' table


def _places(owner: Ints, rows: int, width: int | None) -> tuple[Ints, int, int]:
    """Each edge's flat place in a table with a row for each owner; the table's width; and one place left empty."""
    counts = np.bincount(owner, minlength=rows)
    width = width or int(max(counts.max(), counts.min() + 1))
    order = owner.argsort(kind="stable")
    places = np.empty_like(owner)
    places[order] = np.arange(len(owner)) + (np.arange(rows) * width - counts.cumsum() + counts)[owner[order]]
    return places, width, int(counts.argmin()) * width + width - 1


def _table(rows: int, width: int, places: Ints, values: Any, padding: Any) -> Array:
    table = np.full(rows * width, padding)
    table[places] = values
    return table.reshape(rows, width)


def connect(
    numbers: Ints, charge: Floats, sender_numbers: Ints, receiver: Ints, sender: Ints, width: int | None = None
) -> Graph:
    """The graph with an edge from each `sender` to its `receiver`."""
    rows, sender_rows = len(numbers), len(sender_numbers)
    here, slots, spare_here = _places(receiver, rows, width)
    there, sender_slots, spare_there = _places(sender, sender_rows, width)
    neighbours = _table(rows, slots, here, sender, 0)
    return Graph(
        numbers,
        charge,
        neighbours,
        sender_numbers[neighbours],
        _table(rows, slots, here, 1.0, 0.0),
        _table(rows, slots, here, there, spare_there),
        _table(sender_rows, sender_slots, there, here, spare_here),
    )


def edge_vectors(graph: Graph, receivers: Floats, senders: Floats) -> Floats:
    """[receiver, slot, 3], from each receiver to its neighbours. Padding gets a harmless vector."""
    return np.where(graph.mask[..., None] > 0, senders[graph.neighbours] - receivers[:, None], 2.0)


def atom_gradient(graph: Graph, by_vector: Array, backend: Any) -> Array:
    """Turn a derivative by the edge vectors into one by the senders' positions."""
    xp, by_vector = backend.xp, by_vector * graph.mask[..., None]
    as_sender = xp.sum(backend.route(by_vector, graph.outward, graph.inward), axis=1)
    return as_sender - xp.pad(xp.sum(by_vector, axis=1), ((0, len(as_sender) - len(by_vector)), (0, 0)))


def join(
    molecules: Sequence[Molecule], edges: Sequence[tuple[Ints, Ints]], shape: tuple[int, int] | None = None
) -> tuple[Graph, Floats]:
    """One graph of several molecules, and its edge vectors in Angstrom. `shape` pads it to [atom, slot]."""
    sizes = [len(molecule) for molecule in molecules]
    starts = np.cumsum([0, *sizes])
    spare = shape[0] - starts[-1] if shape else 0
    numbers = np.concatenate([*(molecule.numbers for molecule in molecules), np.zeros(spare, int)])
    positions = np.concatenate([*(molecule.positions for molecule in molecules), np.zeros((spare, 3))]) * BOHR
    charge = np.repeat([*(float(molecule.charge) for molecule in molecules), 0.0], [*sizes, spare])
    receiver, sender = np.concatenate([np.add(pair, start) for pair, start in zip(edges, starts, strict=False)], axis=1)
    graph = connect(numbers, charge, numbers, receiver, sender, shape[1] if shape else None)
    return graph, edge_vectors(graph, positions, positions)


def graph_of(molecules: Sequence[Molecule], cutoff: float) -> tuple[Graph, Floats]:
    """As `join`, finding the edges within a cutoff in Angstrom."""
    return join(molecules, [pairs(molecule.positions, cutoff / BOHR) for molecule in molecules])
