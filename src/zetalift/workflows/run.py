"""The main job: a small-basis SCF in PySCF, lifted, with an optimisation and frequencies on request."""

import io
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..checks import check_size
from ..correction import Corrector
from ..errors import UnsupportedInput, require
from ..levels import parse_level
from ..readers.record import Job, molecule_of
from .species import Entry, Outcome, Settings, Species

DEFAULT_LEVEL = "b3lyp/cc-pvdz"
MOST_SCF_ATOMS = 500
_TEMPERATURE = 298.15
_QUIET_LOG = """
[loggers]
keys=root
[handlers]
keys=
[formatters]
keys=
[logger_root]
level=CRITICAL
handlers=
"""


@dataclass(frozen=True)
class RunSettings(Settings):
    optimize: bool = False
    frequencies: bool = False
    most_steps: int = 150


def _gradients(mf: Any) -> Any:
    gradients = mf.nuc_grad_method()
    gradients.grid_response = True  # tight thresholds need the gradient of the very energy that is minimised
    return gradients


def optimise(mf: Any, most_steps: int = 150, on_step: Any = None) -> tuple[Any, bool]:
    """The SCF at the optimised geometry, and whether Gaussian's tight thresholds were met."""
    require("geometric", "pyscf")
    from pyscf.geomopt import geometric_solver

    scanner = _gradients(mf).as_scanner()
    try:
        converged, mol = geometric_solver.kernel(
            scanner, maxsteps=most_steps, callback=on_step, convergence_set="GAU_TIGHT", logIni=io.StringIO(_QUIET_LOG)
        )
    except RuntimeError as error:
        raise UnsupportedInput("unconverged", f"the optimisation stopped: {error}") from error
    if not np.array_equal(scanner.base.mol.atom_coords(), mol.atom_coords()):
        scanner.base(mol)
    return scanner.base, bool(converged)


def _vibrations(mf: Any, job: Job) -> Any:
    from pyscf.hessian import thermo

    if mf.mol.natm > 1:
        analysis = thermo.harmonic_analysis(mf.mol, mf.Hessian().kernel())
    else:
        analysis = {"freq_au": np.zeros(0), "freq_wavenumber": np.zeros(0)}
    state = thermo.thermo(mf, analysis["freq_au"], _TEMPERATURE, 101325)
    job.temperature = _TEMPERATURE
    job.enthalpy_term, job.free_energy_term = (float(state[key][0] - mf.e_tot) for key in ("H_tot", "G_tot"))
    return analysis["freq_wavenumber"].real - abs(analysis["freq_wavenumber"].imag)


def _run(entry: Entry, settings: RunSettings, on_step: Any) -> Species:
    level, molecule = (
        parse_level(settings.level or DEFAULT_LEVEL, cartesian=False),
        molecule_of(entry.record, settings.charge),
    )
    corrector = Corrector(level, settings.model, settings.allow)
    corrector.check(molecule)
    check_size(corrector.model, len(molecule), settings.frequencies)
    if len(molecule) > MOST_SCF_ATOMS:
        raise UnsupportedInput("limit", f"{len(molecule)} atoms are over the limit of {MOST_SCF_ATOMS} for an SCF")
    from ..pyscf import lift
    from ..pyscf.build import converge, mean_field, mole

    mf = lift(mean_field(mole(molecule, level.basis), level), model=corrector.model, structure_check=False)
    if level.dispersion:
        require("pyscf.dispersion", "pyscf")
    converged = True if settings.optimize else None
    if settings.optimize or settings.frequencies:
        mf.conv_tol, mf.conv_tol_grad = 1e-10, 3e-6
    if settings.optimize and len(molecule) > 1:
        mf, converged = optimise(mf, settings.most_steps, on_step)
    else:
        converge(mf)
    dispersion = float(mf.scf_summary.get("dispersion", 0.0))
    job = Job("PySCF", level, float(mf.e_uncorrected) - dispersion, dispersion, integrals="fitted")
    species = Species(replace(molecule, positions=mf.mol.atom_coords()), mf.correction, job, converged=converged)
    if settings.gradient:
        species.gradient = _gradients(mf).kernel()
    if settings.frequencies:
        species.frequencies = _vibrations(mf, job)
    return species


def run_entry(entry: Entry, settings: RunSettings, on_step: Any = None, threads: int | None = None) -> Outcome:
    """`on_step` gets geomeTRIC's local variables after each step of an optimisation."""
    try:
        require("pyscf.lib", "pyscf")  # loaded first, so that the limit reaches its threads
        with threadpool_limits(threads):
            return entry.file, entry.frame, _run(entry, settings, on_step)
    except UnsupportedInput as refusal:
        return entry.file, entry.frame, refusal
