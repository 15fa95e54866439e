"""The last job of a Q-Chem output."""

import re

from ..units import KCAL
from .fields import element, structure, table
from .record import Record
from .scanning import last, need, printed, requested, rows, value, words
from .summary import CORRELATED, Scf, add_thermochemistry, complete, dispersion_name, method_name, refuse

_GEOMETRY = "Standard Nuclear Orientation ("
_ENERGY = r" (?:in the final basis set )?= *(-?\d+\.\d+)"
_SETTINGS = {  # matched against words of the form name=value and $section
    "correlated": rf"(?:method|correlation|exchange)=(?:{CORRELATED}|xyg\S*|wb97\S*[-(]2\S*|pbe0-2|pbe-qidh)",
    "excited_state": r"(?:\w*cis_n_roots|(?:ee|ip|ea|sf)_(?:states|singlets|triplets)|mom_start|roks)=\S*"
    r"|method=\S*(?:eom|adc|cis)\S*",
    "ghost_atoms": r"jobtype=(?:bsse|eda)|bsse=\S*",
    "ecp": r"ecp=\S*",
    "relativistic": r"rel_x2c=\S*",
    "smearing": r"occupations=2|fon_\w+=\S*",
    "layered": r"qm_mm_interface=\S*|qm_mm=\S*|embed\w*=\S*",
    "field": r"\$multipole_field",
    "double_correction": r"(?:dft_c|gcp)=\S*",
    "edited_method": r"(?:lrc_dft|src_dft|cdft|frgm_method|nl_correlation|hf_[sl]r|xpol)=\S*",
    "edited_basis": r"dual_basis_energy=\S*",
    "solvent": r"(?:solvent_method|smx_solvation|svp|chemsol)=\S*",
    "point_charges": r"\$external_charges|\$efp_fragments",
}
_AFTER_ENERGY = {
    "correlated": ("MP2 correlation energy", "MP2 energy  ", "CCSD total energy"),
    "excited_state": (" Excitation Energies",),
    "unfinished": ("MAXIMUM OPTIMIZATION CYCLES REACHED", "Q-Chem fatal error", "SCF failed to converge"),
}
_B3 = "0.2 hartree-fock, 0.08 slater, 0.72 b88, 0.81 lyp"
_FUNCTIONALS = {
    frozenset(terms.split(", ")): name
    for terms, name in {
        f"{_B3}, 0.19 vwn1rpa": "b3lyp",
        f"{_B3}, 0.19 vwn5": "b3lyp5",
        f"{_B3}, 0.19 vwn": "b3lyp5",
        "0.25 hartree-fock, 0.75 x-pbe, 1 c-pbe": "pbe0",
        "1 x-pbe, 1 c-pbe": "pbe",
        "1 x-r2scan, 1 c-r2scan": "r2scan",
        "1 hartree-fock": "hf",
    }.items()
}


