"""What a QCSchema calculation says of its level and molecule. It works on plain dictionaries."""

import json
import os
from typing import Any

import numpy as np

from .basis_sizes import function_count
from .elements import atomic_number
from .errors import UnsupportedInput
from .fitting import Integrals
from .levels import Level, canonical_basis, split_method
from .molecule import Molecule
from .readers.record import Job, Record

_LARGEST_FILE = 500_000_000
_OFF = ("", "none", "false", "0", "0.0", "no", "off", "[]", "{}")
_VWN5_PROGRAMS = ("orca", "turbomole", "gamess", "molpro")
_CORRELATED = ("mp2", "mp3", "mp4", "cc", "ci", "qcisd", "sapt", "cas", "omp", "fno", "b2plyp", "dsd", "eom", "adc")

# A keyword that contains one of these, and is not switched off, shows the trait.
_KEYWORDS = {
    "solvent": ("pcm", "ddx", "cosmo", "smd", "solvent"),
    "point_charges": ("external_potentials", "extern", "bq__", "potfile"),
    "relativistic": ("relativistic", "x2c", "dkh", "zora"),
    "field": ("perturb_h", "multipole_field"),
    "smearing": ("frac_occ", "smear"),
    "excited_state": ("tdscf_states", "mom_start", "tddft", "cis_n_roots"),
    "broken_symmetry": ("guess_mix",),
    "edited_method": ("dft_alpha", "dft_omega", "dft_functional", "nl_dispersion", "dft_vv10_b", "dft__xc"),
    "ghost_atoms": ("bsse_type",),
}


def _keywords(specification: dict[str, Any]) -> dict[str, str]:
    """Psi4 takes further options inside "function_kwargs"."""
    keywords = dict(specification.get("keywords") or {})
    keywords |= keywords.pop("function_kwargs", {})
    return {key.lower(): str(value).lower() for key, value in keywords.items()}


def level_of(specification: dict[str, Any], program: str) -> Level:
    program, keywords, model = program.lower(), _keywords(specification), specification["model"]
    if not isinstance(model.get("basis"), str):
        raise UnsupportedInput("edited_basis", "the basis is not given by name")
    method, dispersion = split_method(model["method"])
    if model["method"].lower().split("-")[0] == "b3lyp" and program in _VWN5_PROGRAMS:
        method = "b3lyp5"
    cartesian = model["basis"].startswith("6-31") and program in ("psi4", "qchem", "gaussian")
    if "puream" in keywords:
        cartesian = keywords["puream"] in _OFF
    elif program == "nwchem":
        cartesian = keywords.get("basis__spherical", "") in _OFF
    elif program == "gamess":
        cartesian = keywords.get("contrl__ispher") != "1"
    return Level(method, canonical_basis(model["basis"], cartesian), dispersion)


def integrals_of(specification: dict[str, Any], program: str) -> Integrals:
    keywords = _keywords(specification)
    kind = keywords.get("scf_type", keywords.get("scf__scf_type", "df"))
    return "fitted" if program.lower() == "psi4" and "df" in kind else "exact"


def molecule_of(calculation: dict[str, Any]) -> Molecule:
    """From a version 2 input. A result's "extras" and "properties" are checked too, where they are put beside it."""
    molecule, specification = calculation["molecule"], calculation["specification"]
    keywords, method = _keywords(specification), specification["model"]["method"].lower()
    traits = {
        code: f"the keyword {key} is set"
        for code, words in _KEYWORDS.items()
        for key, value in keywords.items()
        if value not in _OFF and any(word in key for word in words)
    }
    reference = keywords.get("reference", keywords.get("scf__reference", "rhf"))
    if molecule.get("molecular_multiplicity", 1) != 1 or reference not in ("rhf", "rks"):
        traits["open_shell"] = (
            f"the multiplicity is {molecule.get('molecular_multiplicity', 1)}, the reference {reference}"
        )
    if not all(molecule.get("real") or [True]):
        traits["ghost_atoms"] = "the molecule has ghost atoms"
    if method.startswith(_CORRELATED):
        traits["correlated"] = f"the method is {method}"
    if method.endswith("3c") or "gcp" in method or "zetalift" in (calculation.get("extras") or {}):
        traits["double_correction"] = "the result is lifted already, or its method has gCP"
    numbers = [atomic_number(symbol) for symbol in molecule["symbols"]]
    return Molecule.of(numbers, np.reshape(molecule["geometry"], (-1, 3)), molecule.get("molecular_charge", 0), traits)


def read_record(path: str) -> Record:
    """An `AtomicResult` of either version as a finished job, or a bare `Molecule` as a structure."""
    try:
        if os.path.getsize(path) > _LARGEST_FILE:
            raise UnsupportedInput("limit", f"the file is over the limit of {_LARGEST_FILE // 10**6} MB")
        with open(path, encoding="utf-8-sig") as file:
            data = json.load(file)
        if "symbols" in data:
            molecule = molecule_of({"molecule": data, "specification": {"model": {"method": ""}}})
            return Record(molecule.numbers, molecule.positions, molecule.charge, molecule.traits)
        if not data["success"]:
            raise UnsupportedInput("unfinished", "the calculation failed")
        specification = data["input_data"]["specification"] if "input_data" in data else data
        program, properties = data["provenance"]["creator"], data["properties"]
        level, molecule = level_of(specification, program), molecule_of(data | {"specification": specification})
        if properties.get("calcinfo_nbasis") not in (
            None,
            function_count(level.basis, molecule.numbers) or properties.get("calcinfo_nbasis"),
        ):
            molecule.traits["edited_basis"] = f"the job has {properties['calcinfo_nbasis']} basis functions"
        job = Job(
            program, level, properties["return_energy"], properties.get("scf_dispersion_correction_energy") or 0.0, True
        )
        job.integrals = integrals_of(specification, program)
        return Record(molecule.numbers, molecule.positions, molecule.charge, molecule.traits, job)
    except UnsupportedInput:
        raise
    except OSError as error:
        raise UnsupportedInput("file", f"cannot read the file: {error.strerror}") from error
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UnsupportedInput("format", f"this is not a QCSchema molecule or result ({error!r})") from error
