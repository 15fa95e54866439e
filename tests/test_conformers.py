"""From a SMILES to the lowest conformer and its binding energy."""

import numpy as np
import pytest
from samples import WATER_FILE

from zetalift import UnsupportedInput
from zetalift.checks.bonds import fragments
from zetalift.data.conformers import search
from zetalift.data.files import read_frames
from zetalift.data.smiles import check_stereochemistry, from_smiles
from zetalift.units import BOHR, KCAL

CHEAP = "--level", "hf/6-31g*", "--workers", 1, "--json"


def span(molecule):
    carbons = molecule.positions[molecule.numbers == 6] * BOHR
    return np.linalg.norm(carbons[:, None] - carbons, axis=2).max()


@pytest.mark.parametrize("seed", [0, 1])
def test_butane_has_an_anti_and_a_gauche_conformer(seed):
    (first, anti), (second, gauche) = search("CCCC", seed=seed)
    assert first == 0 and 0.3 < second < 1.2
    assert span(anti) > 3.8 and span(gauche) < 3.3


def test_a_complex_is_hydrogen_bonded():
    _, lowest = search("CO.O", count=2)[0]
    oxygens = lowest.positions[lowest.numbers == 8] * BOHR
    assert len(fragments(lowest)) == 2 and 2.6 < np.linalg.norm(oxygens[0] - oxygens[1]) < 3.0


@pytest.mark.parametrize("smiles", ["CC(O)CC", "C[C@H](O)[C@H](N)CC", "C/C=C/C", "C1CC2CCC1C2", "C1=CCCCC1"])
def test_one_diastereomer_passes(smiles):
    assert check_stereochemistry(smiles) is None


@pytest.mark.parametrize(
    ("smiles", "code"),
    [("CC(O)C(N)CC", "stereochemistry"), ("CC=CC", "stereochemistry"), ("[CH3]", "open_shell"), ("C" * 101, "limit")],
)
def test_refusals(smiles, code):
    with pytest.raises(UnsupportedInput) as refusal:
        search(smiles)
    assert refusal.value.code == code


def test_the_lowest_conformer_and_its_binding_of_water(cli):
    assert cli("conformers", "OO", "-o", "found.xyz", "--workers", 1)[0] == 0
    assert cli("conformers", "OO.O", "-n", 2, "-o", "wet.xyz", "--workers", 1)[0] == 0
    status, ranking = cli("reaction", "wet.xyz", "-o", "ranked.xyz", *CHEAP)
    written = read_frames("ranked.xyz")
    assert status == 0 and [int(frame.info["frame"]) for frame in written] == [row["frame"] for row in ranking]

    status, (row,) = cli("reaction", f"found.xyz@0 + {WATER_FILE} -> ranked.xyz@0", *CHEAP)
    assert status == 0 and -8 < row["energy_hartree"] * KCAL < -2


def test_a_frame_must_be_named_and_exist(cli, tmp_path):
    (tmp_path / "two.xyz").write_text(WATER_FILE.read_text() * 2)
    status, rows = cli("reaction", "two.xyz -> two.xyz@1", "two.xyz@0 -> two.xyz@2", *CHEAP)
    assert status == 3 and "two.xyz@0" in rows[0]["error"] and "no frame 2" in rows[1]["error"]


def test_a_ranking_keeps_optimised_geometries(cli):
    status, (row,) = cli("reaction", WATER_FILE, "--optimize", *CHEAP)
    assert status == 0 and np.shape(row["positions_bohr"]) == (3, 3)


@pytest.mark.parametrize(
    ("smiles", "measured"), [("O=C=O", 1.16), ("N#N", 1.10), ("[C-]#N", 1.18), ("C#[C-]", 1.25), ("O=C", 1.21)]
)
def test_multiple_bonds_are_built_short(smiles, measured):
    first, second = from_smiles(smiles).positions[:2] * BOHR
    assert np.linalg.norm(first - second) == pytest.approx(measured, abs=0.1)