def last_job(text: str) -> Record:
    """The last job's final SCF. In a finite-difference derivative, that is the SCF at the undisplaced geometry."""
    start = max(text.rfind("\nUser input:"), 0)
    end = text.find("Thank you very much for using Q-Chem", start)
    count = last(text, "Running Job ", r"(\d+) of (\d+)")
    if end < 0 or text.find("Welcome to Q-Chem", end) >= 0 or (count and (count[1] != count[2] or count.start() > end)):
        refuse({"unfinished": "the last job has no 'Thank you very much for using Q-Chem'"})
    echo = need(text[start:end], "\nUser input:", r" *\n-+\n(?s:(.*?))\n-{50,}\n")
    rem, sections = _input(echo[1])
    body = text[start + echo.end() : end]
    traits = requested(" ".join([*(f"{name}={setting}" for name, setting in rem.items()), *sections]), _SETTINGS)
    displaced = body.find(_GEOMETRY, body.find(_GEOMETRY) + 1) if rem.get("jobtype", "")[:4] in ("freq", "forc") else -1
    energy = last(body[:displaced] if displaced > 0 else body, "\n Total energy", _ENERGY)
    if energy is None:
        refuse(traits)
    before, after = body[: energy.start()], body[energy.start() :]
    traits = printed(after, _AFTER_ENERGY) | traits
    if before.rfind("Convergence failure") > before.rfind("Convergence criterion met"):
        traits["unfinished"] = "the output says 'Convergence failure'"
    atoms = rows(before, _GEOMETRY, r".*\n.*\n -+\n")
    bohr = words(before, _GEOMETRY).startswith("bohr")
    stated = re.match(r"\s*([-+]?\d+)[ \t,]+\d", sections.get("$molecule", ""))
    if ghost := re.search(r"(?m)^[ \t]*(@\w+|gh)\s", sections.get("$molecule", "")):
        traits["ghost_atoms"] = f"the input has the atom {ghost[1]!r}"
    numbers, positions = [element(row[1]) for row in atoms], table([row[2:5] for row in atoms])
    record = structure(numbers, positions, int(stated[1]) if stated else None, traits, bohr)
    alpha, beta = map(int, need(before, "There are ", r" *(\d+) alpha and +(\d+) beta").groups())
    basis = words(before, "Requested basis set is ")
    shells = rem.get("purecart", "")[-1:]  # the last digit is for d shells: 1 is pure and 2 Cartesian
    term = rem.get("dft_d", "").replace("empirical_grimme3", "d3").replace("empirical_grimme", "d2")
    dispersion = value(before, " energy with", r"(?:out)? 3body term = *(\S+)")
    if dispersion is None:
        dispersion = value(before, "Empirical dispersion", r"[ \w]*= *(-?\d+\.\d+)")
    scf = Scf(
        method=_method(before, rem, record.traits),
        basis="" if basis == "non-standard" else basis,
        cartesian=shells == "2" if shells else bool(re.match(r"[346]-[23]1\+*g", basis)),
        functions=value(before, " shells and "),
        electrons=alpha + beta,
        multiplicity=abs(alpha - beta) + 1,
        repulsion=None if "ispersion" in before else value(before, "Nuclear Repulsion Energy ="),  # which holds it
        unrestricted=" unrestricted " in before[-50000:] or "unrestricted" in rem,
        spin_squared=value(before[-500:] + after[:500], "<S^2> ="),
        dispersion=dispersion_name(term or words(before, "Doing -")) if term or dispersion else None,
    )
    job = complete(record, "Q-Chem", float(energy[1]), scf)
    job.dispersion_energy = dispersion or 0.0
    if rem.keys() & {"ri_k", "aux_basis_k", "occ_ri_k"}:
        job.integrals = "fitted"
    elif rem.keys() & {"ri_j", "aux_basis_j"}:
        job.integrals = "fitted-coulomb"
    if (temperature := value(after, "STANDARD THERMODYNAMIC QUANTITIES AT")) is not None:
        enthalpy, entropy = (float(need(after, f"  Total {name}:")[1]) for name in ("Enthalpy", "Entropy"))
        add_thermochemistry(job, temperature, enthalpy / KCAL, entropy)
    return record


def _input(echo: str) -> tuple[dict[str, str], dict[str, str]]:
    """The $rem settings that are not switched off, and the text of each section."""
    sections = re.findall(r"(?ms)^[ \t]*(\$\w+)(.*?)^[ \t]*\$end", re.sub("!.*", "", echo.lower()))
    lines = "\n".join(body for name, body in sections if name == "$rem").replace("job_type", "jobtype")
    rem = dict(re.findall(r"(?m)^[ \t]*(\w+)[ \t=]+(\S+)", lines))
    return {name: word for name, word in rem.items() if word not in ("0", "false", "none")}, dict(sections)


def _method(before: str, rem: dict[str, str], traits: dict[str, str]) -> str:
    stated = rem.get("method") or rem.get("exchange", "hf") + rem.get("correlation", "")
    terms = set()
    for kind, marker in (("x-", " Exchange: "), ("c-", " Correlation: ")):
        for weight, name in re.findall(r"(-?\d\.\d+) ([^\s+]+)", words(before, marker)):
            name = "b88" if name in ("becke", "becke88") else name
            terms.add(f"{float(weight):g} {kind * (name in ('pbe', 'r2scan'))}{name}")
    if not terms and not stated.startswith("gen"):
        return stated
    return method_name(_FUNCTIONALS.get(frozenset(terms)), "" if stated.startswith("gen") else stated, traits)
