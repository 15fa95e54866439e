"""`reaction`, `scan` and `extrapolate`."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import DIMER_FILE, LEVEL, WATER, WATER_FILE, built, moved, write

import zetalift
from zetalift.levels import parse_level
from zetalift.readers.record import Job
from zetalift.units import BOLTZMANN, KCAL
from zetalift.workflows.baselines import feller
from zetalift.workflows.reaction import difference, parse_equation, rank
from zetalift.workflows.species import Species


def species(molecule, energy=0.0, level=LEVEL, **thermal):
    result = zetalift.correct(molecule.numbers, molecule.positions, level, molecule.charge)
    return Species(molecule, result, Job("test", parse_level(level), energy, **thermal))


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("a.out + 2 b.out -> c.out", [(-1, "a.out"), (-2, "b.out"), (1, "c.out")]),
        ("nh3.log + H+ -> nh4+.log", [(-1, "nh3.log"), (-1, "H+"), (1, "nh4+.log")]),
        ("a.out+b.out->1/2 my file.out + 2H+", [(-1, "a.out"), (-1, "b.out"), (0.5, "my file.out"), (2, "H+")]),
        ("2-butene.out => 1-butene.out", [(-1, "2-butene.out"), (1, "1-butene.out")]),
    ],
)
def test_equations(text, terms):
    assert parse_equation(text) == terms


def test_shared_errors_cancel():
    a, b = species(built("CCCCO")), species(moved(built("CCCCO"), built("CCCCO").positions * 1.001))
    assert difference([(-1, a), (1, b)]).uncertainty < 0.1 * a.result.uncertainty


@pytest.mark.parametrize(
    ("other", "code"),
    [
        (lambda: species(built("N")), "unbalanced"),
        (lambda: species(WATER, level="hf/cc-pvdz"), "mixed"),
        (lambda: species(WATER, level="b3lyp-d3bj/cc-pvdz"), "mixed"),
        (lambda: replace(species(WATER), result=replace(species(WATER).result, model="other")), "mixed"),
    ],
)
def test_refusals(other, code):
    with pytest.raises(zetalift.UnsupportedInput) as refusal:
        difference([(-1, species(WATER)), (1, other())])
    assert refusal.value.code == code


def test_a_bare_proton_brings_its_ideal_gas_terms():
    terms = {"temperature": 298.15, "enthalpy_term": 0.0, "free_energy_term": 0.0}
    found = difference([(-1, species(built("[NH4+]"), **terms)), (1, species(built("N"), **terms)), (1, None)])
    assert np.array([found.enthalpy - found.lifted, found.free_energy - found.lifted]) * KCAL == pytest.approx(
        [1.481, -6.275], abs=0.01
    )


def test_conformers_rank_by_free_energy_only_if_all_have_one():
    heat = BOLTZMANN * 300
    a, b = (
        species(WATER, e, temperature=300, enthalpy_term=0.0, free_energy_term=g)
        for e, g in ((0, 2 * heat), (heat, 0.0))
    )
    expected = pytest.approx(1 / (1 + np.exp(-1)))
    assert rank([a, b])[0][0][::2] == (1, expected)
    assert rank([a, species(WATER, heat)], 300)[0][0][::2] == (0, expected)
    with pytest.raises(zetalift.UnsupportedInput, match="300"):
        rank([a, b], 400)


def test_the_water_dimer_binds_as_in_a_large_basis(cli, tmp_path):
    status, (row,) = cli("reaction", f"2 {WATER_FILE} -> {DIMER_FILE}", "--workers", 1, "--json")
    assert status == 0
    assert row["uncorrected_hartree"] * KCAL < -7
    assert row["energy_hartree"] * KCAL == pytest.approx(-4.5, abs=0.4)
    status, (near, far) = cli("scan", DIMER_FILE, "--level", "hf/cc-pvdz", "--scales", 1, 4, "--json")
    assert near["uncorrected_hartree"] + 0.002 < min(near["counterpoise_hartree"], near["energy_hartree"])
    assert far["energy_hartree"] == pytest.approx(far["uncorrected_hartree"], abs=1e-10)
    assert (tmp_path / "water-dimer-scan.png").stat().st_size > 5000


def test_ranking_goes_on_past_a_bad_file(cli):
    write("all.xyz", moved(WATER, WATER.positions * 1.05), WATER)
    status, rows = cli("reaction", "all.xyz", "absent.out", "--level", "hf/cc-pvdz", "--workers", 1, "--json")
    assert (status, [row["frame"] for row in rows], rows[2]["error_code"]) == (3, [1, 0, 0], "file")
    assert rows[0]["weight"] + rows[1]["weight"] == pytest.approx(1)


@given(st.floats(0.01, 5), st.floats(0.5, 2.5), st.integers(1, 3))
def test_feller_recovers_an_exponential(size, rate, first):
    energies = [-76 + size * np.exp(-rate * x) for x in (first, first + 1, first + 2, 6)]
    assert [feller(energies[:3], first, 6), feller(energies[:3], first, np.inf)] == pytest.approx(
        [energies[3], -76], abs=1e-8
    )


def test_extrapolate(cli):
    assert cli("extrapolate", -76.0, -76.4, -76.5, "--json")[1][0]["energy_hartree"] == pytest.approx(-76.525)
    assert cli("extrapolate", -76.5, -76.4, -76.0, "--json")[0] == 3
