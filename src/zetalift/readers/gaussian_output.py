"""The last job step of a Gaussian output."""

import re

from ..errors import UnsupportedInput
from .fields import structure, table
from .record import Record
from .scanning import last, need, printed, requested, rows, value, words
from .summary import CORRELATED, Scf, complete, dispersion_name, refuse

_END = "\n Normal termination of Gaussian"
_DONE = "\n SCF Done:  E("
_ROUTE = "---\n #"
_ENDED_BADLY = "\n Error termination"
_RESTARTED = (
    _ENDED_BADLY,
    "\n Link1:",
    "\n (Enter ",
    "\n Initial command",
    " Entering Link",
    " Entering Gaussian",
    _ROUTE,
)
_KEYWORDS = {
    "correlated": rf"{CORRELATED}|(?:cas|cid|bd|cbs-\w+|g[1-4](?:mp2|b3)?|w1\w*|gvb)\b",
    "excited_state": r"(?:td|tda|[ru]?cis|eomccsd|eom|sac-?ci|zindo)\b|guess[=(][^ ]*(?:alter|permute)",
    "ghost_atoms": r"counter\w*|massage",
    "relativistic": r"(?:dkh\w*|douglas\w*|resc)\b",
    "layered": r"oniom",
    "field": r"field[=(]\S*",
    "edited_method": r"3/(?:7[678]|10[78]|119|120|13[01])=0*[1-9]\d*",
    "edited_basis": r"extrabasis",
    "solvent": r"scrf\b(?![=(]+(?:check|chk))\S*",
    "point_charges": r"(?<![=(,])charge\b",
}
_BEFORE_ENERGY = {
    "solvent": ("\n Polarizable Continuum Model (PCM)",),
    "point_charges": ("\n Nuclear repulsion after external point charges",),
    "field": ("\n The following finite field(s) will be applied",),
}
_AFTER_ENERGY = {
    "correlated": (" EUMP2 =", "\n E2(", " E(Corr)=", " E(CORR)="),
    "excited_state": ("\n Excited State   1:",),
    "unfinished": ("\n Optimization stopped.", "\n Convergence failure"),
}
_NUMERICAL = ("\n Numerical evaluation of", "\n Numerically differentiating", "\n Original coordinates restored")
_BASIS = r"(?<![\w-])((?:sto-|\d-\d\d|(?:\w+-)?cc-p|def2)[^\s/]*)"


def last_job(text: str) -> Record:
    """The last step's final SCF. In a numerical derivative, that is the SCF at the undisplaced geometry."""
    end = text.rfind(_END)
    if end < 0 or any(text.find(marker, end) >= 0 for marker in _RESTARTED):
        refuse({"unfinished": "the last job step has no 'Normal termination'"})
    start = max(0, *(text.rfind(marker, 0, end) for marker in (_END, _ENDED_BADLY, " Entering Link 1 =")))
    step = text[start:end]
    route, overlays = _route(step)
    moves = re.search(r"(?<!\S)(?:[fp]?opt|scan|irc|admp|bomd)", route)
    if "genchk" in route or re.search(r"scrf[=(]+(check|chk)", route):
        previous_end = max(text.rfind(_END, 0, end), 0)
        previous = text[max(text.rfind(_END, 0, previous_end), 0) : previous_end]
        earlier = _route(previous)[0] if _ROUTE in previous else ""
        route += " " + (earlier if "genchk" in route else " ".join(re.findall(r"scrf\S*", earlier)))
    traits = requested(route, _KEYWORDS)
    if edit := re.search(r"[/,](7[678]=[1-9]\d*)", overlays):
        traits["edited_method"] = f"the route sets IOp(3/{edit[1]})"

    displaced = not moves and any(marker in step for marker in _NUMERICAL)
    at = step.find(_DONE) if displaced else step.rfind(_DONE)
    if at < 0 or "layered" in traits:
        refuse(traits)
    before, after = step[:at], step[at:]
    traits = printed(before, _BEFORE_ENERGY) | printed(after, _AFTER_ENERGY) | traits
    if "Convergence criterion not met" in before[-200:]:
        traits["unfinished"] = "the output says 'Convergence criterion not met'"
    done = need(after[:200], _DONE, r"([RU])(\S+)\) *= *(\S+)")
    state = need(before[: before.find(" Multiplicity =") + 20], "\n Charge =", r" *(-?\d+) +Multiplicity = *(\d+)")
    record = _geometry(before, int(state[1]), traits)
    counts = last(before, " primitive gaussians,", r" *(\d+) cartesian")
    functions = _functions(before)
    basis, cartesian = _basis(
        before, route, functions is not None and counts is not None and int(counts[1]) == functions
    )
    electrons = re.search(r"(\d+) alpha electrons +(\d+) beta", before[max(before.rfind(" alpha electrons") - 8, 0) :])
    repulsion = value(before, "  nuclear repulsion energy")
    dispersion, dispersion_energy = _dispersion(before, route, overlays, repulsion)
    scf = Scf(
        method=_method(done[2].lower(), route),
        basis=basis,
        cartesian=cartesian,
        functions=functions,
        electrons=int(electrons[1]) + int(electrons[2]) if electrons else None,
        multiplicity=int(state[2]),
        repulsion=repulsion,
        unrestricted=done[1] == "U",
        spin_squared=value(after[:500], "S**2", r">? *= *(-?\d+\.\d+)"),
        exact_exchange=value(before, " ScaHFX="),
        dispersion=dispersion,
    )
    job = complete(record, "Gaussian", float(done[3].replace("D", "E")), scf)
    job.dispersion_energy = dispersion_energy
    if " Density fitting functions" in before or " density basis" in before:
        job.integrals = "fitted-coulomb"
    if (enthalpy := value(after, "\n Thermal correction to Enthalpy=")) is not None:
        job.temperature = value(after, "\n Temperature ", r" *(\d+\.\d+) Kelvin")
        job.enthalpy_term = enthalpy
        job.free_energy_term = value(after, "\n Thermal correction to Gibbs Free Energy=")
    return record


