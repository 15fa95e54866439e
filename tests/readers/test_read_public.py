"""Real files from other projects' test data, where they are at hand."""

import csv
import re
from pathlib import Path

import pytest

from zetalift.elements import formula
from zetalift.errors import UnsupportedInput
from zetalift.readers import read

PUBLIC = Path(__file__).parents[3] / "shared/public"
INDEX = PUBLIC / "outputs/index.csv"
pytestmark = pytest.mark.skipif(not INDEX.exists(), reason="the public sample files are absent")
ROWS = list(csv.DictReader(INDEX.read_text().splitlines())) if INDEX.exists() else []

TRAITS = {  # by the first word of the file's name
    "openshell": "open_shell",
    "mp2": "correlated",
    "ccsd": "correlated",
    "lastjob": "solvent",
    "ecp": "ecp",
    "solvent": "solvent",
    "pointcharges": "point_charges",
}
LEFT_TO_THE_MODEL = {
    "nwchem_water_hf_def2svp_sp.out": "hf/def2-svp-cart",
    "nwchem_pbe_def2svp_opt.out": "pbe/def2-svp-cart",
    "element_gaussian_bh3.log": "hf/6-31g*-cart",
    "functional_psi4_dvb_bp86d3.out": "bp86/sto-3g",
}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_output(row):
    (item,) = read(str(INDEX.parent / row["file"]))
    if row["program"] in ("Turbomole", "GAMESS", "Molpro"):
        assert item.code == "format" and row["program"] in str(item)
        return
    job = item.job
    assert (job.program, item.charge) == (row["program"], int(row["charge"]))
    assert job.scf_energy == pytest.approx(float(row["scf_energy_hartree"]), abs=1e-9)
    if trait := TRAITS.get(row["file"].partition("_")[0]):
        assert trait in item.traits
    else:
        assert (job.level.name, item.traits) == (LEFT_TO_THE_MODEL.get(row["file"], row["expected"]), {})
    if term := re.match(r"D3\((\w+)\) (\S+), (not)?", row["dispersion"]):
        assert job.level.dispersion == {"BJ": "d3bj", "0": "d3zero"}[term[1]]
        assert (job.dispersion_energy, job.dispersion_in_scf) == (float(term[2]), not term[3])
    else:
        assert (job.level.dispersion, job.energy) == (None, job.scf_energy)
    assert (job.free_energy_term is not None) == row["job"].endswith("freq")


@pytest.mark.parametrize(
    ("name", "count", "first", "charge"),
    [
        ("acetate_tabs_charge_comment.xyz", 1, "C2H3O2", -1),
        ("aibn_connectivity_crlf.gjf", 1, "C8H12N4", 0),
        ("anion_v3000.mol", 1, "C2F3O2", -1),
        ("dvb_turbomole.coord", 1, "C10H10", None),
        ("flat_2d.sdf", 9, "flat", None),
        ("lone_pairs.mol2", 1, "C3H6O2", None),
        ("missing_hydrogens.sdf", 2, "missing_hydrogens", None),
        ("no_geometry_allcheck.gjf", 1, "format", None),
        ("no_hydrogens_mg.pdb", 1, "C13MgN7O13P2", None),
        ("sulfonate.mol2", 1, "CH3O3S", None),
        ("terachem_trajectory_crlf.xyz", 7, "CH2O", None),
        ("toluene_hetatm.pdb", 1, "C7H8", None),
        ("trailing_blank_lines.xyz", 1, "C2H6O2", None),
        ("two_records_with_h.sdf", 2, "C18H16FNO2S", 0),
        ("water_orca.inp", 1, "H2O", 0),
        ("water_zmatrix.com", 1, "H2O", 0),
    ],
)
def test_structure(name, count, first, charge):
    items = list(read(str(PUBLIC / "structures" / name)))
    assert len(items) == count
    if name == "two_records_with_h.sdf":
        assert items.pop().code == "flat"  # its second record is a drawing of a steroid
    if isinstance(items[0], UnsupportedInput):
        assert {item.code for item in items} == {first}
    else:
        assert (formula(items[0].numbers), items[0].charge) == (first, charge)
        assert not any(item.traits for item in items)
