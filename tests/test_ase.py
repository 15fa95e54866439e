import numpy as np
import pytest
from ase import Atoms, units
from ase.calculators.mixing import SumCalculator
from ase.io import Trajectory
from ase.md.verlet import VelocityVerlet
from ase.vibrations import Vibrations
from samples import LEVEL, WATER, built, slope
from tblite.ase import TBLite

import zetalift
from zetalift.ase import Correction, Surrogate
from zetalift.units import BOHR, EV


def atoms_of(molecule, calculator, **options):
    return Atoms(molecule.numbers, molecule.positions * BOHR, calculator=calculator, **options)


@pytest.mark.parametrize("build", [lambda: Correction(LEVEL), Surrogate])
def test_forces_are_the_slope_of_the_energy(build):
    atoms = atoms_of(built("CO"), build())
    direction, forces = np.random.default_rng(0).normal(size=(6, 3)), atoms.get_forces()
    expected = slope(
        lambda x: atoms.set_positions(x) or atoms.get_potential_energy(), atoms.get_positions(), direction, 3e-5
    )
    assert -np.vdot(forces, direction) == pytest.approx(expected, abs=1e-5)


def test_units_and_the_hessian(tmp_path):
    atoms, result = atoms_of(WATER, Correction(LEVEL)), zetalift.correct(WATER.numbers, WATER.positions, LEVEL)
    assert atoms.get_potential_energy(force_consistent=True) == pytest.approx(result.correction * EV)
    assert atoms.calc.get_uncertainty() == pytest.approx(result.uncertainty * EV)
    vibrations = Vibrations(atoms, name=tmp_path / "vib", delta=0.001)
    vibrations.run()
    assert atoms.calc.get_hessian(atoms) == pytest.approx(vibrations.get_vibrations().get_hessian_2d(), abs=2e-3)


def test_energy_is_conserved_beside_another_calculator(tmp_path):
    atoms = atoms_of(built("CO"), SumCalculator([TBLite(verbosity=0, accuracy=0.01), Correction(LEVEL)]))
    atoms.set_velocities(np.random.default_rng(0).normal(size=(6, 3)) * 0.15 / np.sqrt(atoms.get_masses())[:, None])
    dynamics, totals, parts = VelocityVerlet(atoms, 0.15 * units.fs), [], []
    for _ in dynamics.irun(120):
        totals.append(atoms.get_total_energy())
        parts.append(atoms.calc.results["energy_contributions"][1])
    assert np.ptp(totals) < 0.003 < np.ptp(parts) / 5
    with Trajectory(tmp_path / "run.traj", "w") as trajectory:
        trajectory.write(atoms_of(WATER, Correction(LEVEL, model=zetalift.load_model())))


def test_the_cache_notices_charge_and_level():
    atoms = atoms_of(built("CC(=O)[O-]"), Correction(LEVEL), info={"charge": -1})
    before = atoms.get_potential_energy()
    atoms.calc.set(level="hf/sto-3g")
    assert atoms.get_potential_energy() < 10 * before
    atoms.info["charge"] = 0
    with pytest.raises(zetalift.UnsupportedInput, match="charge"):
        atoms.get_potential_energy()


@pytest.mark.parametrize(
    "options", [{"pbc": [False, False, True], "cell": [9, 9, 9]}, {"magmoms": [2, 0, 0]}, {"info": {"charge": 2}}]
)
def test_refusals(options):
    with pytest.raises(zetalift.UnsupportedInput):
        atoms_of(WATER, Correction(LEVEL, charge=0), **options).get_potential_energy()


def test_bonding_is_checked_on_the_first_geometry_alone():
    atoms = atoms_of(built("C"), Correction(LEVEL))
    for _ in range(12):
        assert atoms.get_potential_energy() < 0
        atoms.positions[1] += 0.4 * built("C").positions[1] / 2
    with pytest.raises(zetalift.UnsupportedInput):
        Correction(LEVEL).get_potential_energy(atoms)
