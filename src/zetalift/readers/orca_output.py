"""The last job of an ORCA output."""

import re

from .fields import element, structure, table
from .orca_input import without_comments
from .record import Record
from .scanning import last, need, printed, requested, rows, value, words
from .summary import CORRELATED, Scf, complete, dispersion_name, method_name, refuse

_FINAL = "\nFINAL SINGLE POINT ENERGY"
_SIMPLE_KEYWORDS = {
    "correlated": CORRELATED,
    "excited_state": r"\S*eom-\S*|deltascf",
    "relativistic": r"(?:zora|iora|dkh\d?|x2c)(?![\w-])",
    "smearing": r"(?:smear|fod|fracocc)\b",
    "layered": r"qm/?(?:mm|xtb|qm2|\w+3c)\S*|\S*crystal-qmmm",
    "double_correction": r"gcp\(\S*|\S+-3c\b|extrapolate\S*",
    "edited_method": r"(?:nl|scnl)(?!\S)",
}
_BLOCK_KEYWORDS = {
    "field": r"efield[ =]+[-+0., ]*[1-9]\S*",
    "smearing": r"smeartemp[ =]+[0.]*[1-9]\S*",
    "broken_symmetry": r"brokensym|flipspin",
    "edited_method": r"(?:scal(?:hfx|dfx|dfc|ggac|ldac|mp2c)|acm(?:_[abc])?|rangesep\w+|extparam\w+)\b",
    "edited_basis": r"(?:newgto|addgto|gtoname)\b",
}
_BEFORE_ENERGY = {
    "solvent": ("\nCPCM SOLVATION MODEL", "\nCOSMO INITIALIZATION"),
    "relativistic": ("\nRelativistic Settings:",),
}
_AFTER_ENERGY = {
    "correlated": ("ORCA  MP2", "ORCA MP2", "ORCA-MATRIX DRIVEN CI", "MP2 CORRELATION ENERGY", "ORCA-CASSCF", "AUTOCI"),
    "excited_state": ("ORCA TD-DFT", "ORCA CIS CALCULATION", "ORCA ROCIS", " EXCITED STATES"),
    "double_correction": ("\ngCP correction", "\ngCP+bas correction"),
    "solvent": ("\nCPCM Dielectric",),
    "unfinished": ("The optimization did not converge", "SCF not fully converged", "Wavefunction not fully converged"),
}
_TERMS = ("Exchange  ", "Correlation  ", "LDAOpt", "ScalHFX", "ScalDFX", "ScalDFC", "ScalLDAC", "XKappa", "XMuePBE")
_FUNCTIONALS = {
    "b88 lyp vwn-5 0.2 0.72 0.81": "b3lyp5",
    "b88 lyp vwn-3 0.2 0.72 0.81": "b3lyp",
    "pbe pbe pw91-lda 0.25 0.75 0.804 0.2195": "pbe0",
    "pbe pbe pw91-lda 0.804 0.2195": "pbe",
}
_FUNCTIONAL_NAME = re.compile(
    r"(?<!\S)(?!\S*(?:print|opt|mp2))"
    r"(libxc\(\S+|\S*(?:lyp|pbe|b97|tpss|r2?scan|scanfunc|pw91|p86|pw6b95|m0[56]|mn1[25]|vwn)\S*|bp|lda|lsd|\S+-3c)(?!\S)"
)


