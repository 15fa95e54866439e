"""The last task of an NWChem output."""

import re

from ..errors import UnsupportedInput
from ..units import BOHR
from .fields import attempt, element, structure, table
from .record import Record
from .scanning import last, need, printed, rows, value, words
from .summary import Scf, add_thermochemistry, complete, dispersion_name, method_name, refuse

_ENERGY = re.compile(r" Total (SCF|DFT) energy = *(-?\d+\.\d+)")
_IN_SCF = {
    "relativistic": ("dft: using ZORA", "Performing ZORA calculations"),
    "smearing": ("Smearing applied:",),
    "edited_method": ("CDFT multipliers",),
    "solvent": ("COSMO solvation results", "COSMO solvation phase", "COSMO energy ="),
    "point_charges": ("Bq nuclear interaction energy", "Bq-nuclear interaction energy"),
}
_IN_TASK = {
    "ghost_atoms": ("BSSE Energy Correction", " BSSE error ="),
    "layered": ("NWChem ONIOM Module", "NWChem QM/MM", "QM/MM Interface Module"),
}
_AFTER_ENERGY = {
    "correlated": (
        "NWChem MP2",
        "NWChem Direct MP2",
        "NWChem RI-MP2",
        "NWChem CCSD",
        "Many-Electron Theory Module",
        "NWChem Direct MCSCF",
        "Total MP2 energy",
        "Total CCSD energy",
    ),
    "excited_state": ("NWChem TDDFT Module", "NWChem Real-Time TDDFT"),
    "unfinished": ("Failed to converge in maximum", "Calculation failed to converge"),
}
_IN_RUN = {  # directives that hold for every later task
    "ecp": ('ECP       "ecp basis"',),
    "relativistic": ("Douglas-Kroll integrals are switched on", "Dyall modified Dirac", "X2C integrals"),
}
_B3 = "hartree-fock 0.2, slater 0.8, becke 1988 0.72, lee-yang-parr 0.81"
_PBE = "perdew 1991 lda 1, perdewburkeernz. 1, perdewburkeernzerhof"
_FUNCTIONALS = {
    frozenset(terms.split(", ")): name
    for terms, name in {
        f"{_B3}, vwn i rpa 0.19": "b3lyp",
        f"{_B3}, vwn v 0.19": "b3lyp5",
        f"{_PBE} 0.75, hartree-fock 0.25": "pbe0",
        f"{_PBE} 1": "pbe",
        "r^2scan metagga 1, r^2scan 1": "r2scan",
        "hartree-fock 1": "hf",
    }.items()
}


