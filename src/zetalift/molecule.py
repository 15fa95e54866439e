"""A geometry with its charge."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import UnsupportedInput

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Molecule:
    """Atomic numbers, positions in bohr and a total charge.

    `traits` holds whatever else a file or host said that bears on a refusal: keys of `checks.traits.REASONS`,
    each with the words that gave it away.
    """

    numbers: Ints  # [atom]
    positions: Floats  # [atom, 3]
    charge: int = 0
    traits: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, numbers: ArrayLike, positions: ArrayLike, charge: float = 0, traits: dict[str, str] | None = None
    ) -> Self:
        """Build a molecule from a user's arrays, which are copied."""
        try:
            z, xyz = np.array(numbers, dtype=float), np.array(positions, dtype=float)
        except (TypeError, ValueError) as error:
            raise UnsupportedInput(
                "shape", f"atomic numbers and positions must be arrays of numbers: {error}"
            ) from None
        if z.ndim != 1 or not len(z) or xyz.shape != (len(z), 3):
            raise UnsupportedInput(
                "shape", f"expected n > 0 atomic numbers and positions of shape (n, 3), got {z.shape} and {xyz.shape}"
            )
        if (z != np.clip(z.round(), 0, 118)).any():
            raise UnsupportedInput("element", "atomic numbers must be whole numbers from 1 to 118")
        if not float(charge).is_integer():
            raise UnsupportedInput("charge", f"the total charge must be a whole number, not {charge}")
        return cls(z.astype(np.intp), xyz, int(charge), traits or {})

    def __len__(self) -> int:
        return len(self.numbers)
