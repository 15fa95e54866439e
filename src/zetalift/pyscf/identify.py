"""Reads the level, and anything that bears on a refusal, from a PySCF object."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from pyscf import df, dft, gto, scf
from pyscf.scf.dispersion import parse_dft

from ..errors import UnsupportedInput
from ..fitting import Integrals
from ..levels import Level, canonical_basis
from ..molecule import Floats, Molecule
from .build import functional, shells

Span = tuple[Floats, Floats]  # one angular momentum's exponents, and its contractions [exponent, function]


def _traits(mf: Any) -> dict[str, str]:
    mol, kinds = mf.mol, " ".join(kind.__name__.lower() for kind in type(mf).__mro__)
    numint = getattr(mf, "_numint", None)
    overridden = [name for name in ("get_hcore", "get_ovlp", "get_veff", "get_jk", "get_fock") if name in vars(mf)]
    custom = numint is not None and ("eval_xc" in vars(numint) or "libxc" in vars(numint))
    found = {
        "periodic": hasattr(mol, "lattice_vectors") and "the molecule is a Cell",
        "relativistic": (getattr(mf, "with_x2c", None) or isinstance(mf, scf.dhf.DHF)) and "the SCF is X2C or Dirac",
        "open_shell": (mol.spin or not isinstance(mf, scf.hf.RHF))
        and f"the SCF is {type(mf).__name__}, spin {mol.spin}",
        "ghost_atoms": not mol.atom_charges().all() and "the molecule has ghost atoms",
        "ecp": mol.has_ecp() and "the molecule has an ECP",
        "smearing": (getattr(mf, "sigma", None) or "get_occ" in vars(mf)) and "the SCF has its own occupations",
        "field": overridden and f"{overridden[0]} is overridden",
        "double_correction": ("gcp" in kinds or getattr(mf, "do_gcp", bool)()) and "the SCF has gCP",
        "edited_method": (custom or mol.omega or getattr(mf, "omega", None) or getattr(mf, "U_idx", None))
        and "the SCF has a custom functional, range separation or Hubbard term",
        "solvent": hasattr(mf, "with_solvent") and "the SCF has a solvent model",
        "point_charges": hasattr(mf, "mm_mol") and "the SCF has MM charges",
    }
    if found["relativistic"]:  # a Dirac SCF is not RHF either, but that is not the cause
        found["open_shell"] = False
    return {code: str(evidence) for code, evidence in found.items() if evidence}


def molecule_of(mf: Any) -> Molecule:
    mol = mf.mol
    numbers = np.array([gto.charge(mol.atom_pure_symbol(k)) for k in range(mol.natm)])
    charge = int(mol.atom_charges().sum()) - mol.nelectron
    return Molecule.of(numbers, mol.atom_coords(), charge, _traits(mf))


@cache
def _fingerprint(xc: str) -> Any:
    with suppress(KeyError, ValueError, NotImplementedError):
        hybrid, parts = dft.libxc.parse_xc(xc)
        return tuple(hybrid), sorted(parts)
    return xc


def _method(mf: Any, known: Iterable[str]) -> str:
    if not isinstance(mf, scf.hf.KohnShamDFT):
        return "hf"
    xc = parse_dft(mf.xc)[0]
    for method in known:
        if _fingerprint(xc) == _fingerprint(functional(method)):
            return f"{method}+vv10" if mf.do_nlc() and not dft.libxc.is_nlc(xc) else method
    return str(xc).lower()


def _spans(listed: Iterable[Any]) -> dict[int, Span]:
    columns: dict[int, list[dict[float, float]]] = {}
    for momentum, *rows in listed:
        rows = [row for row in rows if not isinstance(row, int)]  # a leading integer is a spinor's kappa
        columns.setdefault(momentum, []).extend({row[0]: row[k] for row in rows} for k in range(1, len(rows[0])))
    spans = {}
    for momentum, own in columns.items():
        exponents = sorted({exponent for column in own for exponent in column})
        table = np.array([[column.get(exponent, 0.0) for column in own] for exponent in exponents])
        spans[momentum] = np.array(exponents), table / np.linalg.norm(table, axis=0)
    return spans


def _same_space(ours: dict[int, Span], theirs: dict[int, Span]) -> bool:
    """Whether two sets of shells span the same functions, however they are contracted on paper."""
    return ours.keys() == theirs.keys() and all(
        table.shape == theirs[momentum][1].shape
        and np.allclose(exponents, theirs[momentum][0], rtol=1e-4)
        and np.allclose(
            table @ np.linalg.lstsq(table, theirs[momentum][1], rcond=None)[0], theirs[momentum][1], atol=1e-4
        )
        for momentum, (exponents, table) in ours.items()
    )


def _basis(mol: gto.Mole, known: Iterable[str]) -> str:
    actual = {}
    for atom in range(mol.natm):
        if mol.atom_symbol(atom) not in actual:
            own = [
                [mol.bas_angular(k), *np.column_stack([mol.bas_exp(k), mol.bas_ctr_coeff(k)]).tolist()]
                for k in mol.atom_shell_ids(atom)
            ]
            actual[mol.atom_symbol(atom)] = int(mol.atom_charge(atom)), _spans(own)
    has_d = any(max(spans, default=0) > 1 for _, spans in actual.values())
    named = canonical_basis(mol.basis, bool(mol.cart)) if isinstance(mol.basis, str) and len(mol.basis) < 40 else None
    for basis in sorted(known, key=lambda basis: basis != named):
        with suppress(UnsupportedInput):
            if all(_same_space(spans, _spans(shells(basis, z))) for z, spans in actual.values()):
                return (
                    canonical_basis(basis.removesuffix("-cart").removesuffix("-sph"), bool(mol.cart))
                    if has_d
                    else basis
                )
    if named is None or named in known:
        raise UnsupportedInput("edited_basis", f"the molecule's shells are not those of {named or ' or '.join(known)}")
    return named


def level_of(mf: Any, known: Iterable[str]) -> Level:
    """The level, matched against the `known` ones by the functional's parts and the basis's shells."""
    methods, bases = (sorted({level.split("/")[k] for level in known}) for k in (0, 1))
    return Level(_method(mf, methods), _basis(mf.mol, bases))


def integrals_of(mf: Any) -> Integrals:
    fitting = getattr(mf, "with_df", None)
    if not isinstance(fitting, df.DF):
        return "exact"
    name = str(fitting.auxbasis or (fitting.auxmol.basis if fitting.auxmol else df.make_auxbasis(mf.mol))).lower()
    if "jkfit" in name:
        return "fitted"
    return "fitted-coulomb" if "jfit" in name or "weigend" in name else "exact"  # even-tempered sets are all but exact
