"""The BSIE-GNN authors' weights and figures. All but the first test need the public data."""

import csv

import numpy as np
import pytest
from samples import LEVEL, built

import zetalift
from zetalift.data.files import read_frames, write_frames
from zetalift.levels import parse_level
from zetalift.models.bsie_gnn import BsieGnn
from zetalift.models.keras import import_keras
from zetalift.units import KCAL

ENSEMBLE = "bsie-gnn/weights/B3LYP/GDB+S66_delta_D5"


def test_the_network_has_the_papers_size():
    network = BsieGnn()
    assert sum(w.size for w in network.initialise(np.random.default_rng(0)).values()) + network.features == 19_617


@pytest.fixture(scope="module")
def frames(public):
    return read_frames(*(public / "bsie-gnn" / name for name in ("s66x100.xyz.gz", "alkanes.xyz", "pahs.xyz")))


def test_imported_weights_give_the_authors_predictions(public, frames):
    by_id, models = {frame.info["id"]: frame.molecule for frame in frames}, {}
    for row in csv.DictReader((public / "bsie-gnn" / "predictions.csv").read_text().splitlines()):
        name, molecule = row["weight_set"], by_id[row["id"]]
        level = f"{name.split('/')[0]}/{'sto-3g' if name.endswith('S5') else 'cc-pvdz'}"
        if name not in models:
            models[name] = import_keras(public / "bsie-gnn" / "weights" / name, parse_level(level))
        result = zetalift.correct(molecule.numbers, molecule.positions, level, model=models[name])
        expected = [float(row[f"{key}_kcal_mol"]) for key in ("member0", "member1", "member2", "mean")]
        assert np.array([*result.members[:3], result.correction]) * 627.5 == pytest.approx(
            expected, abs=0.005 if "sto" in level else 0.001
        )


def test_the_published_figures_and_domain(cli, public, frames):
    assert cli("import-keras", public / ENSEMBLE, "--level", "hf/sto-3g", "-o", "paper")[0] == 3
    assert cli("import-keras", public / ENSEMBLE, "--level", LEVEL, "-o", "paper")[0] == 0
    standard = (0.9, 0.95, 1.0, 1.05, 1.1, 1.25, 1.5, 2.0)
    write_frames("s66.xyz", [f for f in frames if "complex" in f.info and float(f.info.get("scale", 1)) in standard])
    baselines = ["uncorrected", "gcp", "cc-pvtz", "cc-pvqz", "feller-dtq"]
    _, rows = cli(
        "evaluate",
        "s66.xyz",
        "--split",
        "test",
        "--level",
        LEVEL,
        "--model",
        "paper",
        "--baseline",
        *baselines,
        "--json",
        "-o",
        "e.png",
    )
    errors = [row["mae_hartree"] * KCAL for row in rows if row["energies"] == "interaction"]
    assert errors == pytest.approx([1.34, 0.62, 0.50, 0.204, 0.104, 0.196], abs=0.006)
    for molecule in map(built, ("P", "[OH-]")):
        with pytest.raises(zetalift.UnsupportedInput, match="not trained"):
            zetalift.correct(molecule.numbers, molecule.positions, LEVEL, molecule.charge, model="paper")
