from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import LEVEL, WATER, labelled, moved, small

import zetalift
from zetalift.data.frames import Frame
from zetalift.training.residuals import residuals
from zetalift.training.thin import design, refitted_columns
from zetalift.units import KCAL


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_the_design_gives_the_energy_and_gradient_of_any_column(seed):
    model, rng = zetalift.load_model(), np.random.default_rng(seed)
    level, molecule = rng.choice(list(model.levels)), moved(WATER, WATER.positions + rng.normal(0, 0.05, (3, 3)))
    result = zetalift.correct(molecule.numbers, molecule.positions, level, gradient=True)
    found = design(model, molecule) @ model.heads()[0][:, model.columns.index(level)]
    assert found == pytest.approx([result.correction, *result.gradient.ravel()], abs=1e-6)


def test_a_blend_of_known_levels_is_recovered_despite_the_networks_own_error():
    model, rng = zetalift.load_model(), np.random.default_rng(0)
    before, index = model.heads()[0], model.columns.index
    shares = {"hf": -0.4, "b3lyp": 1.3}
    heads = {m: before[:, index(f"{m}/cc-pvdz")] - before[:, index(f"{m}/lean-5z")] for m in shares}
    frames = []
    for molecule in (frame.molecule for frame in small(6)[:24]):
        rows = design(model, molecule)
        gaps = {m: rows @ head + rng.normal(0, 1 / KCAL, len(rows)) for m, head in heads.items()}
        gaps["pbe"] = sum(share * gaps[m] for m, share in shares.items())
        labels = {f"{m}/{b}": gap * (b == "lean-5z") for m, gap in gaps.items() for b in ("cc-pvdz", "lean-5z")}
        energies, gradients = {k: v[0] for k, v in labels.items()}, {k: v[1:].reshape(-1, 3) for k, v in labels.items()}
        frames.append(Frame(molecule, {}, energies, gradients))
    unlabelled = replace(frames[0], energies={}, gradients={})
    after = refitted_columns(model, [*frames, unlabelled], ["hf/cc-pvdz", LEVEL], ["pbe/cc-pvdz"])

    missed = after[:, index("pbe/cc-pvdz")] - after[:, index("pbe/lean-5z")] - sum(shares[m] * heads[m] for m in heads)
    assert abs(design(model, small(8)[-1].molecule) @ missed).max() * KCAL < 0.05
    assert np.flatnonzero((after != before).any(0)).tolist() == [index("pbe/cc-pvdz")]


@pytest.mark.parametrize("method", ["pbe0", "pbe", "r2scan"])
def test_other_functionals_come_near_b3lyps_accuracy_in_triple_zeta(method):
    frames = [f for f in labelled() if f.split == "validation" and f.info.get("pick") == "levels"]
    found = residuals(zetalift.load_model(), frames)
    own, b3lyp = (
        np.mean([abs(r.error) for r in found if r.level in (f"{m}/cc-pvtz", f"{m}/def2-tzvp")])
        for m in (method, "b3lyp")
    )
    assert own < 1.5 * b3lyp
