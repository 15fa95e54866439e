"""Cartesian coordinates from internal ones."""

import numpy as np

from ..errors import UnsupportedInput
from ..molecule import Floats
from .fields import number, quote


def value(word: str, variables: dict[str, str]) -> float:
    """A number, or a variable with an optional sign. The variables' names are in lower case."""
    name = word.lstrip("+-").lower()
    if name in variables:
        return number(variables[name]) * (-1 if word.startswith("-") else 1)
    if name[:1].isalpha() and name != "nan":
        raise UnsupportedInput("format", f"the variable {quote(word)} has no value")
    return number(word)


def place(placed: list[Floats], references: list[int], values: list[float]) -> Floats:
    """The next atom's position, from the atoms (counted from 1) to which it has a distance, angle and dihedral."""
    needed = min(len(placed), 3)
    references = references[:needed]
    if len(set(references)) < needed or not all(0 < atom <= len(placed) for atom in references):
        raise UnsupportedInput("format", f"line {len(placed) + 1} of the Z-matrix must name {needed} earlier atoms")
    if needed < 2:
        return placed[0] + [0.0, 0.0, values[0]] if placed else np.zeros(3)
    bonded, second, *third = (placed[atom - 1] for atom in references)
    angle, dihedral = np.radians(values[1]), np.radians(values[2] if third else 0.0)
    if not (length := np.linalg.norm(bonded - second)):
        raise UnsupportedInput("format", f"line {len(placed) + 1} of the Z-matrix refers to two atoms in one place")
    axis = (bonded - second) / length
    normal = np.cross(second - third[0], axis) if third else np.zeros(3)
    if np.linalg.norm(normal) < 1e-6:
        on_axis = np.abs(np.cross(np.array(placed) - bonded, axis)).max() < 1e-6
        if not on_axis and abs(np.sin(angle)) > 1e-6:
            raise UnsupportedInput("format", f"line {len(placed) + 1} of the Z-matrix has an undefined dihedral")
        normal = np.cross(np.eye(3)[np.abs(axis).argmin()], axis)
    normal /= np.linalg.norm(normal)
    sideways = np.cos(dihedral) * np.cross(normal, axis) + np.sin(dihedral) * normal
    return bonded + values[0] * (np.sin(angle) * sideways - np.cos(angle) * axis)
