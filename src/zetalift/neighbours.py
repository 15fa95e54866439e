"""Pairs of atoms within a distance, in time linear in the number of atoms."""

from collections.abc import Iterator

import numpy as np

from .molecule import Floats, Ints


def _within(centres: Floats, others: Floats, cutoff: float) -> tuple[Ints, Ints]:
    x, y, z = centres.T[:, :, None] - np.ascontiguousarray(others.T)[:, None]
    first, second = np.nonzero(x * x + y * y + z * z < cutoff * cutoff)
    return first, second


def _compact_blocks(positions: Floats, atoms: Ints, size: int) -> Iterator[Ints]:
    if len(atoms) <= size:
        yield atoms
        return
    points = positions[atoms]
    for half in np.array_split(atoms[points[:, np.ptp(points, axis=0).argmax()].argsort()], 2):
        yield from _compact_blocks(positions, half, size)


def blocks_of_pairs(positions: Floats, cutoff: float, size: int) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Cut space into compact blocks of at most `size` atoms.

    Yields each block's atoms and its ordered pairs: an index into the block (ascending), and the other atom.
    """
    blocks = list(_compact_blocks(positions, np.arange(len(positions)), size))
    low = np.array([positions[block].min(0) for block in blocks])
    high = np.array([positions[block].max(0) for block in blocks])
    for block, start, end in zip(blocks, low - cutoff, high + cutoff, strict=True):
        near = np.concatenate([blocks[k] for k in np.flatnonzero(((high >= start) & (low <= end)).all(1))])
        near = near[((positions[near] >= start) & (positions[near] <= end)).all(1)]
        centre, other = _within(positions[block], positions[near], cutoff)
        distinct = block[centre] != near[other]
        yield block, centre[distinct], near[other[distinct]]


def pairs(positions: Floats, cutoff: float) -> tuple[Ints, Ints]:
    """Every ordered pair of different atoms that are closer than the cutoff."""
    if len(positions) <= 256:
        first, second = _within(positions, positions, cutoff)
        distinct = first != second
        return first[distinct], second[distinct]
    found = [(block[centre], other) for block, centre, other in blocks_of_pairs(positions, cutoff, 64)]
    return np.concatenate([first for first, _ in found]), np.concatenate([second for _, second in found])
