"""The array namespaces that a forward pass runs on. Training adds JAX's."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .graph import Array


class Backend(NamedTuple):
    """`route(values, index, inverse)` permutes [row, slot, channel] between a graph's two edge tables."""

    xp: Any
    route: Callable[[Array, Array, Array], Array]


def permute(values: Array, index: Array, inverse: Array) -> Array:
    """The value of `route`. `inverse` is for its derivative."""
    return values.reshape(-1, values.shape[-1]).take(index, axis=0, mode="clip")


NUMPY = Backend(np, permute)


@cache
def differentiable() -> Backend:
    """NumPy under autograd, which is imported only when a derivative is wanted."""
    import autograd.numpy
    from autograd.extend import defvjp, primitive

    route = primitive(permute)
    defvjp(route, lambda _result, _values, index, inverse: lambda cotangent: route(cotangent, inverse, index))
    return Backend(autograd.numpy, route)