def last_job(text: str) -> Record:
    """The SCF behind the last FINAL SINGLE POINT ENERGY."""
    start = max(text.rfind("* O   R   C   A *"), 0)
    text = text[start:]
    final = text.rfind(_FINAL)
    if text.find("****ORCA TERMINATED NORMALLY****", max(final, 0)) < 0:
        refuse({"unfinished": "the output has no 'ORCA TERMINATED NORMALLY'"})
    echoed = text.find("****END OF INPUT****")
    header = text[: max(echoed, 0)]
    script = without_comments("\n".join(re.findall(r"\n\| *\d+>(.*)", header[header.rfind("INPUT FILE") :]))).lower()
    jobs = re.split(r"\$new_job|\bnew_step\b", script)
    simple = [" ".join(re.findall(r"(?m)^\s*!(.*)", job)) for job in jobs]
    # Blocks carry over into a $new_job, and not from one step of a %compound to the next.
    blocks = re.sub(r'".*?"|\*\s*\w+file.*', " ", script if "$new_job" in script else jobs[0] + jobs[-1])
    traits = requested(simple[-1], _SIMPLE_KEYWORDS) | requested(blocks, _BLOCK_KEYWORDS)
    if charges := re.search(r"%\s*pointcharges", blocks):
        traits["point_charges"] = f"the input has {charges[0]!r}"

    opening = max(echoed, text.rfind("$  JOB NUMBER", 0, final), text.rfind("  COMPOUND JOB", 0, final), 0)
    at = text.rfind("\nTOTAL SCF ENERGY", opening, max(final, 0))
    if at < 0 or "layered" in traits:
        refuse(traits | printed(text[opening:], {"correlated": _AFTER_ENERGY["correlated"]}))
    before, after = text[opening:at], text[at:]
    result = after[: final - at]
    traits = printed(before, _BEFORE_ENERGY) | printed(after, _AFTER_ENERGY) | traits
    if before.rfind("SCF NOT CONVERGED") > before.rfind("SCF CONVERGED"):
        traits["unfinished"] = "the output says 'SCF NOT CONVERGED'"
    settings = need(before, "\nSCF SETTINGS", r"\n(?s:(.{0,5000}?)General Settings:(.{0,1000}))")
    hamiltonian, general = settings[1], settings[2]
    record = _geometry(before, int(need(general, " Charge  ", r" *\.+ *(-?\d+)")[1]), traits)
    energy = float(need(result[:300], "\nTotal Energy ")[1])
    dispersion = value(result, "\nDispersion correction ")
    scf = Scf(
        method=_method(hamiltonian, simple, record.traits),
        basis=words(text[:at], "\nYour calculation utilizes the basis:", r" *(\S+)"),
        cartesian=False,
        functions=value(general, " Dim  "),
        electrons=value(general, " NEL  "),
        multiplicity=int(need(general, " Mult  ")[1]),
        repulsion=value(result[:1000], "\nNuclear Repulsion "),
        unrestricted=words(general, " HFTyp ").startswith("u"),
        spin_squared=value(result, "Expectation value of <S**2>"),
        dispersion=None if dispersion is None else _dispersion(result, simple[-1]),
    )
    job = complete(record, "ORCA", energy, scf)
    job.dispersion_energy, job.dispersion_in_scf = dispersion or 0.0, False
    total = float(need(after[final - at : final - at + 100], _FINAL)[1])
    if abs(total - job.energy) > 1e-6:
        record.traits.setdefault("edited_method", f"the final energy, {total}, is not the SCF energy plus dispersion")
    if words(hamiltonian, "RI-JK (J+K treated both via RI)") == "on":
        job.integrals = "fitted"
    elif "Coulomb term is turned on" in hamiltonian or words(hamiltonian, "COS-X))") == "on":
        job.integrals = "fitted-coulomb"
    if (temperature := value(after, "\nTHERMOCHEMISTRY AT")) is not None:
        electronic = float(need(after, "\nElectronic energy ")[1])
        job.temperature = temperature
        job.enthalpy_term = float(need(after, "\nTotal Enthalpy ")[1]) - electronic
        free_energy = need(after, "\nFinal Gibbs free ", r"(?:energy|enthalpy) *\.+ *(\S+)")[1]
        job.free_energy_term = float(free_energy) - electronic
    return record


def _geometry(before: str, charge: int, traits: dict[str, str]) -> Record:
    atoms = rows(before, "\nCARTESIAN COORDINATES (A.U.)", r" *\n-+\n.*\n")
    atoms = [row for row in atoms if row[0].isdigit() and row[1] not in ("XX", "DA", "-")]
    if any(row[1] == "Q" for row in atoms):
        traits["point_charges"] = "the geometry holds a point charge (Q)"
        atoms = [row for row in atoms if row[1] != "Q"]
    numbers = [element(row[1]) if float(row[2].rstrip("*")) else 0 for row in atoms]
    return structure(numbers, table([row[-3:] for row in atoms]), charge, traits, bohr=True)


def _method(hamiltonian: str, simple: list[str], traits: dict[str, str]) -> str:
    if "Hartree-Fock(GTOs)" in hamiltonian:
        return "hf"
    if "DFT(GTOs)" not in hamiltonian:
        refuse(traits)
    stated = "".join(_FUNCTIONAL_NAME.findall(" ".join(simple))[-1:])
    terms = [term for name in _TERMS if (term := words(hamiltonian, f" {name}", r" *\.{4} +(\S+)"))]
    terms = [f"{float(term):.4g}" if term[1:2] == "." else term for term in terms]
    by_terms = _FUNCTIONALS.get(" ".join(term for term in terms if term != "1"))
    if re.fullmatch(r"r2scan(-d[34]\w*)?", stated) and "ScalHFX" not in hamiltonian and by_terms is None:
        by_terms = "r2scan"  # it comes through LibXC, whose terms are printed in prose
    if re.search(r"(?i)range.separat", hamiltonian):
        by_terms = None
    return method_name(by_terms, stated, traits)


def _dispersion(result: str, keywords: str) -> str:
    if "DFTD4" in result:
        return "d4"
    if "DFTD3" in result and (damping := last(result, "USING ", r"(\S+) damping")):
        return "d3bj" if damping[1] == "Becke-Johnson" else "d3zero"
    stated = words(keywords, "d", r"(?<![a-z]d)([234](?:bj|zero)?)\b")
    return dispersion_name("d3bj" if stated == "3" else f"d{stated}")  # a bare D3 is damped as BJ in ORCA