def _route(step: str) -> tuple[str, str]:
    """The route in lower case, with its wrapped lines joined, and the options of overlay 3 if they are printed."""
    echo = re.compile(r"---\n (#.*(?:\n (?!--).*){0,50})\n (-+)\n((?: \d+/.*\n)*)").match(
        step, max(step.find(_ROUTE), 0)
    )
    if not echo:
        raise UnsupportedInput("format", "the Gaussian job step does not print its route")
    route = "".join(line.ljust(len(echo[2])) for line in echo[1].lower().split("\n "))
    route = re.sub(r" *([=,]) *| +(\()", r"\1\2", re.sub(r"!.*|#[pnt]?(?= )|#", " ", route))
    return route, " ".join(re.findall(r"(?m)^ 3/.*", echo[3]))


def _geometry(before: str, charge: int, traits: dict[str, str]) -> Record:
    atoms = rows(before, " orientation:", r" *\n -+\n.*\n.*\n -+\n")
    if any(row[1] == "-2" for row in atoms):
        traits["periodic"] = "the job has translation vectors"
    atoms = [row for row in atoms if int(row[1]) >= 0]  # -1 is a dummy atom
    numbers = [0 if row[2] == "1000" else int(row[1]) for row in atoms]  # type 1000 is a ghost such as H-Bq
    return structure(numbers, table([row[-3:] for row in atoms]), charge, traits)


def _method(name: str, route: str) -> str:
    if "+hf" in name:  # Gaussian 03 names a hybrid by its parts, which several share
        named = re.search(r"(?<!\S)(?:ro|r|u)?(b3\w+|b1\w+|bhandh\w*|pbe1pbe|mpw1\w+|[ox]3lyp)", route)
        return named[1] if named else name
    name = re.sub(r"^o(?=hf|b3lyp|pbe1?-?pbe)", "", name)  # the rest of a prefix RO
    return re.sub(r"^(b|s|o|pbe|pw91|mpw|tpss)-", r"\1", name)  # B-P86 is BP86


def _functions(before: str) -> int | None:
    at = before.rfind(" basis functions,")
    return int(before[max(at - 12, 0) : at].split()[-1]) if at >= 0 else None


def _basis(before: str, route: str, all_cartesian: bool) -> tuple[str, bool]:
    """The name, and whether d shells are Cartesian. A terse output gives them only in the route and the counts."""
    if standard := last(before, "\n Standard basis:", r" *(\S+).*\((\d)D, *\d+F\)"):
        if standard[1].upper().startswith("VSTO"):
            raise UnsupportedInput("level", "the job is semi-empirical; only Hartree-Fock and DFT are covered")
        return standard[1], standard[2] == "6"
    named = re.search(_BASIS, route)
    return (named[1] if named and "\n General basis" not in before else ""), all_cartesian


def _dispersion(before: str, route: str, overlays: str, repulsion: float | None) -> tuple[str | None, float]:
    """The term's name and energy. Gaussian adds it to the nuclear repulsion, and so to the SCF energy."""
    if term := last(before, "\n R6Disp: ", r"(.*)Dispersion energy= *(\S+)"):
        return dispersion_name(term[1]), float(term[2])
    name = words(route, "=", r"\(?(gd[23]\w*|pfd)") or {"3": "d3", "4": "d3bj"}.get(
        words(overlays, "124=", r"(\d)\d"), ""
    )
    shifted = value(before, "\n Nuclear repulsion after empirical dispersion term =")
    if shifted is None or repulsion is None:
        return (dispersion_name(name) if name else None), 0.0
    unshifted = value(before, "\n Nuclear repulsion after external point charges =")
    charges_first = before.rfind("after external point charges") < before.rfind("after empirical dispersion")
    return dispersion_name(name), round(shifted - (unshifted if unshifted and charges_first else repulsion), 10)
