"""The array namespaces that a forward pass runs on. Training adds JAX's."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from .graph import Array


class Backend(NamedTuple):
    """An array namespace, and two operations whose derivatives are much cheaper taken whole."""

    xp: Any
    route: Callable[[Array, Array, Array], Array]  # see `permute`
    ramp: Callable[[Array], Array]


def ramp(xp: Any, x: Array) -> Array:
    """A smooth rectifier shaped like SiLU, with no exponential to slow NumPy down."""
    square = x * x
    return (square / xp.sqrt(square + 3) + x) * 0.5


def _ramp_slope(x: Array) -> Array:
    inverse = 1 / (x * x + 3)
    return (1.5 * inverse + 0.5) * np.sqrt(inverse) * x + 0.5


def permute(values: Array, index: Array, inverse: Array) -> Array:
    """Move [row, slot, channel] between a graph's two edge tables. `inverse` is for the derivative."""
    return values.reshape(-1, values.shape[-1]).take(index, axis=0, mode="clip")


NUMPY = Backend(np, permute, partial(ramp, np))

# glibc hands freed memory back to the system, and faults it in again for the next layer, until it has seen one large
# block freed. That costs as much as the arithmetic.
np.empty(32_000_000, np.uint8)


@cache
def differentiable() -> Backend:
    """NumPy under autograd, which is imported only when a derivative is wanted."""
    import autograd.numpy
    from autograd.extend import defvjp, primitive

    route = primitive(permute)
    defvjp(route, lambda _result, _values, index, inverse: lambda cotangent: route(cotangent, inverse, index))
    fused, slope = primitive(NUMPY.ramp), primitive(_ramp_slope)
    defvjp(fused, lambda _result, x: partial(autograd.numpy.multiply, slope(x)))
    defvjp(slope, lambda _result, x: partial(autograd.numpy.multiply, (9 - 1.5 * x * x) * (x * x + 3) ** -2.5))
    return Backend(autograd.numpy, route, fused)
