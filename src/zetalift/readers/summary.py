"""From what any program printed to a record, with the checks that the pieces belong together."""

import re
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from ..basis_sizes import function_count
from ..checks.traits import check_traits
from ..errors import UnsupportedInput
from ..levels import Level, canonical_basis, split_method
from ..units import KCAL
from .fields import multiplicity_traits
from .record import Job, Record

EXACT_EXCHANGE = {"hf": 1.0, "b3lyp": 0.2, "b3lyp5": 0.2, "pbe0": 0.25, "pbe": 0.0, "r2scan": 0.0}
CORRELATED = (  # keywords of wavefunction methods and double hybrids
    r"(?:[a-z]+-)*(?:r|u|ro|ri|o)?(?:mp[2-5]|cc[2-3d]|ccsd|qcisd|cisd|cepa|casscf|nevpt2|b2(?:gp|k|t)?-?plyp|dsd-?\w)\S*"
)
_LARGEST_REPULSION_CHECK = 2000  # atoms


@dataclass
class Scf:
    """What a program says about one SCF, beside its geometry and energy."""

    method: str
    basis: str  # as printed; empty where it was given by hand
    cartesian: bool
    functions: float | None
    electrons: float | None
    multiplicity: float
    repulsion: float | None  # of the nuclei
    unrestricted: bool = False
    spin_squared: float | None = None
    exact_exchange: float | None = None
    dispersion: str | None = None


def refuse(traits: dict[str, str]) -> NoReturn:
    """Give up on a job with no SCF energy to read, for its gravest trait if it has one."""
    check_traits(traits, gas_phase_correction=True, ignore_cell=True)
    raise UnsupportedInput("level", "the last job prints no Hartree-Fock or DFT energy")


def method_name(by_terms: str | None, stated: str, traits: dict[str, str]) -> str:
    """The functional that the printed terms add up to, or else the stated one, unless that should have matched."""
    stated = split_method(stated)[0]
    if by_terms is None and (not stated or stated in EXACT_EXCHANGE):
        traits.setdefault("edited_method", f"the functional's terms are not those of {stated or 'a known one'}")
    return by_terms or stated or "unknown"


def dispersion_name(text: str) -> str:
    """The canonical name of the term that a program describes with these words."""
    letters = re.sub(r"[^a-z0-9]", "", text.lower())
    if "d3" in letters:
        damping = "bj" if "bj" in letters else "op" if re.search("d3op|optimizedpower", letters) else "zero"
        return (
            "d3cso" if "cso" in letters else "d3" + "m" * bool(re.search("d3m|bjm|zerom|refitted", letters)) + damping
        )
    return next((name for name in ("d4", "d2", "d1", "pfd", "chg", "xdm") if name in letters), "dispersion")


def add_thermochemistry(job: Job, temperature: float, enthalpy: float, entropy: float) -> None:
    """Set the thermal terms from H - E in Hartree and S in cal/(mol K)."""
    job.temperature, job.enthalpy_term = temperature, enthalpy
    job.free_energy_term = enthalpy - temperature * entropy / 1000 / KCAL


def complete(record: Record, program: str, energy: float, scf: Scf) -> Job:
    """Give a geometry its job, its charge where the program states none, and the traits that the counts reveal."""
    traits, nuclear = record.traits, int(record.numbers.sum())
    if record.charge is None and scf.electrons is not None:
        record.charge = nuclear - int(scf.electrons)
    elif scf.electrons is not None and (core := nuclear - (record.charge or 0) - int(scf.electrons)):
        traits.setdefault("ecp", f"{core} electrons are missing from the SCF")
    traits |= multiplicity_traits(scf.multiplicity)
    if scf.multiplicity == 1 and scf.unrestricted and (scf.spin_squared is None or abs(scf.spin_squared) > 1e-3):
        spin = "" if scf.spin_squared is None else f" with <S^2> = {scf.spin_squared:g}"
        traits["broken_symmetry"] = f"the singlet is unrestricted{spin}"
    method = split_method(scf.method)[0]
    if method.endswith("3c"):
        traits["double_correction"] = f"the method is {method}"
    if (
        scf.exact_exchange is not None
        and abs(EXACT_EXCHANGE.get(method, scf.exact_exchange) - scf.exact_exchange) > 1e-4
    ):
        traits["edited_method"] = f"{method} has {scf.exact_exchange:.0%} exact exchange here"
    level = Level(method, _basis(record, scf), scf.dispersion)
    if scf.repulsion is not None and traits.keys() <= {"solvent"}:
        _check_repulsion(record, scf.repulsion)
    record.job = Job(program, level, energy, dispersion_in_scf=scf.dispersion is not None)
    return record.job


def _basis(record: Record, scf: Scf) -> str:
    if not scf.basis:
        record.traits.setdefault("edited_basis", "the basis is given by hand, mixed, or read from a file")
        return "general"
    numbers = record.numbers.tolist()
    name, spherical = canonical_basis(scf.basis, scf.cartesian), canonical_basis(scf.basis, False)
    expected = function_count(name, numbers)
    if expected is None and function_count(spherical, numbers) == (scf.functions or -1):
        return spherical  # there is no d shell to be Cartesian
    if expected is not None and scf.functions not in (None, expected):
        record.traits.setdefault("edited_basis", f"{name} has {expected} functions here, not {scf.functions:g}")
    return name


def _check_repulsion(record: Record, printed: float) -> None:
    """The nuclear repulsion printed with an energy ties it to one geometry."""
    if len(record.numbers) > _LARGEST_REPULSION_CHECK:
        return
    first, second = np.triu_indices(len(record.numbers), 1)
    distances = np.linalg.norm(record.positions[first] - record.positions[second], axis=1)
    repulsion = (record.numbers[first] * record.numbers[second] / np.maximum(distances, 1e-9)).sum()
    if not abs(repulsion - printed) <= 1e-5 * (printed + 1):
        raise UnsupportedInput(
            "format",
            f"the last energy does not belong to the geometry printed before it: "
            f"its nuclear repulsion is {printed:.5f} Hartree, and the geometry's is {repulsion:.5f}",
        )
