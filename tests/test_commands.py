"""`run`, `correct` and `models`."""

import csv
import io
import subprocess
import sys

import numpy as np
import pytest
from samples import LEVEL, WATER, WATER_FILE, built, labelled, moved, write

from zetalift.data.files import read_frames
from zetalift.units import BOHR, KCAL


def test_run_lands_on_true_cc_pv5z_for_a_test_molecule(cli):
    frames = [
        f
        for f in labelled()
        if f.split == "test" and "b3lyp/cc-pv5z" in f.energies and f.info["kind"] not in ("ion", "small")
    ]
    frame = min(frames, key=lambda frame: frame.molecule.numbers.sum())
    status, (row,) = cli("run", write("in.xyz", frame.molecule), "--json")
    assert (status, row["level"]) == (0, LEVEL)
    assert abs(row["energy_hartree"] - frame.energies["b3lyp/cc-pv5z"]) * KCAL < 0.6
    assert (row["scf_energy_hartree"] - frame.energies["b3lyp/cc-pv5z"]) * KCAL > 10


def test_optimisation_and_frequencies(cli):
    status, (row,) = cli("run", "--smiles", "O", "--optimize", "--frequencies", "--gradient", "-o", "out.xyz", "--json")
    positions = read_frames("out.xyz")[0].molecule.positions * BOHR
    assert (status, row["converged"]) == (0, True)
    assert np.abs(row["gradient_hartree_per_bohr"]).max() < 2e-5
    assert np.linalg.norm(positions[1] - positions[0]) == pytest.approx(0.9603, abs=0.002)  # cc-pVDZ: 0.9687
    assert row["frequencies_per_cm"] == pytest.approx([1630, 3808, 3909], abs=35)  # cc-pVDZ: 1659, 3751, 3853
    assert row["energy_hartree"] < row["free_energy_hartree"] < row["enthalpy_hartree"]


def test_run_adds_the_dispersion_term_once(cli):
    plain, damped = (
        cli("run", WATER_FILE, "--level", f"{m}/sto-3g", "--json")[1][0] for m in ("b3lyp5", "b3lyp5-d3bj")
    )
    assert damped["energy_hartree"] - plain["energy_hartree"] == pytest.approx(damped["dispersion_hartree"], abs=1e-8)
    assert damped["dispersion_hartree"] < 0
    assert damped["scf_energy_hartree"] == pytest.approx(plain["scf_energy_hartree"], abs=1e-8)


def test_run_keeps_order_on_workers_and_in_shards(cli):
    write("in.xyz", WATER, moved(WATER, WATER.positions * 0), built("N"))
    status, rows = cli("run", "in.xyz", "--level", "hf/sto-3g", "--workers", 2, "--json")
    assert (status, [(row["frame"], row.get("error_code")) for row in rows]) == (
        3,
        [(0, None), (1, "overlap"), (2, None)],
    )
    status, shard = cli("run", "in.xyz", "--level", "hf/sto-3g", "--shard", "2/2", "--workers", 1, "--json")
    assert [row["energy_hartree"] for row in shard] == pytest.approx(
        [rows[0]["energy_hartree"], rows[2]["energy_hartree"]]
    )


def test_a_long_file_streams_through_workers_in_order(cli, monkeypatch):
    monkeypatch.setattr("zetalift.cli.correct._SERIAL_SECONDS", 0)
    monkeypatch.setattr("zetalift.cli.correct._CHUNK_ATOMS", 20)
    write("in.xyz", *[WATER, built("CCO"), moved(WATER, WATER.positions * np.nan)] * 20)
    status, rows = cli("correct", "in.xyz", "absent.out", "--level", LEVEL, "--workers", 2, "--json")
    assert (status, [row["frame"] for row in rows]) == (3, [*range(60), 0])
    assert [row.get("error_code") for row in rows] == [None, None, "not_finite"] * 20 + ["file"]
    assert rows[58]["correction_hartree"] == pytest.approx(rows[1]["correction_hartree"], abs=1e-12)


def test_charge_and_level_options(cli):
    write("ion.xyz", built("CC(=O)[O-]"))
    codes = [
        cli("correct", "ion.xyz", *words, "--json")[1][0].get("error_code")
        for words in ([], ["--level", LEVEL], ["--level", LEVEL, "--charge", 0], ["--level", LEVEL, "--charge", -1])
    ]
    assert codes == ["level", None, "charge", None]


def test_csv_has_units_and_keeps_text_as_text(cli):
    (expected,) = cli("correct", write("=1+1.xyz", WATER), "--level", LEVEL, "--json")[1]
    (row,) = csv.DictReader(io.StringIO(cli("correct", "=1+1.xyz", "--level", LEVEL, "--csv", "--unit", "kj/mol")[1]))
    assert row["file"] == "'=1+1.xyz"
    assert float(row["correction_kj_mol"]) == pytest.approx(expected["correction_hartree"] * KCAL * 4.184)


def test_a_wrong_command_line_exits_with_2():
    assert subprocess.run([sys.executable, "-m", "zetalift", "run"], capture_output=True).returncode == 2


def test_a_missing_extra_names_its_command(cli, monkeypatch, capsys):
    from zetalift.cli import main

    monkeypatch.setitem(sys.modules, "pyscf", None)
    assert main(["run", str(WATER_FILE)]) == 1
    assert 'pip install ".[pyscf]"' in capsys.readouterr().err


def test_models_lists_domains_and_errors(cli):
    status, text = cli("models")
    assert status == 0
    assert all(word in text for word in ("default@", "surrogate@", "carboxylate", "def2-tzvp"))


def test_public_outputs(cli, public):
    for expected in csv.DictReader((public / "outputs" / "index.csv").read_text().splitlines()):
        status, (row,) = cli("correct", public / "outputs" / expected["file"], "--json")
        if expected["expected"] in ("refuse", "either"):
            assert status == 3, expected["file"]
            continue
        assert (row["level"], row["scf_energy_hartree"]) == (
            expected["expected"],
            float(expected["scf_energy_hartree"]),
        )
        outside = row["dispersion_hartree"] if "not in the SCF" in expected["dispersion"] else 0
        assert row["energy_hartree"] == pytest.approx(
            row["scf_energy_hartree"] + outside + row["correction_hartree"], abs=1e-10
        )
    assert cli("correct", public / "outputs" / "orca6_dvb_b3lyp_sto3g_freq.out", "--level", "b3lyp/sto-3g")[0] == 3
    assert cli("correct", public / "outputs" / "solvent_gaussian16_smd.log", "--gas-phase-correction")[0] == 0


def test_public_structures(cli, public):
    refused = set()
    for path in (public / "structures").iterdir():
        if not path.name.startswith(("LICENSE", "SOURCE")):
            (first, *_) = cli(
                "correct", path, "--level", LEVEL, "--json", *["--charge", -1] * ("sulfonate" in path.name)
            )[1]
            refused |= {path.stem} if "error" in first else set()
    assert refused == {"flat_2d", "missing_hydrogens", "no_geometry_allcheck", "no_hydrogens_mg"}


def test_a_protein_and_a_solvent_box(cli, public):
    protein, box = public / "large" / "protein_1hz5_973.pdb", public / "large" / "alanine_dipeptide_water_2269.pdb"
    assert "charge -3" in cli("correct", protein, "--level", LEVEL)[1]
    assert cli("correct", protein, "--level", LEVEL, "--charge", -3)[0] == 0
    assert [cli("correct", box, "--level", LEVEL, *words)[0] for words in ([], ["--ignore-cell"])] == [3, 0]
