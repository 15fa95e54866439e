import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import WATER, WATER_FILE, built, labelled

import zetalift
from zetalift.units import BOHR, KCAL


@given(st.sampled_from(["C", "CCO", "NC=O", "CS.O", "FCCl"]))
def test_the_terms_sum_to_the_energy(text):
    molecule = built(text)
    found = zetalift.explain(molecule.numbers, molecule.positions)
    pairs = found.coulomb + found.bond + found.wall
    assert found.self_energies.sum() + pairs.sum() == pytest.approx(
        zetalift.predict(molecule.numbers, molecule.positions).energy, abs=1e-9
    )
    assert found.charges.sum() == pytest.approx(0, abs=1e-12)
    assert found.curves(found.distances[:, None])[:, 0] == pytest.approx(pairs, abs=1e-12)


def test_the_printed_terms_sum_to_the_printed_total(cli, tmp_path):
    status, text = cli("explain", WATER_FILE, "--csv", "--unit", "hartree", "--plot", "pairs.png")
    *terms, total = (float(row["energy_hartree"]) for row in csv.DictReader(io.StringIO(text)))
    assert (status, len(terms), sum(terms)) == (0, 6, pytest.approx(total, abs=1e-9))
    assert cli("predict", WATER_FILE, "--json")[1][0]["energy_hartree"] == pytest.approx(total, abs=1e-9)
    assert (tmp_path / "pairs.png").exists()


@given(st.integers(0, 10**6))
def test_methanes_carbon_never_finds_a_lower_place(seed):
    methane, direction = built("C"), np.random.default_rng(seed).normal(size=3)
    energies = []
    for distance in (0, *np.linspace(0.1, 8, 20)):
        positions = methane.positions.copy()
        positions[0] += direction / np.linalg.norm(direction) * distance / BOHR
        energies.append(zetalift.predict(methane.numbers, positions).energy)
    assert np.argmin(energies) == 0


def test_unseen_molecules_land_near_the_large_basis():
    frames = [f for f in labelled() if f.split == "test" and f.info["kind"] == "gdb" and "b3lyp/lean-5z" in f.energies]
    errors = [
        zetalift.predict(f.molecule.numbers, f.molecule.positions).energy - f.energies["b3lyp/lean-5z"] for f in frames
    ]
    assert np.median(np.abs(errors)) * KCAL < 2.5


@pytest.mark.parametrize("text", ["CO", "CF", "NC=O"])
def test_the_most_electronegative_atom_is_negative(text):
    molecule = built(text)
    assert zetalift.explain(molecule.numbers, molecule.positions).charges[molecule.numbers.argmax()] < -0.1


def test_the_wrong_kind_of_model_or_molecule_is_refused():
    with pytest.raises(zetalift.UnsupportedInput, match="corrections"):
        zetalift.predict(WATER.numbers, WATER.positions, model="default")
    with pytest.raises(zetalift.UnsupportedInput, match="bohr"):
        zetalift.predict(WATER.numbers, WATER.positions / BOHR)
    with pytest.raises(zetalift.UnsupportedInput, match="hydroxide"):
        zetalift.predict(WATER.numbers[:2], WATER.positions[:2], -1)
