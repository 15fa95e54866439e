"""The properties that every architecture must have: with random weights, and with the shipped ones."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import WATER, angstrom, built, moved, slope, together

from zetalift.elements import ROWS
from zetalift.models import blocks, engine
from zetalift.models.model import ARCHITECTURES, Model, built_in_names, load_model
from zetalift.models.network import LocalNetwork
from zetalift.molecule import Molecule
from zetalift.neighbours import pairs
from zetalift.units import BOHR

seeds = st.integers(0, 10**6)
smiles = st.sampled_from(["CCO", "NC(=O)CS", "FC(Cl)P", "O.N", "CC(=O)[O-]", "C#N"])


@pytest.fixture(scope="module", params=[*ARCHITECTURES, *built_in_names()])
def model(request):
    if request.param not in ARCHITECTURES:
        return load_model(request.param)
    rng, network = np.random.default_rng(0), ARCHITECTURES[request.param]()
    w = {name: value + 0.02 * rng.normal(size=value.shape) for name, value in network.initialise(rng).items()}
    w["head"] = 0.002 * rng.normal(size=(network.features, 1))
    return Model("random", network, [w], rng.normal(size=(ROWS, 1)), ["level"], {}, [], [])


def run(model, molecule, gradient=False):
    return engine.evaluate(model, [molecule], model.columns[0], gradient)[0]


def energy(model, molecule):
    return run(model, molecule).atomic.sum()


def shaken(text, seed):
    rng, molecule = np.random.default_rng(seed), built(text)
    return moved(molecule, molecule.positions + 0.05 * rng.normal(size=molecule.positions.shape)), rng


@given(smiles, seeds)
def test_rotation_reflection_translation_and_atom_order(model, text, seed):
    molecule, rng = shaken(text, seed)
    turn, order = np.linalg.qr(rng.normal(size=(3, 3)))[0], rng.permutation(len(molecule))
    other = Molecule(
        molecule.numbers[order], molecule.positions[order] @ turn + 50 * rng.normal(size=3), molecule.charge
    )
    before, after = run(model, molecule, True), run(model, other, True)
    assert after.atomic == pytest.approx(before.atomic[order], abs=1e-10)
    assert after.gradient == pytest.approx(before.gradient[order] @ turn, abs=1e-9)
    assert after.members == pytest.approx(before.members, abs=1e-9)


@given(smiles, seeds)
def test_gradient_matches_finite_differences(model, text, seed):
    molecule, rng = shaken(text, seed)
    direction = rng.normal(size=molecule.positions.shape)
    expected = slope(lambda x: energy(model, moved(molecule, x)), molecule.positions, direction, 2e-5)
    assert np.vdot(run(model, molecule, True).gradient, direction) == pytest.approx(expected, rel=1e-5, abs=1e-7)


def test_hessian_matches_finite_differences(model):
    molecule, rng = shaken("CO", 0)
    direction, hessian = rng.normal(size=molecule.positions.shape), engine.hessian(model, molecule, model.columns[0])
    expected = slope(lambda x: run(model, moved(molecule, x), True).gradient, molecule.positions, direction, 1e-5)
    assert np.einsum("abij,bj->ai", hessian, direction) == pytest.approx(expected, rel=1e-4, abs=1e-6)


def test_smooth_at_the_cutoff(model):
    cutoff = getattr(model.network, "attention_range", model.network.cutoff)
    inside, at, outside = (
        run(model, angstrom([1, 9, 9, 1], [[-0.9, 0, 0], [0, 0, 0], [r, 0, 0], [r + 0.9, 0, 0]]), True)
        for r in (cutoff - 1e-7, cutoff, cutoff + 1e-7)
    )
    assert inside.atomic.sum() == pytest.approx(outside.atomic.sum(), abs=1e-8)
    assert np.array([inside.gradient, at.gradient]) == pytest.approx(np.array([outside.gradient] * 2), abs=1e-6)


@pytest.mark.parametrize("names", [("CCO", "N"), ("C[NH3+]", "CC(=O)[O-]"), ("[OH-]", "[Cl-]")])
def test_far_apart_molecules_add_up(model, names):
    a, b = map(built, names)
    local = isinstance(model.network, LocalNetwork)
    if a.charge and not local:
        pytest.skip("a Coulomb term without a cutoff promises this for neutral molecules only")
    both = together(a, b, 40 if local else 1e5)
    assert energy(model, both) == pytest.approx(energy(model, a) + energy(model, b), abs=1e-10 if local else 1e-7)


@given(st.lists(smiles, min_size=2, max_size=5))
def test_a_batch_equals_its_members(model, texts):
    molecules = list(map(built, texts))
    for molecule, values in zip(molecules, engine.evaluate(model, molecules, model.columns[0], True), strict=True):
        alone = run(model, molecule, True)
        assert values.members == pytest.approx(alone.members, abs=1e-10)
        assert values.gradient == pytest.approx(alone.gradient, abs=1e-10)


@pytest.mark.parametrize("atoms", [1, 2, 3])
def test_atoms_diatomics_and_linear_molecules_are_finite(model, atoms):
    molecule = angstrom([8, 6, 8][:atoms], [[0, 0, 1.16 * k] for k in range(atoms)])
    values, hessian = run(model, molecule, True), engine.hessian(model, molecule, model.columns[0])
    assert np.isfinite([*values.members, *values.gradient.ravel(), *hessian.ravel()]).all()
    assert values.gradient[:, :2] == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize("kept_atoms", [0, 100])
def test_blocks_equal_the_whole(model, kept_atoms, monkeypatch):
    if not isinstance(model.network, LocalNetwork):
        pytest.skip("only local networks run in blocks")
    cluster = together(built("CCCCCCCCO"), together(WATER, built("NCCS"), 7), 8)
    ensemble = replace(model, members=model.members * 2)
    whole = run(model, cluster, True)
    monkeypatch.setattr(engine, "WHOLE_ATOMS", 5)
    monkeypatch.setattr(blocks, "BLOCK_ATOMS", 7)
    monkeypatch.setattr(blocks, "KEPT_ATOMS", kept_atoms)
    assert run(ensemble, cluster, True).gradient == pytest.approx(whole.gradient, abs=1e-10)
    assert run(ensemble, cluster).atomic == pytest.approx(whole.atomic, abs=1e-10)


@given(seeds, st.integers(1, 700))
def test_neighbours_match_brute_force(seed, size):
    positions = np.random.default_rng(seed).uniform(0, 30, (size, 3))
    distances = np.linalg.norm(positions[:, None] - positions, axis=2)
    expected = np.argwhere((distances < 3 / BOHR) & (distances > 0))
    assert sorted(np.column_stack(pairs(positions, 3 / BOHR)).tolist()) == expected.tolist()
