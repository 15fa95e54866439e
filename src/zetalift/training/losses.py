"""The training loss, on JAX."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp

from ..models.backend import Backend, permute, ramp
from ..models.graph import Array, atom_gradient
from ..models.network import Network, Weights
from .batches import Batch
from .recipes import Recipe

_route = jax.custom_vjp(permute)
_route.defvjp(
    lambda values, index, inverse: (_route(values, index, inverse), (index, inverse)),
    lambda tables, cotangent: (_route(cotangent, tables[1], tables[0]), None, None),
)
JAX = Backend(jnp, _route, partial(ramp, jnp))
_CHARGE_WEIGHT = 0.5  # for each e


@dataclass(frozen=True, eq=False)
class Objective:
    network: Network
    recipe: Recipe
    base_head: Array  # [feature, column], fixed
    mixing: Array  # [row, column], which blends the learned rows of the head
    scale: Array  # [column]
    backend: Backend = JAX

    def head(self, w: Weights) -> Array:
        return self.base_head + w["head_rows"] @ self.mixing

    def _size(self, residual: Array) -> Array:
        return residual * residual if self.recipe.loss == "squared" else jnp.sqrt(residual * residual + 1e-4)

    def _energies(self, w: Weights, batch: Batch, features: Array) -> Array:
        columns = batch.owner @ (features @ self.head(w))
        return columns - jnp.take_along_axis(columns, batch.reference, axis=1)

    def error(self, w: Weights, batch: Batch) -> Array:
        """The weighted sum of absolute energy errors, each over its column's scale, and the sum of the weights."""
        predicted = self._energies(w, batch, self.network.forward(self.backend, w, batch.graph, batch.vectors))
        return jnp.array([(batch.weight * abs(predicted - batch.energy)).sum(), (batch.weight * self.scale).sum()])

    def loss(self, w: Weights, batch: Batch) -> Array:
        recipe, weight, anchor = self.recipe, batch.weight * self.scale, batch.anchor
        features, pull = jax.vjp(lambda v: self.network.forward(self.backend, w, batch.graph, v), batch.vectors)
        predicted, true = self._energies(w, batch, features) / self.scale, batch.energy / self.scale
        frames = batch.owner.max(1).sum()
        loss = recipe.energy_weight * (weight * self._size(predicted - true)).sum() / frames

        shared = weight * (weight[anchor] > 0) * (batch.reference == batch.reference[anchor])
        predicted, true = predicted - predicted[anchor], true - true[anchor]
        loss += recipe.relative_weight * (shared * self._size(predicted - true)).sum() / frames
        if recipe.cosine_weight:
            products = jnp.stack([predicted * true, predicted * predicted, true * true])
            dot, own, theirs = (shared * products).sum(2) @ jax.nn.one_hot(anchor, len(anchor))
            loss += recipe.cosine_weight * ((theirs > 1e-6) * (1 - dot / jnp.sqrt(own * theirs + 1e-8))).sum() / frames
        if recipe.penalty_weight:
            loss += recipe.penalty_weight * self.network.penalty(JAX, w, batch.graph, batch.vectors)
        if recipe.force_weight:
            gradient = atom_gradient(batch.graph, pull(batch.owner.T @ batch.probe @ self.head(w).T)[0], JAX)
            errors = self._size(jnp.sqrt(((gradient - batch.gradient) ** 2).mean(1) + 1e-12))
            loss += recipe.force_weight * batch.gradient_weight @ errors / batch.owner.sum()
        if batch.properties.shape[1]:
            if (charges := self.network.charges(JAX, w, batch.graph, batch.vectors)) is None:
                errors = self._size(features @ w["property_head"] - batch.properties).mean(1)
            else:
                errors = _CHARGE_WEIGHT * self._size(charges - batch.properties[:, 0])
            loss += batch.owner.sum(0) @ errors / batch.owner.sum()
        return loss
