"""The public calls for the basis-set correction."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .checks import Allowances, check_level, check_molecule, check_size
from .checks.ions import check_charge_is_seen
from .errors import UnsupportedInput
from .fitting import Integrals, fitting_shift
from .levels import NO_BASIS, Level, parse_level
from .models import engine
from .models.model import ModelLike, load_model
from .molecule import Floats, Molecule

_LONGEST_STEP = 2.0  # bohr. An atom that moves further than this between two calls begins a new structure.


@dataclass(frozen=True, eq=False)
class Result:
    """In Hartree and bohr."""

    correction: float  # add it to the small-basis energy
    uncertainty: float  # one standard deviation
    members: Floats  # the ensemble's values; the spread of a difference of these is that difference's error bar
    atomic: Floats  # [atom], sums to `correction`
    gradient: Floats | None  # [atom, 3]
    hessian: Floats | None  # [atom, atom, 3, 3]
    level: str
    target: str
    model: str  # identifies the exact weights


class Corrector:
    """A model at one level, for any number of molecules."""

    def __init__(self, level: Level | str, model: ModelLike = None, allow: Allowances | None = None) -> None:
        self.level = parse_level(level) if isinstance(level, str) else level
        self.model, self.allow = load_model(model), allow or Allowances()
        self._previous: Molecule | None = None
        check_level(self.model, self.level)

    def check(self, molecule: Molecule, allow: Allowances | None = None) -> None:
        check_molecule(self.model, molecule, allow or self.allow, dissociated=self.level.basis == NO_BASIS)
        if (allow or self.allow).structure_check:
            check_charge_is_seen(self.model, molecule)

    def check_step(self, molecule: Molecule) -> None:
        """Check the next geometry of an optimisation or trajectory. Bonding patterns are checked on the first alone."""
        before = self._previous
        goes_on = (
            before is not None
            and before.charge == molecule.charge
            and np.array_equal(before.numbers, molecule.numbers)
            and np.abs(before.positions - molecule.positions).max() < _LONGEST_STEP
        )
        self.check(molecule, replace(self.allow, structure_check=False) if goes_on else None)
        self._previous = molecule

    def compute(
        self, molecules: Sequence[Molecule], gradient: bool = False, hessian: bool = False, integrals: str = "fitted"
    ) -> Iterator[Result]:
        """The results for molecules that have passed `check`."""
        model, name = self.model, self.level.name
        for batch in engine.batches(molecules):
            check_size(model, max(map(len, batch)), hessian)
            for molecule, values in zip(batch, engine.evaluate(model, batch, name, gradient or hessian), strict=True):
                atomic, members = values.atomic, values.members
                if shift := fitting_shift(self.level, integrals, molecule.numbers, len(members)):
                    atomic, members = atomic + shift[0], members + shift[0].sum() + shift[1]
                second = engine.hessian(model, molecule, name) if hessian else None
                yield Result(
                    *(float(atomic.sum()), float(members.std()), members, atomic, values.gradient, second),
                    *(name, model.levels[name], model.identifier),
                )

    def step(
        self, molecule: Molecule, gradient: bool = False, hessian: bool = False, integrals: str = "fitted"
    ) -> Result:
        """`check_step`, then `compute`."""
        check_size(self.model, len(molecule), hessian)
        self.check_step(molecule)
        return next(self.compute([molecule], gradient, hessian, integrals))

    def each(
        self, molecules: Sequence[Molecule | UnsupportedInput], gradient: bool = False, integrals: str = "fitted"
    ) -> list[Result | UnsupportedInput]:
        """A result or a refusal for each of several unrelated molecules."""
        checked: list[Molecule | UnsupportedInput] = []
        for molecule in molecules:
            try:
                if isinstance(molecule, Molecule):
                    self.check(molecule)
                checked.append(molecule)
            except UnsupportedInput as refusal:
                checked.append(refusal)
        results = self.compute([item for item in checked if isinstance(item, Molecule)], gradient, False, integrals)
        return [next(results) if isinstance(item, Molecule) else item for item in checked]


def correct(
    numbers: ArrayLike,
    positions: ArrayLike,
    level: str,
    charge: int = 0,
    *,
    gradient: bool = False,
    hessian: bool = False,
    model: ModelLike = None,
    integrals: Integrals = "fitted",
    structure_check: bool = True,
) -> Result:
    """The energy to add to an SCF at `level` to reach the model's target basis. Positions are in bohr.

    `integrals` says how that SCF treated its two-electron integrals, which changes the correction in STO-3G and
    the error bar elsewhere.
    Raises `UnsupportedInput` for anything that the model does not cover.

    >>> water = [[0, 0, 0.222], [0, 1.431, -0.887], [0, -1.431, -0.887]]
    >>> round(correct([8, 1, 1], water, level="b3lyp/cc-pvdz").correction, 2)
    -0.05
    """
    corrector = Corrector(level, model, Allowances(structure_check))
    return corrector.step(Molecule.of(numbers, positions, charge), gradient, hessian, integrals)


def correct_many(
    structures: Iterable[Sequence[Any]],
    level: str,
    *,
    gradient: bool = False,
    model: ModelLike = None,
    integrals: Integrals = "fitted",
    structure_check: bool = True,
) -> Iterator[Result | UnsupportedInput]:
    """As `correct`, and faster, for a stream of (numbers, positions) or (numbers, positions, charge).

    A structure that is refused yields its `UnsupportedInput`, and the rest go on.
    """

    def build(structure: Sequence[Any]) -> Molecule | UnsupportedInput:
        try:
            return Molecule.of(*structure)
        except UnsupportedInput as refusal:
            return refusal

    corrector, molecules = Corrector(level, model, Allowances(structure_check)), map(build, structures)
    while chunk := list(islice(molecules, 64)):
        yield from corrector.each(chunk, gradient, integrals)
