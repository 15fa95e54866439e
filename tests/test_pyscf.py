import io

import numpy as np
import pytest
from pyscf import dft, grad, gto, qmmm, scf
from pyscf.geomopt import geometric_solver
from pyscf.pbc import gto as periodic
from samples import WATER, built, slope

import zetalift
from zetalift.pyscf import lift
from zetalift.pyscf.build import mole
from zetalift.units import KCAL
from zetalift.workflows.run import _QUIET_LOG


def water(basis="cc-pvdz", **options):
    return gto.M(atom=list(zip("OHH", WATER.positions, strict=True)), unit="Bohr", basis=basis, verbose=0, **options)


def lenient(mf):
    return lift(mf, gas_phase_correction=True)


CHAINS = {
    "plain": lambda w, mf: w(mf),
    "fit before": lambda w, mf: w(mf.density_fit()),
    "fit after": lambda w, mf: w(mf).density_fit(),
    "newton before": lambda w, mf: w(mf.newton()),
    "newton after": lambda w, mf: w(mf).newton(),
    "newton then fit": lambda w, mf: w(mf).newton().density_fit(),
    "fit then newton": lambda w, mf: w(mf).density_fit().newton(),
    "both before": lambda w, mf: w(mf.density_fit().newton()),
    "fit undone": lambda w, mf: w(mf.density_fit()).undo_df(),
    "solvent before": lambda w, mf: w(mf.PCM()),
    "solvent after": lambda w, mf: w(mf).density_fit().PCM(),
    "charges": lambda w, mf: qmmm.mm_charge(w(mf), [[0, 0, 9.0]], [0.5]),
    "to_ks": lambda w, mf: w(mf).to_ks("pbe0"),
    "to_hf": lambda w, mf: w(mf.to_ks("pbe0")).to_hf(),
}


@pytest.mark.parametrize("name", CHAINS)
def test_the_term_survives_every_order(name):
    plain, lifted = (CHAINS[name](wrap, water().RHF()).run() for wrap in (lambda mf: mf, lenient))
    term = zetalift.correct(
        WATER.numbers, WATER.positions, f"{'pbe0' if name == 'to_ks' else 'hf'}/cc-pvdz", hessian=True
    )
    assert lifted.e_tot - plain.e_tot == pytest.approx(term.correction, abs=1e-8)
    assert lifted.e_uncorrected == pytest.approx(plain.e_tot, abs=1e-8)
    assert lifted.Gradients().kernel() - plain.Gradients().kernel() == pytest.approx(term.gradient, abs=1e-6)
    if name in ("plain", "fit after", "newton before"):
        assert lifted.Hessian().kernel() - plain.Hessian().kernel() == pytest.approx(term.hessian, abs=1e-6)


def test_a_scanners_gradient_is_that_of_its_energy():
    scanner = lift(water().RHF().set(conv_tol=1e-11)).density_fit().nuc_grad_method().as_scanner()
    direction = np.random.default_rng(0).normal(size=(3, 3))
    expected = slope(lambda x: scanner(scanner.mol.set_geom_(x, unit="Bohr"))[0], WATER.positions, direction)
    assert np.vdot(scanner(water())[1], direction) == pytest.approx(expected, abs=2e-6)


def test_atom_subsets_and_finished_objects():
    plain = water().RHF().run()
    lifted = lift(plain)
    assert lifted.e_tot == pytest.approx(plain.e_tot + lifted.correction.correction)
    assert lifted.Gradients().kernel(atmlst=[0, 2]) == pytest.approx(lifted.Gradients().kernel()[[0, 2]])
    assert not hasattr(plain, "correction")


