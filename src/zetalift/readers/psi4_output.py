"""The last SCF of a Psi4 output."""

import re

from ..errors import UnsupportedInput
from .fields import element, structure, table
from .record import Record
from .scanning import last, need, printed, rows, value, words
from .summary import Scf, complete, dispersion_name, refuse

_FINAL = " Final Energy:"
_BEFORE_ENERGY = {
    "unfinished": ("did not converge, but proceeding anyway", "Failed to converge."),
    "correlated": ("MP2 Hybrid          =           TRUE",),
    "excited_state": ("Excited-state MOM enabled.",),
    "ecp": ("-CORE POTENTIAL INFORMATION:", "  Core potential: "),
    "relativistic": ("==> X2C Options <==", "Spin-Free X2C Integrals", "Douglas-Kroll"),
    "smearing": ("Fractional occupation enabled.",),
    "field": ("  Perturbing H by", "  Perturbing V by"),
    "point_charges": ("=> External Potential Field", "Additional nuclear repulsion"),
}
_IN_RESULT = {
    "solvent": ("PCM Polarization Energy =", "DD Solvation Energy ="),
    "point_charges": ("  PE Energy =", "  EFP Energy ="),
}
_AFTER_ENERGY = {
    "excited_state": ("TDSCF excitation energies", "Excitation Energy", "EOM State"),
    "ghost_atoms": ("N-Body: ", "ManyBody Results", "Counterpoise Corrected"),
    "double_correction": ("CBS Results", "==> CBS <=="),
}
_CORRELATED = re.compile(r"(?<!exchange-)correlation energy|total (?:ci|mcscf|sapt\S*) |(?:ci|mcscf|dct) total energy")


def last_job(text: str) -> Record:
    """The last SCF. In a finite-difference derivative, that is the SCF at the undisplaced geometry."""
    at = text.rfind(_FINAL)
    tail = text[max(at, 0) :]
    _check_finished(text, tail)
    if at < 0:
        refuse({})
    traits = printed(tail, _AFTER_ENERGY)
    if correlated := _CORRELATED.search(tail.lower()):
        traits["correlated"] = f"the output has a {correlated[0].strip()!r} after the SCF"
    electronic = value(tail, "Electronic energy at well bottom", r"[^\n]*? (-\d+\.\d+) \[Eh\]")
    if not traits:
        at = _undisplaced(text, at, electronic)
    before = text[max(text.rfind("*** tstart()", 0, at), text.rfind("*** tstop()", 0, at), 0) : at]
    result = text[at : at + 2000].partition("Total Energy =")[0]
    traits |= printed(before, _BEFORE_ENERGY) | printed(result, _IN_RESULT)
    state = need(before, "Geometry (in ", r"(\w+)\), charge = (-?\d+), multiplicity = (\d+)")
    atoms = rows(before, "Geometry (in ", r".*\n\s*Center.*\n[ -]+\n")
    atoms = [row for row in atoms if row[0].upper() != "X"]
    numbers, positions = [element(row[0]) for row in atoms], table([row[1:4] for row in atoms])
    record = structure(numbers, positions, int(state[2]), traits, bohr=state[1] == "Bohr")
    primary = need(before, "==> Primary Basis <==", r"(?s:(.{0,1000}?Spherical Harmonics\?: *\w+))")[1]
    reference = before[before.rfind("@") :]
    functional = words(before, "=> Composite Functional:", r" *(\S+) <=") or ("" if "KS" in reference else "hf")
    if not functional:
        raise UnsupportedInput("level", "the output does not name its functional")
    term = last(before, ": Empirical Dispersion <=", r"\s*(.*)")
    dispersion = value(result, "Empirical Dispersion Energy =")
    method = re.sub(r"-d(?:[1-4]\S*)?$", "", functional) if term else functional
    if value(result, "VV10 Nonlocal Energy =") and method in ("b3lyp", "b3lyp5", "pbe0", "pbe", "r2scan"):
        method += "-nl"
    if re.search(
        r"gCP|3C\S*: Empirical", before[before.rfind("=>", 0, term.start()) : term.end() + 400] if term else ""
    ):
        record.traits["double_correction"] = "the dispersion term comes with gCP"
    scf = Scf(
        method=method,
        basis=_basis(before, primary),
        cartesian=primary.endswith("false"),
        functions=value(primary, "Number of basis function", r"s?: *(\d+)"),
        electrons=value(before, "\n  Electrons "),
        multiplicity=int(state[3]),
        repulsion=value(before, "\n  Nuclear repulsion ="),
        unrestricted="U" in reference,
        spin_squared=value(before[-20000:] + result, "@S^2 Observed:"),
        exact_exchange=value(before, "=> Exact (HF) Exchange <=", r"\s*(\d\.\d+) +HF *\n"),
        dispersion=dispersion_name(term[1] if term else functional) if term or dispersion else None,
    )
    job = complete(record, "Psi4", float(need(result, _FINAL)[1]), scf)
    job.dispersion_energy = dispersion or 0.0
    algorithm = words(before, "SCF Algorithm Type is ", r"(\S+)\.")
    if algorithm in ("df", "mem_df", "disk_df"):
        job.integrals = "fitted"
    elif re.search("dfdirj|cosx|link", algorithm):
        job.integrals = "fitted-coulomb"
    if electronic is not None:
        total = r"[^\n]* at +(\d+\.\d+) \[K\] +(-\d+\.\d+) \[Eh\]"
        enthalpy, free_energy = need(tail, "Total H,", total), need(tail, "Total G,", total)
        job.temperature = float(enthalpy[1])
        job.enthalpy_term, job.free_energy_term = float(enthalpy[2]) - electronic, float(free_energy[2]) - electronic
    return record


def _check_finished(text: str, tail: str) -> None:
    """A run of the psi4 command says goodbye. A Python script's output only stops, after a module's timings."""
    started = max(tail.rfind("*** tstart()"), tail.rfind("Psi4 started on:"), tail.rfind("Psi4 encountered an error"))
    if tail.rfind("exiting successfully" if "==> Input File <==" in text else "*** tstop()") <= started:
        refuse({"unfinished": "the output has no 'Psi4 exiting successfully'"})
    if text.rfind("FiniteDifference Computations") > text.rfind("FiniteDifference Results"):
        refuse({"unfinished": "the finite differences have no result"})
    if text.rfind(": for geometry optimizations") > max(
        text.rfind("Final optimized geometry"), text.rfind("Optimization is complete")
    ):
        refuse({"unfinished": "the optimisation has no final geometry"})


def _undisplaced(text: str, at: int, electronic: float | None) -> int:
    """Where the energy of the central geometry stands, given the last one and the thermochemistry's."""
    if text.find("FiniteDifference Results", at) >= 0:
        at = text.find(_FINAL, max(text.rfind("FiniteDifference Computations"), 0))
    while at >= 0 and electronic is not None and abs(float(need(text[at : at + 60], _FINAL)[1]) - electronic) > 2e-8:
        at = text.rfind(_FINAL, 0, at)
    if at < 0:
        raise UnsupportedInput("format", "the output does not print the SCF that its thermochemistry rests on")
    return at


def _basis(before: str, primary: str) -> str:
    name = words(primary, "Blend:") or words(primary, "Basis Set:")
    loaded = words(before, "Role: ORBITAL", r"\n((?:.+\n)+)")
    if " + " in name or name.startswith("anonymous") or re.search(r"line +\d+ inputblock", loaded):
        return ""
    return name.rpartition("/")[2].removesuffix(".gbs").replace("_d_", "(d)")