def last_job(text: str) -> Record:
    """The last task's final SCF. In a finite-difference Hessian, that is the SCF at the undisplaced geometry."""
    text = text[max(text.rfind("Northwest Computational Chemistry Package"), 0) :]
    at = max(text.rfind(" Total SCF energy ="), text.rfind(" Total DFT energy ="))
    if text.find("\n Total times  cpu:", max(at, 0)) < 0:
        refuse({"unfinished": "the output does not end with NWChem's total times"})
    if at < 0:
        refuse({})
    task = max(text.rfind("NWChem Input Module", 0, at), 0)
    tail = text[at:]
    displaced = text.find(
        "NWChem Finite-difference Hessian", max(task, text.rfind("Optimization converged", 0, at)), at
    )
    energy = _ENERGY.search(text, displaced if displaced >= 0 else at)
    if energy is None:
        refuse({})
    before, dft = text[: energy.start()], energy[1] == "DFT"
    # An SCF that is "already converged" prints no settings, and those of the one before it hold.
    settings = need(before, "SCF calculation type: DFT" if dft else "\n  ao basis        =", "").start()
    module = before[max(before.rfind(f"NWChem {energy[1]} Module", 0, settings), 0) :]
    module += text[energy.start() : energy.end() + 1500].partition("NWChem ")[0]
    traits = printed(before, _IN_RUN) | printed(module, _IN_SCF) | printed(text[task:], _IN_TASK)
    traits |= printed(tail, _AFTER_ENERGY)
    if dft:
        charge, electrons = value(module, "  Charge           :"), value(module, "No. of electrons :")
        multiplicity = int(need(module, "Spin multiplicity:")[1])
    else:
        charge, paired = value(module, "\n  charge  "), value(module, "\n  closed shells ")
        alpha, beta = value(module, "\n  alpha electrons "), value(module, "\n  beta  electrons ")
        unpaired = int(value(module, "\n  open shells ") or abs((alpha or 0) - (beta or 0)))
        electrons, multiplicity = 2 * (paired or beta or 0) + unpaired, unpaired + 1
    record = _geometry(before, charge, traits)
    basis, cartesian = _basis(before, record)
    dispersion = value(module, " Dispersion correction =")
    scf = Scf(
        method=_functional(module, record.traits) if dft else "hf",
        basis=basis,
        cartesian=cartesian,
        functions=value(module, "AO basis - number of functions:" if dft else "\n  functions  "),
        electrons=electrons,
        multiplicity=multiplicity,
        repulsion=value(module, "Nuclear repulsion energy ="),
        unrestricted="spin polarized" in module or words(module, "\n  wavefunction  ") == "uhf",
        spin_squared=value(tail, "<S2> =" if dft else " S^2 ="),
        dispersion=None if dispersion is None else dispersion_name(words(module, " DFT-", r"(D\S+) Model") or "d2"),
    )
    job = complete(record, "NWChem", float(energy[2]), scf)
    job.dispersion_energy = dispersion or 0.0
    if "A Charge density fitting basis will be used" in module:
        job.integrals = "fitted-coulomb"
    if enthalpy := last(tail, "Thermal correction to Enthalpy", r".*\( *(-?\d+\.\d+) au\)"):
        temperature, entropy = (float(need(tail, f"\n {name}  ")[1]) for name in ("Temperature", "Total Entropy"))
        add_thermochemistry(job, temperature, float(enthalpy[1]), entropy)
    return record


def _geometry(before: str, charge: float | None, traits: dict[str, str]) -> Record:
    marker = "Output coordinates in "
    scale = float(need(before, marker, r".*scale by +(\S+)")[1])
    atoms, numbers = [], []
    for _, tag, nuclear, *position in rows(before, marker, r".*\n\s*No\..*\n[ -]+\n"):
        if tag.lower().startswith("bq") and float(nuclear):
            traits["point_charges"], charge = "the geometry holds a point charge (bq)", None
        elif float(nuclear) or not re.fullmatch(r"[Xx]\d*", tag):
            z = attempt(element, tag)  # a tag may also be a name, such as oxygen
            numbers.append(round(float(nuclear)) if isinstance(z, UnsupportedInput) or not float(nuclear) else z)
            atoms.append(position[:3])
    scale = 1 / BOHR if abs(scale * BOHR - 1) < 1e-6 else scale
    return structure(numbers, table(atoms) * scale, None if charge is None else round(charge), traits, bohr=True)


def _basis(before: str, record: Record) -> tuple[str, bool]:
    """The one library name that all the molecule's elements have, and whether the functions are Cartesian."""
    marker, present = 'Summary of "ao basis" -> ', set(record.numbers.tolist())
    names = set()
    for tag, *fields in rows(before, marker, r".*\n -+\n.*\n[ -]+\n"):
        if isinstance(z := attempt(element, tag), UnsupportedInput) or z in present:
            names.add(" ".join(fields[:-3]).lower())
    name = names.pop() if len(names) == 1 else ""
    return ("" if name.startswith(("user spec", "modified")) else name), "(cartesian)" in words(before, marker)


def _functional(module: str, traits: dict[str, str]) -> str:
    block = need(module, "XC Information", r" *\n[ -]+\n((?:.*\S.*\n)+)")[1].lower()
    found = re.findall(
        r"(?m)^ *(.+?)(?: \(exact\))?(?: exchange| correlation)?(?: functional| potential)? +(-?\d\.\d+)", block
    )
    by_terms = _FUNCTIONALS.get(frozenset(f"{name} {float(weight):g}" for name, weight in found))
    if "Range-Separation Parameters" in module:
        by_terms = None
    stated = re.search(r"(\S+) method xc", block)
    return method_name(by_terms, stated[1].replace("^", "") if stated else "", traits)