def test_a_transition_state_search_sees_the_hessian():
    flat = gto.M(atom="N 0 0 .05; H 1 0 0; H -.5 .866 0; H -.5 -.866 0", basis="6-31g*", verbose=0)
    converged, mol = geometric_solver.kernel(
        lift(flat.RHF()), transition=True, hessian=True, logIni=io.StringIO(_QUIET_LOG)
    )
    assert converged
    assert np.linalg.det(mol.atom_coords()[1:] - mol.atom_coords()[0]) == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize(
    ("mf", "level"),
    [
        (water().RKS(xc="b3lyp"), "b3lyp/cc-pvdz"),
        (water("def2svp").RKS(xc="B3LYP5"), "b3lyp5/def2-svp"),
        (water("6-31g(d)").RKS(xc="pbe,pbe"), "pbe/6-31g*-sph"),
        (water("6-31g*", cart=True).RKS(xc="b3lyp-d3bj"), "b3lyp/6-31g*-cart"),
        (water({"O": gto.load("cc-pvtz", "O"), "H": "cc-pvtz"}).RKS(xc="hf"), "hf/cc-pvtz"),
    ],
)
def test_the_level_is_read_from_the_object(mf, level):
    assert lift(mf).correction.level == level


def with_field():
    mf = water().RHF()
    mf.get_hcore = lambda *_: scf.hf.get_hcore(mf.mol) + 0.01 * mf.mol.intor("int1e_r")[2]
    return mf


@pytest.mark.parametrize(
    ("build", "code"),
    [
        (lambda: lift(water(charge=1, spin=1).UHF()), "open_shell"),
        (lambda: lift(water(spin=2).ROKS(xc="b3lyp")), "open_shell"),
        (lambda: lift(water().RHF()).to_uhf().run(), "open_shell"),
        (lambda: lift(gto.M(atom="H 0 0 0; H 0 0 1", charge=1, spin=1).RHF()), "open_shell"),
        (lambda: lift(gto.M(atom="H 0 0 0; H 0 0 .74; ghost-H 0 0 3").RHF()), "ghost_atoms"),
        (lambda: lift(gto.M(atom="H 0 0 0; Cl 0 0 1.3", basis="lanl2dz", ecp={"Cl": "lanl2dz"}).RHF()), "ecp"),
        (lambda: lift(water().RHF().x2c()), "relativistic"),
        (lambda: lift(water().RHF()).x2c().run(), "relativistic"),
        (lambda: lift(scf.addons.smearing(water().RHF(), sigma=0.01)), "smearing"),
        (lambda: lift(periodic.M(atom="H 0 0 0; H 0 0 .74", a=np.eye(3) * 4).RHF()), "periodic"),
        (lambda: lift(lift(water().RHF())), "double_correction"),
        (lambda: lift(water().RKS(xc="r2scan-3c")), "double_correction"),
        (lambda: lift(__import__("dftd3.pyscf").pyscf.gcp_energy(water().RHF(), basis="ccpvdz")), "double_correction"),
        (lambda: lift(water().RHF().PCM()), "solvent"),
        (lambda: lift(water().RHF()).PCM().run(), "solvent"),
        (lambda: lift(with_field()), "field"),
        (lambda: lift(water({"O": "cc-pvdz", "H": "sto-3g"}).RHF()), "edited_basis"),
        (lambda: lift(water("unc-ccpvdz").RHF()), "level"),
        (lambda: lift(water(cart=True).RHF()), "level"),
        (lambda: lift(water().RKS(xc=".3*HF + .7*B88, LYP")), "level"),
        (lambda: lift(water().RKS(xc="b3lyp")).set(xc="m06").run(), "level"),
        (lambda: lift(water().RHF()).run().MP2(), "correlated"),
        (lambda: grad.RHF(lift(water().RHF()).run()).kernel(), "host"),
    ],
)
def test_refusals(build, code):
    with pytest.raises(zetalift.UnsupportedInput) as refusal:
        build()
    assert refusal.value.code == code


def test_sto3g_lifts_to_one_energy_however_the_integrals_were_done():
    mf = dft.RKS(mole(built("CC=O"), "sto-3g"), xc="b3lyp").set(conv_tol=1e-7)
    mf.grids.level = 1
    runs = [
        lift(own).run()
        for own in (mf, mf.density_fit("def2-universal-jkfit"), mf.density_fit("weigend", only_dfj=True))
    ]
    assert np.ptp([run.e_uncorrected for run in runs]) * KCAL > 0.5
    assert np.ptp([run.e_tot for run in runs]) * KCAL < 0.12
