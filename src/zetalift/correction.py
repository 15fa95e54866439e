"""The public calls for the basis-set correction."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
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

    def _check_geometry(self, molecule: Molecule, allow: Allowances) -> None:
        check_molecule(self.model, molecule, allow, dissociated=self.level.basis == NO_BASIS)

    def _check_charge(self, molecule: Molecule, allow: Allowances, values: engine.Values | None = None) -> None:
        if allow.structure_check:
            check_charge_is_seen(self.model, molecule, values)

    def check(self, molecule: Molecule, allow: Allowances | None = None) -> None:
        self._check_geometry(molecule, allow or self.allow)
        self._check_charge(molecule, allow or self.allow)

    def _allowances_for_step(self, molecule: Molecule) -> Allowances:
        """In an optimisation or trajectory, bonding patterns are checked on the first geometry alone."""
        before = self._previous
        goes_on = (
            before is not None
            and before.charge == molecule.charge
            and np.array_equal(before.numbers, molecule.numbers)
            and np.abs(before.positions - molecule.positions).max() < _LONGEST_STEP
        )
        return replace(self.allow, structure_check=False) if goes_on else self.allow

    def check_step(self, molecule: Molecule) -> None:
        """Check the next geometry of an optimisation or trajectory."""
        self.check(molecule, self._allowances_for_step(molecule))
        self._previous = molecule

    def _values(self, molecules: Iterable[Molecule], gradient: bool) -> Iterator[engine.Values]:
        for batch in engine.batches(molecules):
            yield from engine.evaluate(self.model, batch, self.level.name, gradient)

    def _result(self, molecule: Molecule, values: engine.Values, integrals: str, hessian: bool = False) -> Result:
        model, name, atomic, members = self.model, self.level.name, values.atomic, values.members
        if shift := fitting_shift(self.level, integrals, molecule.numbers, len(members)):
            atomic, members = atomic + shift[0], members + shift[0].sum() + shift[1]
        second = engine.hessian(model, molecule, name) if hessian else None
        return Result(
            *(float(atomic.sum()), float(members.std()), members, atomic, values.gradient, second),
            *(name, model.levels[name], model.identifier),
        )

    def compute(
        self, molecules: Sequence[Molecule], gradient: bool = False, integrals: str = "fitted"
    ) -> Iterator[Result]:
        """The results for molecules that have passed `check`."""
        for molecule, values in zip(molecules, self._values(molecules, gradient), strict=True):
            yield self._result(molecule, values, integrals)

    def step(
        self, molecule: Molecule, gradient: bool = False, hessian: bool = False, integrals: str = "fitted"
    ) -> Result:
        """The result for the next geometry of an optimisation or trajectory, checked as by `check_step`."""
        check_size(self.model, len(molecule), hessian)
        self._check_geometry(molecule, allow := self._allowances_for_step(molecule))
        (values,) = self._values([molecule], gradient or hessian)
        self._check_charge(molecule, allow, values)
        self._previous = molecule
        return self._result(molecule, values, integrals, hessian)

    def each(
        self, molecules: Sequence[Molecule | UnsupportedInput], gradient: bool = False, integrals: str = "fitted"
    ) -> list[Result | UnsupportedInput]:
        """A result or a refusal for each of several unrelated molecules."""

        def checked(molecule: Molecule) -> Molecule:
            self._check_geometry(molecule, self.allow)
            return molecule

        def finished(molecule: Molecule) -> Result:
            self._check_charge(molecule, self.allow, own := next(values))
            return self._result(molecule, own, integrals)

        passed = list(_unless_refused(checked, molecules))
        values = self._values((item for item in passed if isinstance(item, Molecule)), gradient)
        return list(_unless_refused(finished, passed))


def _unless_refused[Given, Made](
    action: Callable[[Given], Made], items: Iterable[Given | UnsupportedInput]
) -> Iterator[Made | UnsupportedInput]:
    """Apply `action` to each item. A refusal, earlier or new, takes its item's place."""
    for item in items:
        try:
            yield item if isinstance(item, UnsupportedInput) else action(item)
        except UnsupportedInput as refusal:
            yield refusal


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
    corrector = Corrector(level, model, Allowances(structure_check))
    for chunk in batched(_unless_refused(lambda given: Molecule.of(*given), structures), 64, strict=False):
        yield from corrector.each(chunk, gradient, integrals)
