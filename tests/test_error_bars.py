from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import LEVEL, angstrom, built, labelled, small, together

import zetalift
from zetalift.models import engine
from zetalift.models.distant import atomic_charges, distant_pairs
from zetalift.models.novelty import nearest, novelty
from zetalift.training.calibration import add_error_bar, charge_head
from zetalift.training.residuals import pooled_features, residuals, values_of
from zetalift.units import BOHR, KCAL


def test_error_bars_are_wider_on_bonds_that_training_lacked():
    def hydroxyl(frame):
        oxygen, hydrogen = (frame.molecule.positions[frame.molecule.numbers == z] for z in (8, 1))
        return (np.linalg.norm(oxygen[:, None] - hydrogen, axis=2) < 1.2 / BOHR).any()

    model, frames = replace(zetalift.load_model()), small(12)
    model.members = [dict(model.members[0])]
    seen, unseen = ([frame for frame in frames if hydroxyl(frame) == has] for has in (False, True))
    add_error_bar(model, seen[::2], np.ones(len(seen[::2])))
    alike, unlike = (
        np.median([np.linalg.norm(novelty(model.members[0], v.features).sum(0)) for v in values_of(model, part)])
        for part in (seen[1::2], unseen)
    )
    assert unlike > 1.5 * alike


def test_the_error_bar_widens_where_the_charge_is_misread():
    model, ion = zetalift.load_model(), built("C[NH3+]")
    seen, missed = (
        engine.evaluate(model, [replace(ion, charge=charge)], LEVEL)[0].members.std() * KCAL for charge in (1, 0)
    )
    assert seen < 0.3 and missed > 1


@given(st.integers(0, 10**6), st.integers(1, 600))
def test_the_nearest_landmark_matches_brute_force(seed, count):
    rng = np.random.default_rng(seed)
    points, landmarks = rng.normal(size=(count, 3)), rng.normal(size=(9, 3))
    assert nearest(points, landmarks)[1] == pytest.approx(np.square(points[:, None] - landmarks).sum(2).min(1))


def test_an_interaction_keeps_an_error_bar_just_beyond_the_cutoff():
    def members(molecule):
        return zetalift.correct(molecule.numbers, molecule.positions, LEVEL).members * KCAL

    amide = built("CC(N)=O")
    thickness = np.ptp(amide.positions, axis=0)
    near, far = (
        members(together(amide, amide, np.eye(3)[thickness.argmin()] * (thickness.min() + gap / BOHR)))
        - 2 * members(amide)
        for gap in (5.01, 10.01)
    )
    assert (near.mean(), far.mean(), far.std()) == pytest.approx((0, 0, 0), abs=1e-9)
    assert 0.005 < near.std() < 0.2


def test_the_error_bar_holds_the_charge_that_a_long_zwitterion_moves():
    frames = [f for f in labelled() if f.info.get("move") == "zwitterion" and f.split == "validation"]
    found = [r for r in residuals(zetalift.load_model(), frames) if r.level == LEVEL]
    assert max(abs(r.error) / r.sigma for r in found) < 3.5


@given(st.integers(0, 10**6), st.integers(1, 400))
def test_distant_pairs_match_brute_force(seed, size):
    rng, knots = np.random.default_rng(seed), np.arange(3.0, 9)
    numbers, positions = rng.choice([1, 6, 8, 17], size), rng.uniform(0, 25, (size, 3))
    molecule, features = angstrom(numbers, positions), rng.normal(0, 0.1, (size, 1))
    w = {"distant.knots": knots, "distant.charge_knots": knots, "charge_head": np.eye(20)[0]}
    heavy, charges = numbers > 1, atomic_charges(w, molecule, features)
    shares = np.maximum(1 - abs(np.linalg.norm(positions[:, None] - positions, axis=2) - knots[1:-1, None, None]), 0)
    expected = [shares @ heavy @ heavy / 2, shares @ heavy @ charges, shares @ charges @ charges / 2]
    assert distant_pairs(w, molecule, features).reshape(3, -1)[:, 1:-1] == pytest.approx(np.array(expected))


def test_a_few_unreadable_ions_do_not_spoil_the_reading_of_the_rest():
    model, frames = zetalift.load_model(), small(5)
    wrong = [replace(f, molecule=replace(f.molecule, charge=f.molecule.charge + 2)) for f in frames[::25]]
    head = charge_head(model, [*frames, *wrong])
    misread = pooled_features(model, frames[::25])[:, 0] @ head - [f.molecule.charge for f in frames[::25]]
    assert abs(misread).mean() < 0.1
