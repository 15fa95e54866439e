"""How each architecture is trained by default."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    epochs: float = 200
    batch_atoms: int = 128
    batches_per_step: int = 1  # run side by side. On a CPU, several small batches are faster than a large one
    optimiser: Literal["soap", "adam"] = "soap"
    rate: float = 0.003
    decay_rate: bool = True  # linearly to zero, after a warm-up
    warm_up: int = 0  # its least steps; without this, a short run spends a tenth on it
    weight_decay: float = 0.02
    patience: int | None = None  # epochs without gain on validation data; the best weights are kept
    loss: Literal["absolute", "squared"] = "absolute"
    energy_weight: float = 1.0
    force_weight: float = 3.0
    relative_weight: float = 1.0  # on energies relative to the lowest of a set: Deep-DFT's calibrated loss
    cosine_weight: float = 0.0
    penalty_weight: float = 0.0
    set_size: int = 2  # conformations of a molecule that enter a batch together, where they have no forces
    curriculum: bool = False  # the smallest molecules first, then equilibrium and full batches in turn
    upsample: float = 0.08  # the share of draws that goes to frames with a `complex` key, such as S66x100's
    members: int = 1
    seed: int = 0


RECIPES = {
    "multipole": Recipe(),
    # The paper's: 64 frames a batch, Adam's defaults, energies alone.
    "bsie-gnn": Recipe(
        epochs=3000,
        batch_atoms=768,
        optimiser="adam",
        rate=0.001,
        decay_rate=False,
        weight_decay=0.0,
        patience=200,
        loss="squared",
        force_weight=0.0,
        relative_weight=0.0,
        set_size=1,
        upsample=0.25,
    ),
    "deep-dft": Recipe(rate=0.003, cosine_weight=0.1, penalty_weight=0.01, set_size=4, curriculum=True, upsample=0.03),
}


def default_recipe(architecture: str, fine_tuning: bool = False) -> Recipe:
    recipe = RECIPES[architecture]
    return replace(recipe, rate=recipe.rate / 4, warm_up=200, weight_decay=0.0) if fine_tuning else recipe
