"""Attaches the correction to a PySCF mean-field object."""

import sys
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from pyscf import lib, scf
from pyscf.grad.rhf import GradientsBase
from pyscf.hessian.rhf import HessianBase

from ..checks import Allowances
from ..checks.traits import check_traits
from ..correction import Corrector, Result
from ..errors import UnsupportedInput
from ..models.model import ModelLike, load_model
from .identify import integrals_of, level_of, molecule_of

_DERIVATIVES = {"nuc_grad_method", "Gradients", "Hessian"}
_CONVERSIONS = {"to_ks", "to_hf", "to_rks", "to_rhf", "to_uks", "to_uhf", "to_gks", "to_ghf"}
_BEYOND_SCF = {"MP2", "DFMP2", "CCSD", "CISD", "QCISD", "CASCI", "CASSCF", "TDA", "TDHF", "TDDFT", "ADC"}


class Term:
    """The correction for whatever an SCF object holds now. PySCF edits objects in place, so values are the key."""

    def __init__(self, model: ModelLike, allow: Allowances) -> None:
        self.model, self.allow = load_model(model), allow
        self._setting: object = None
        self._geometry: object = None
        self._order = 0

    def __call__(self, mf: Any, order: int = 0) -> Result:
        mol, molecule = mf.mol, molecule_of(mf)
        check_traits(molecule.traits, self.allow.gas_phase_correction)
        shells = mol._bas.tobytes(), mol._env[mol._bas[:, 5].min() :].tobytes()  # column 5 points at the exponents
        setting = getattr(mf, "xc", None), getattr(mf, "nlc", None), mol.cart, shells, molecule.numbers.tobytes()
        if setting != self._setting:
            self._corrector = Corrector(level_of(mf, self.model.levels), self.model, self.allow)
            self._setting, self._geometry = setting, None
        integrals = integrals_of(mf)
        geometry = molecule.positions.tobytes(), molecule.charge, integrals
        if geometry != self._geometry or order > self._order:
            self._result = self._corrector.step(molecule, order > 0, order > 1, integrals)
            self._geometry, self._order = geometry, order
        return self._result


class _LiftedGradients:
    __name_mixin__ = "Lifted"
    base: Any
    mol: Any

    def grad_nuc(self, mol: Any = None, atmlst: Any = None) -> Any:
        gradient = np.asarray(self.base._zetalift(self.base, 1).gradient)
        return super().grad_nuc(mol, atmlst) + (gradient if atmlst is None else gradient[list(atmlst)])  # type: ignore[misc]


class _LiftedHessian:
    __name_mixin__ = "Lifted"
    base: Any

    def hess_nuc(self, mol: Any = None, atmlst: Any = None) -> Any:
        hessian = np.asarray(self.base._zetalift(self.base, 2).hessian)
        return super().hess_nuc(mol, atmlst) + (hessian if atmlst is None else hessian[np.ix_(atmlst, atmlst)])  # type: ignore[misc]


def _derivative_with_term(derivative: Any) -> Any:
    mixin = _LiftedHessian if hasattr(derivative, "hess_nuc") else _LiftedGradients
    return derivative if isinstance(derivative, mixin) else lib.set_class(derivative, (mixin, type(derivative)))


def _refuser(code: str, message: str) -> Callable[..., NoReturn]:
    def refuse(*_args: Any, **_options: Any) -> NoReturn:
        raise UnsupportedInput(code, message)

    return refuse


class Lifted:
    """What `lift` mixes into an SCF class."""

    __name_mixin__ = "Lifted"
    _zetalift: Term
    e_tot: float

    @property
    def correction(self) -> Result:
        """The term at the current geometry, with its uncertainty."""
        return self._zetalift(self)

    @property
    def e_uncorrected(self) -> float:
        """`e_tot` without the term."""
        return self.e_tot - self.correction.correction

    def energy_tot(self, *args: Any, **options: Any) -> float:
        return self.correction.correction + super().energy_tot(*args, **options)  # type: ignore[misc]

    def __getattribute__(self, name: str) -> Any:
        # density_fit and others put their class ahead of this one, and build derivatives without calling super().
        # Catching the names here works wherever in the order this class ends up.
        if name in _BEYOND_SCF:
            return _refuser(
                "correlated", f"the correction is for the SCF energy alone: build {name} on an unlifted object"
            )
        if name == "to_gpu":
            return _refuser("host", "to_gpu would drop the correction: add zetalift.correct to the GPU result instead")
        found = super().__getattribute__(name)
        if name in _DERIVATIVES:
            return lambda *args, **options: _derivative_with_term(found(*args, **options))
        if name in _CONVERSIONS:
            return lambda *args, **options: _attach(found(*args, **options), self._zetalift)
        if name == "build":  # every SCF begins with it, so a refusal comes before the work
            self._zetalift(self)
        if name == "do_disp":  # asked by each derivative kernel, including one that was built straight from its class
            caller = sys._getframe(1).f_locals.get("self")
            if isinstance(caller, GradientsBase | HessianBase) and not isinstance(
                caller, _LiftedGradients | _LiftedHessian
            ):
                raise UnsupportedInput(
                    "host", "this derivative lacks the correction: use mf.Gradients() or mf.Hessian()"
                )
        return found


def _attach(mf: Any, term: Term) -> Any:
    if isinstance(mf, Lifted):
        return mf
    lifted = mf.copy()
    lifted._zetalift, lifted.scf_summary = term, dict(mf.scf_summary)
    if isinstance(getattr(mf, "_scf", None), scf.hf.SCF):  # the second-order solver takes its energies from there
        lifted._scf = _attach(mf._scf, term)
    return lib.set_class(lifted, (Lifted, type(mf)))


def lift(mf: Any, *, model: ModelLike = None, gas_phase_correction: bool = False, structure_check: bool = True) -> Any:
    """A copy of `mf` whose energy, gradient and Hessian include the correction. The level is read from the object.

    After a run, `correction` holds the term and its uncertainty, and `e_uncorrected` the energy without it.
    """
    if isinstance(mf, Lifted):
        check_traits({"double_correction": "this object is already lifted"})
    if not isinstance(mf, scf.hf.SCF):
        check_traits({"correlated": f"{type(mf).__name__} is not an SCF object"})
    lifted = _attach(mf, Term(model, Allowances(structure_check, gas_phase_correction)))
    term = lifted.correction.correction
    if mf.mo_coeff is not None and mf.e_tot:  # it has been run already
        lifted.e_tot = mf.e_tot + term
    return lifted
