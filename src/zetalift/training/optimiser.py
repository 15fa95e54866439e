"""Adam, and SOAP (Vyas et al., arXiv:2409.11321): Adam in the eigenbasis of each matrix's gradient statistics."""

import jax
import jax.numpy as jnp
import numpy as np

from ..models.graph import Array
from ..models.network import Weights
from .recipes import Recipe

State = dict[str, dict[str, Array]]
REFRESH_STEPS = 20


def start(w: Weights, recipe: Recipe) -> State:
    state = {name: {"mean": jnp.zeros_like(value), "square": jnp.zeros_like(value)} for name, value in w.items()}
    for name, value in w.items():
        # Rows of element tables see few frames each, so their statistics are too poor to rotate by.
        if recipe.optimiser == "soap" and value.ndim > 1 and not name.startswith("element."):
            for side, size in (("left", value.shape[-2]), ("right", value.shape[-1])):
                unit = jnp.broadcast_to(jnp.eye(size), (*value.shape[:-2], size, size))
                state[name] |= {side: 0 * unit, f"{side}_basis": unit}
    return state


def update(
    w: Weights, gradients: Weights, state: State, step: Array, rate: Array, recipe: Recipe
) -> tuple[Weights, State]:
    """One step; `step` counts from 1."""
    soap = recipe.optimiser == "soap"
    slow, fast = (0.99, 0.95) if soap else (0.999, 0.9)
    norm = jnp.sqrt(sum((g * g).sum() for g in gradients.values()))
    clip = jnp.where(jnp.isfinite(norm), jnp.minimum(1.0, 10.0 / norm) if soap else 1.0, 0.0)
    new_w, new_state = {}, {}
    for name, value in w.items():
        own, g = dict(state[name]), jnp.nan_to_num(gradients[name]) * clip
        own["mean"] = mean = fast * own["mean"] + (1 - fast) * g
        if rotated := "left" in own:
            own["left"] = slow * own["left"] + g @ g.mT
            own["right"] = slow * own["right"] + g.mT @ g
            g, mean = (own["left_basis"].mT @ x @ own["right_basis"] for x in (g, mean))
        own["square"] = slow * own["square"] + (1 - slow) * g * g
        change = mean / (1 - fast**step) / (jnp.sqrt(own["square"] / (1 - slow**step)) + 1e-8)
        if rotated:
            change = own["left_basis"] @ change @ own["right_basis"].mT
        decay = 0.0 if name.startswith("element.") else recipe.weight_decay
        new_w[name], new_state[name] = value - rate * (change + decay * value), own
    return new_w, new_state


def eigenbases(state: State) -> State:
    """Of the gradient statistics.

    This runs in NumPy, off XLA's thread pool, which many eigensolvers at once could exhaust on a small machine.
    """
    return {
        name: {f"{side}_basis": np.linalg.eigh(np.asarray(own[side]))[1] for side in ("left", "right")}
        for name, own in state.items()
        if "left" in own
    }


@jax.jit
def rebased(state: State, bases: State) -> State:
    """Take on new eigenbases, and carry the second moments over to them."""
    state = dict(state)
    for name, new in bases.items():
        old = state[name]
        left, right = new["left_basis"].mT @ old["left_basis"], old["right_basis"].mT @ new["right_basis"]
        state[name] = old | new | {"square": left**2 @ old["square"] @ right**2}
    return state
