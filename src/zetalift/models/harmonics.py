"""Real spherical harmonics to l = 3, each with a mean square of 1 on the sphere."""

from functools import cache
from typing import Any

import numpy as np

from ..molecule import Floats, Ints
from .graph import Array

_X, _Y, _Z, _ONE = np.eye(4)
_R3, _R5 = np.sqrt(3), np.sqrt(5)

# On the unit sphere each harmonic is a product of l linear forms in (x, y, z, 1).
_FORMS = [
    [],
    *([axis] for axis in (_X, _Y, _Z)),
    *([_X, _Y], [_Y, _Z], [_X, _Z], [_X - _Y, _X + _Y], [_R3 * _Z - _ONE, _R3 * _Z + _ONE]),
    *([axis, _R5 * _Z - _ONE, _R5 * _Z + _ONE] for axis in (_X, _Y)),
    [_Z, _R5 * _Z - _R3 * _ONE, _R5 * _Z + _R3 * _ONE],
    *([_X, _Y, _Z], [_Z, _X - _Y, _X + _Y]),
    *([_Y, _R3 * _X - _Y, _R3 * _X + _Y], [_X, _X - _R3 * _Y, _X + _R3 * _Y]),
]


def degrees(degree: int) -> Ints:
    """[lm], the l of each harmonic."""
    return np.repeat(np.arange(degree + 1), 2 * np.arange(degree + 1) + 1)


def _quadrature(order: int) -> tuple[Floats, Floats]:
    """Points and weights that average a polynomial of this order over the sphere exactly."""
    z, weights = np.polynomial.legendre.leggauss(order // 2 + 1)
    angle = 2 * np.pi * np.arange(order + 1)[:, None] / (order + 1)
    radius = np.sqrt(1 - z * z)
    points = np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), z), axis=-1)
    return points.reshape(-1, 3), np.tile(weights, order + 1) / (2 * (order + 1))


@cache
def _factors(degree: int) -> Floats:
    """[factor, 4, lm]"""
    forms = np.array([form + [_ONE] * (degree - len(form)) for form in _FORMS[: (degree + 1) ** 2]]).transpose(1, 2, 0)
    points, weights = _quadrature(2 * degree)
    forms[0] /= np.sqrt(weights @ (points @ forms[:, :3] + forms[:, 3:]).prod(0) ** 2)
    return np.ascontiguousarray(forms)


def harmonics(xp: Any, directions: Array, degree: int) -> Array:
    """[n, lm] for unit vectors [n, 3]."""
    first, *rest = (xp.matmul(directions, factor[:3]) + factor[3] for factor in _factors(degree))
    for factor in rest:
        first = first * factor
    return first


@cache
def product_grid(degree: int) -> tuple[Floats, Floats]:
    """Matrices to a grid, [point, lm], and back, [lm, point], on which a product of two expansions is exact."""
    points, weights = _quadrature(3 * degree)
    values = harmonics(np, points, degree)
    return values, np.ascontiguousarray(values.T * weights)


@cache
def degree_sums(degree: int) -> Floats:
    """[l, lm], which sums over m and keeps unit variance."""
    member = degrees(degree) == np.arange(degree + 1)[:, None]
    return member / np.sqrt(member.sum(1, keepdims=True))
